import type { Failure } from '@consort/tensor'
import type { Servable } from './call.ts'
import type { Clock } from './clock.ts'

/** So many requests may always be unanswered, however slow the model. */
export const SMALL_BACKLOG = 256
/** How often the backlog is looked at within the patience. */
const LOOKS = 5
/** While requests are shed, the queue holds this much work: enough to stay busy, and little for a client to wait. */
const SHORT_QUEUE_US = 250_000

/**
 * Sheds the requests to a model that cannot keep up with them. A long queue does not show that: a client may send
 * thousands at once, or keep thousands open, and be glad to wait. A queue that goes on growing does. Requests whose
 * clients gave up count as if they were still there, since timeouts stop the growth and leave the model with
 * requests that are about to expire.
 */
export class Overload {
  readonly #model: Servable
  readonly #queues: readonly Servable[]
  readonly #clock: Clock
  readonly #patienceUs: number
  readonly #onChange: (refusal: Failure | undefined) => void
  #open = 0
  #lookedUs: number
  /** Since the last look. */
  #served = 0
  #newlyAbandoned = 0
  /** Since the backlog began to grow. */
  #abandoned = 0
  #highestBacklog = 0
  /** How many looks in a row have found a higher one. */
  #rises = 0
  #shortQueue = 0
  /** Set while it sheds. */
  #refusal: Failure | undefined
  #refusedUs = 0

  /** None for a model that reaches a stateful one: a sequence cannot lose a request, and the backlog bounds those. */
  static of(
    model: Servable,
    clock: Clock,
    patienceUs: number,
    onChange: (refusal: Failure | undefined) => void,
  ): Overload | undefined {
    const reached = new Set([model])
    for (const each of reached) for (const step of each.stepModels?.() ?? []) if (step) reached.add(step)
    if ([...reached].some(({ config }) => config.sequence)) return undefined
    return new Overload(model, [...reached].filter(hasNoPolicy), clock, patienceUs, onChange)
  }

  private constructor(
    model: Servable,
    queues: readonly Servable[],
    clock: Clock,
    patienceUs: number,
    onChange: (refusal: Failure | undefined) => void,
  ) {
    this.#model = model
    this.#queues = queues
    this.#clock = clock
    this.#patienceUs = patienceUs
    this.#onChange = onChange
    this.#lookedUs = clock.nowUs()
  }

  get isShedding(): boolean {
    return this.#refusal !== undefined
  }

  /** Why a request cannot come in now, if it cannot. That counts as a failure of the model's. */
  refuse(): Failure | undefined {
    const nowUs = this.#clock.nowUs()
    if (nowUs - this.#lookedUs >= this.#patienceUs / LOOKS) this.#look(nowUs)
    if (!this.#refusal || !this.#isQueueLong()) return undefined
    this.#refusedUs = nowUs
    this.#model.statistics.recordFailure(nowUs, nowUs, 'REJECTED')
    return this.#refusal
  }

  entered(): void {
    this.#open++
  }

  left(wasAbandoned: boolean): void {
    this.#open--
    if (wasAbandoned) this.#newlyAbandoned++
    else this.#served++
  }

  /** A step's queue is shared, so a model whose own requests are few is not refused for those of others. */
  #isQueueLong(): boolean {
    if (this.#open < this.#shortQueue) return false
    let waiting = 0
    for (const { statistics } of this.#queues) waiting += statistics.pending
    return waiting >= this.#shortQueue
  }

  #look(nowUs: number): void {
    const servedPerUs = this.#served / (nowUs - this.#lookedUs)
    this.#lookedUs = nowUs
    // When most clients give up, the queue may well be short at the moment of a look.
    const isFailing = this.#newlyAbandoned > this.#served
    this.#abandoned += this.#newlyAbandoned
    this.#served = this.#newlyAbandoned = 0
    this.#shortQueue = Math.max(this.#model.callsToFill?.(1) ?? 1, servedPerUs * SHORT_QUEUE_US, 1)
    if (this.#refusal) {
      const hasPassed = nowUs - this.#refusedUs >= this.#patienceUs && !this.#isQueueLong()
      if (hasPassed) this.#onChange((this.#refusal = undefined))
      this.#rises = this.#abandoned = this.#highestBacklog = 0
      return
    }
    const backlog = this.#open + this.#abandoned
    if (!isFailing && (backlog <= this.#highestBacklog || !this.#isQueueLong())) {
      this.#rises = this.#abandoned = 0
      // Well above the swings of a steady load, and yet a burst of long ago does not hide what comes now.
      this.#highestBacklog = Math.min(this.#highestBacklog, 2 * this.#open)
      return
    }
    this.#highestBacklog = Math.max(this.#highestBacklog, backlog)
    if (++this.#rises < LOOKS || backlog <= Math.max(SMALL_BACKLOG, servedPerUs * this.#patienceUs)) return
    const growth = `its queue kept growing for ${this.#patienceUs / 1e6} s (--overload-secs)`
    this.#refusedUs = nowUs
    this.#refusal = { code: 'UNAVAILABLE', message: `model '${this.#model.config.name}' is overloaded: ${growth}` }
    this.#onChange(this.#refusal)
  }
}

/** A config that bounds its queue, or ranks what is in it, has said what is to wait. */
function hasNoPolicy({ config: { batching } }: Servable): boolean {
  return !batching || (batching.defaultQueue.maxQueueSize === 0 && batching.priorityLevels <= 1)
}
