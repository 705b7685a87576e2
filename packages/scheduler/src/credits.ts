import type { Caller } from './call.ts'
import { NO_WAIT, type Breakable, type DeadlockWatch, type Wait } from './deadlock.ts'
import type { ListNode } from './list.ts'

/** The account between one call's stream and its reader. */
export class Credits implements Breakable {
  readonly givesWay = true
  /** Whether it has been found on a cycle. */
  wasLetGo = false
  readonly #caller: Caller
  readonly #deadlocks: DeadlockWatch
  readonly #onCredit: () => void
  /** Responses for which the sender has had no credit. */
  #owed = 0
  /** Responses for which the reader has given none. */
  #unread = 0
  /** How many of those the sender is credited for all the same. */
  #advance = 0
  #watched: ListNode<Breakable> | undefined

  /** `onCredit` comes once for each response. */
  constructor(caller: Caller, deadlocks: DeadlockWatch, onCredit: () => void) {
    this.#caller = caller
    this.#deadlocks = deadlocks
    this.#onCredit = onCredit
  }

  /** Whether the sender may be waiting. */
  get isOwing(): boolean {
    return this.#owed > 0
  }

  get owed(): number {
    return this.#owed
  }

  /** Counts a response, and gives the credit that goes with it. `settle` is to follow its delivery. */
  issue(): () => void {
    this.#owed++
    this.#unread++
    return this.#credit
  }

  settle(): void {
    while (this.#owed > Math.max(this.#unread - this.#advance, 0)) {
      this.#owed--
      this.#onCredit()
    }
    if (this.isOwing) {
      this.#watched ??= this.#deadlocks.add(this)
    } else if (this.#watched) {
      this.#deadlocks.remove(this.#watched)
      this.#watched = undefined
    }
  }

  /** For when nothing more will be read, or sent. */
  writeOff(): void {
    this.#advance = Infinity
    this.settle()
  }

  waitsFor(): Wait {
    const { reader } = this.#caller
    return reader ? { need: 'all', on: [reader] } : NO_WAIT
  }

  /** The reader needs what the paused sender holds. So the sender runs on, as far as the byte budget lets it. */
  break(): void {
    this.wasLetGo = true
    this.#advance = 2 * this.#unread
    this.settle()
  }

  readonly #credit = (): void => {
    this.#unread--
    this.settle()
  }
}
