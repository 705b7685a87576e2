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
  readonly #waiting: (() => void)[] = []
  #free: number

  constructor(count: number) {
    this.#free = count
  }

  async run<T>(task: () => Promise<T>): Promise<T> {
    if (this.#free-- <= 0) await new Promise<void>((resolve) => this.#waiting.push(resolve))
    try {
      return await task()
    } finally {
      this.#free++
      this.#waiting.shift()?.()
    }
  }
}
