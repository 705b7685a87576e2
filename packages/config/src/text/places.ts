import type { Position } from './tokens.ts'

/** Leads to a field: names, with an index after a list and a key after a map. */
export type Path = readonly (string | number)[]

/** Where each field of a file was written, and which could not be read. */
export class Places {
  readonly #positions = new Map<string, Position>()
  readonly #lost = new Set<string>()
  readonly #aboveLost = new Set<string>()

  copy(): Places {
    const copy = new Places()
    for (const [key, position] of this.#positions) copy.#positions.set(key, position)
    for (const key of this.#lost) copy.#lost.add(key)
    for (const key of this.#aboveLost) copy.#aboveLost.add(key)
    return copy
  }

  /** A field that is written several times keeps its first place. */
  add(path: Path, { line, column }: Position): void {
    if (!this.has(path)) this.#positions.set(keyOf(path), { line, column })
  }

  /** For an entry that has been taken out of a list at the top of the file. Those after it move up. */
  removeEntry(list: string, index: number): void {
    const moved = (key: string): string[] => {
      const [field, at, ...rest] = key.split('\0')
      if (field !== list || !(Number(at) >= index)) return [key]
      return Number(at) === index ? [] : [keyOf([list, Number(at) - 1, ...rest])]
    }
    const positions = [...this.#positions]
    this.#positions.clear()
    for (const [key, position] of positions) for (const to of moved(key)) this.#positions.set(to, position)
    for (const set of [this.#lost, this.#aboveLost]) {
      const keys = [...set].flatMap(moved)
      set.clear()
      for (const key of keys) set.add(key)
    }
  }

  has(path: Path): boolean {
    return this.#positions.has(keyOf(path))
  }

  /** The place of the field or, if the file lacks it, of the nearest one around it. */
  nearest(path: Path): Position | undefined {
    return this.#positions.get(prefixesOf(path).findLast((key) => this.#positions.has(key)) ?? '')
  }

  /** Notes that the parsed message may lack what the file meant to say here. */
  lose(path: Path): void {
    this.#lost.add(keyOf(path))
    for (const key of prefixesOf(path)) this.#aboveLost.add(key)
  }

  /** Whether these fields were read in full. Checking one that was not would report the same mistake again. */
  intact(...paths: Path[]): boolean {
    return paths.every(
      (path) => !this.#aboveLost.has(keyOf(path)) && !prefixesOf(path).some((key) => this.#lost.has(key)),
    )
  }
}

function keyOf(path: Path): string {
  return path.join('\0')
}

function prefixesOf(path: Path): string[] {
  return path.map((_, index) => keyOf(path.slice(0, index + 1)))
}
