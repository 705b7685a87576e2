import { changedPaths, type Marks } from '../repository/marks.ts'

/** Configs, code, graphs and version folders. */
const AUTHORED = /\.(pbtxt|py|[cm]?[jt]s|onnx)$|^\d+$/
/** A person may well save a file during one load, or two in a row. */
const LOADS_TO_BE_SURE = 3
const MOST_REMEMBERED = 10_000

/** Learns which files of its folder a model writes itself, since reloading for those would never end. */
export class OwnFiles {
  /** With a digest, the file is the model's only while it has that content. */
  readonly #own = new Map<string, string | undefined>()
  /** The stamps of those that turned up alone, until they change. The next edit may be one that starts to read them. */
  readonly #arrivals = new Map<string, string>()
  /** In how many loads in a row each has changed. */
  #suspects = new Map<string, number>()
  /** How many loads in a row have failed while data appeared. */
  #failures = 0

  /** The changes that call for a load. Data that turns up alone beside a healthy model is nothing that it has read. */
  edits(before: Marks, after: Marks, isHealthy: boolean): string[] {
    for (const [path, stamp] of this.#arrivals) if (after.get(path)?.stamp !== stamp) this.#arrivals.delete(path)
    const paths = changedPaths(before, after).filter((path) => {
      const digest = this.#own.get(path)
      return !this.#own.has(path) || (digest !== undefined && digest !== after.get(path)?.digest)
    })
    for (const path of paths) this.#own.delete(path)
    if (paths.some(isAuthored)) {
      for (const path of this.#arrivals.keys()) this.#own.delete(path)
      this.#arrivals.clear()
      return paths
    }
    if (!isHealthy || paths.some((path) => before.has(path))) return paths
    for (const path of paths) {
      this.#adopt(path)
      this.#arrivals.set(path, after.get(path)!.stamp)
    }
    return []
  }

  /** Hears what the folder held before and after a load. Data that came during one that failed may be what it lacked. */
  noteLoad(before: Marks, after: Marks, isHealthy: boolean): void {
    const paths = changedPaths(before, after)
    const isNewData = (path: string) => !before.has(path) && !isAuthored(path)
    this.#failures = !isHealthy && paths.some(isNewData) ? this.#failures + 1 : 0
    const ownsNewData = isHealthy || this.#failures >= LOADS_TO_BE_SURE
    const suspects = new Map<string, number>()
    for (const path of paths) {
      const [old, digest] = [before.get(path), after.get(path)?.digest]
      const loads = this.#suspects.get(path) ?? 0
      if (digest && digest === old?.digest) this.#adopt(path, digest)
      else if (loads + 1 === LOADS_TO_BE_SURE || (ownsNewData && isNewData(path))) this.#adopt(path)
      // Code that was there before any load is a person's, however often it changes.
      else if (!old || loads > 0 || !isAuthored(path)) suspects.set(path, loads + 1)
    }
    this.#suspects = suspects
  }

  #adopt(path: string, digest?: string): void {
    if (this.#own.has(path) && this.#own.get(path) === undefined) return
    this.#own.set(path, digest)
    if (this.#own.size > MOST_REMEMBERED) this.#own.delete(this.#own.keys().next().value!)
  }
}

export function isAuthored(path: string): boolean {
  return AUTHORED.test(path)
}
