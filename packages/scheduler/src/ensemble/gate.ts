import type { Frame } from './frame.ts'
import type { Run } from './run.ts'

/** What a frame that has a step's inputs can stand at its gate for: its sequence's turn, or word of being last. */
export type Hold = 'turn' | 'next item'

/** Where a stage's frames line up, so that a stateful step or a producer gets them in order. */
export class Gate {
  readonly step: number
  next: Frame | undefined
  /** Whether the sequence's next request has been let through. */
  #isPassed = false

  constructor(step: number) {
    this.step = step
  }

  /** Whether its next frame has all that the step reads. */
  get isReached(): boolean {
    const frame = this.next
    return frame !== undefined && frame.isStarted && !frame.failure && frame.hasInputsOf(this.step)
  }

  /** `isClosed` is whether no further frame will come. */
  holdIn({ wiring, booking, call }: Run, isClosed: boolean): Hold | undefined {
    const { stateful } = wiring.steps[this.step]!
    if (stateful.length === 0) return undefined
    if (booking && !booking.isDueAt(stateful)) return 'turn'
    return call.options.sequence?.end && !this.next!.next && !isClosed ? 'next item' : undefined
  }

  /** Once a step has had all this request's calls, the next request of the sequence may send it its own. */
  passTurn({ booking, wiring, isOver }: Run): void {
    if (!booking || isOver || this.#isPassed || this.next) return
    this.#isPassed = true
    booking.pass(wiring.steps[this.step]!.stateful)
  }
}
