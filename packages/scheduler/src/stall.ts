import type { Timer } from './clock.ts'
import type { SchedulerContext } from './context.ts'

/** Notices a stream's reader that has stopped. Its paused producer may hold an instance that others need. */
export class StallWatch {
  readonly #context: Pick<SchedulerContext, 'clock' | 'stallUs'>
  readonly #onStall: () => void
  #unread = 0
  #movedUs = 0
  #timer: Timer | undefined

  /** `onStall` comes again after each further limit, until `stop`. */
  constructor(context: Pick<SchedulerContext, 'clock' | 'stallUs'>, onStall: () => void) {
    this.#context = context
    this.#onStall = onStall
  }

  get hasUnread(): boolean {
    return this.#unread > 0
  }

  /** Counts a response as unread until the function that it gives is called in place of `credit`. */
  watch(credit: () => void): () => void {
    const { clock } = this.#context
    if (this.#unread++ === 0) this.#movedUs = clock.nowUs()
    if (!this.#timer) this.#checkLater()
    return () => {
      this.#unread--
      this.#movedUs = clock.nowUs()
      credit()
    }
  }

  stop(): void {
    this.#timer?.cancel()
  }

  #checkLater(): void {
    this.#timer = this.#context.clock.at(this.#movedUs + this.#context.stallUs, this.#check)
  }

  readonly #check = (): void => {
    this.#timer = undefined
    if (this.#unread === 0) return
    const nowUs = this.#context.clock.nowUs()
    const hasStalled = nowUs >= this.#movedUs + this.#context.stallUs
    if (hasStalled) this.#movedUs = nowUs
    this.#checkLater()
    if (hasStalled) this.#onStall()
  }
}
