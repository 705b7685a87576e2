import type { Frame } from './frame.ts'

/**
 * Gives a stream's items the values of earlier streams that they read. The frame that they stem from keeps those for as
 * long as its producer may send another item, and each item holds references of its own.
 */
export class Heritage {
  /** Whose producer is running, or was the last to. */
  #parent: Frame | undefined
  /** How many of its heirlooms all items have, and how many there will be. */
  #shared = 0
  readonly #count: number

  constructor(count: number) {
    this.#count = count
  }

  /** A producer serves one frame at a time, and the frame before has had all its heirlooms. */
  begin(parent: Frame): void {
    this.end()
    this.#parent = parent
    this.#shared = 0
  }

  endow(item: Frame): void {
    if (this.#parent) item.inherit(this.#parent)
  }

  /** Hands those that came late to the items from `first` on, and gives those items. */
  catchUp(first: Frame | undefined): Frame[] {
    const parent = this.#parent
    if (!parent?.heirlooms || parent.heirlooms.length === this.#shared) return []
    this.#shared = parent.heirlooms.length
    const items = this.waiting(first)
    for (const item of items) item.inherit(parent)
    return items
  }

  /** The items from `first` on that still lack one. */
  waiting(first: Frame | undefined): Frame[] {
    const items: Frame[] = []
    for (let item = first; item; item = item.next) if (item.inherited < this.#count) items.push(item)
    return items
  }

  /** For when no further item will come. */
  endIfShared(): void {
    if (this.#shared === this.#count) this.end()
  }

  end(): void {
    this.#parent?.dropHeirlooms()
    this.#parent = undefined
  }
}
