const MAX_DELAY_MS = 10

/**
 * libuv accepts one connection in each turn of the event loop, and a turn that serves hundreds of busy connections is
 * long. So while connections keep arriving, requests wait a moment, and the short turns empty the kernel's backlog.
 */
export class AcceptPriority {
  /** Set while requests wait. */
  #waiting: (() => void)[] | undefined
  #hasAccepted = false

  noteAccepted(): void {
    this.#hasAccepted = true
    if (this.#waiting) return
    this.#waiting = []
    setImmediate(this.#afterTurn, performance.now() + MAX_DELAY_MS)
  }

  /** Tasks run in the order in which they came. */
  run(task: () => void): void {
    if (this.#waiting) this.#waiting.push(task)
    else task()
  }

  readonly #afterTurn = (deadlineMs: number): void => {
    if (this.#hasAccepted && performance.now() < deadlineMs) {
      this.#hasAccepted = false
      return void setImmediate(this.#afterTurn, deadlineMs)
    }
    const waiting = this.#waiting!
    this.#waiting = undefined
    for (const task of waiting) task()
  }
}
