/** Runs the tasks that share a key one after another, in the order in which they came. */
export class Turns {
  readonly #last = new Map<string, Promise<unknown>>()

  run<T>(key: string, task: () => Promise<T>): Promise<T> {
    const result = (this.#last.get(key) ?? Promise.resolve()).then(task)
    const forget = (): unknown => this.#last.get(key) === ended && this.#last.delete(key)
    const ended: Promise<unknown> = result.then(forget, forget)
    this.#last.set(key, ended)
    return result
  }

  async idle(): Promise<void> {
    while (this.#last.size > 0) await Promise.all(this.#last.values())
  }
}

/** Runs a bounded number of tasks at once. */
export class Slots {
  readonly #waiting = new Set<() => void>()
  #free: number

  constructor(count: number) {
    this.#free = count
  }

  /** Gives the function that frees the slot, which may be called again. Rejects if `signal` aborts first. */
  async take(signal: AbortSignal): Promise<() => void> {
    signal.throwIfAborted()
    return new Promise((resolve, reject) => {
      let isHeld = true
      const free = (): void => {
        if (!isHeld) return
        isHeld = false
        this.#free++
        for (const next of this.#waiting) return next()
      }
      const grant = (): void => {
        this.#free--
        this.#waiting.delete(grant)
        resolve(free)
      }
      if (this.#free > 0) return grant()
      this.#waiting.add(grant)
      signal.addEventListener('abort', () => this.#waiting.delete(grant) && reject(signal.reason as Error))
    })
  }
}
