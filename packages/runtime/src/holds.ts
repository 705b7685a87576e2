import assert from 'node:assert'

/** Counts the users of something that is freed after the last. Whoever makes it is the first. */
export class Holds {
  /** Resolves once it has been freed. */
  readonly freed: Promise<void>
  #count = 1
  #letGo!: () => void

  /** `free` must not throw. It runs in a later turn, since the last user may still be on the stack. */
  constructor(free: () => Promise<void>) {
    this.freed = new Promise<void>((resolve) => (this.#letGo = () => setImmediate(resolve))).then(free)
  }

  get isHeld(): boolean {
    return this.#count > 0
  }

  take(): void {
    assert(this.#count++ > 0, 'it was taken after its last release')
  }

  release(): void {
    assert(this.#count > 0, 'it was released twice')
    if (--this.#count === 0) this.#letGo()
  }
}
