import type { ExplainedCall, Explanation } from '@consort/protocol'
import { totalUs, type Clock, type ComputeTimes, type Servable, type Span, type WaitKind } from '@consort/scheduler'
import type { TensorCopy, TensorPlace } from '@consort/scheduler'
import type { Failure } from '@consort/tensor'
import type { Gateway } from '../exchange.ts'
import type { Redact } from '../redact.ts'
import { TensorTally } from '../tracing/tensor-tally.ts'

/** A stream calls its steps once for each item, and a script may call without end. */
const MOST_REPEATS = 64
/** Repeats stop at half of this, which leaves room for the steps that come after them. */
const MOST_CALLS = 1024
const LONGEST_ERROR = 512

/** What the spans of one request share. */
interface Request {
  readonly clock: Clock
  readonly versions: WeakMap<Servable, number>
  readonly redact: Redact
  readonly arrivalUs: number
  listed: number
  omitted: number
  /** Set once it has used a GPU. */
  crossed?: { uploaded_bytes: number; downloaded_bytes: number }
}

/** Keeps the times of one call for `explain`, and tells the same to the call's span in a trace, if it has one. */
export class ExplainedSpan implements Span {
  readonly #request: Request
  readonly #model: Servable
  readonly #traced: Span | undefined
  readonly #parent: ExplainedSpan | undefined
  readonly #step: number | undefined
  readonly #startUs: number
  readonly #children: ExplainedSpan[] = []
  /** By a step's number, or the name of a script's callee. */
  readonly #repeats = new Map<number | string, number>()
  #isListed = true
  /** Whether its children are its own pieces or slices. */
  #isCut = false
  #endUs: number | undefined
  #waitedUs = 0
  #waitingSinceUs: number | undefined
  #execution: { startUs: number; rows: number; computeUs?: number } | undefined
  /** Of the children that have ended, listed or not. */
  #childrenComputeUs = 0
  #device: string | undefined
  #tally: TensorTally | undefined
  #responses = 0
  #error: string | undefined
  #note: ExplainedCall['note']

  static ofRequest({ clock, tracing: { versions }, redact }: Gateway, model: Servable, traced: Span | undefined) {
    const request = { clock, versions, redact, arrivalUs: clock.nowUs(), listed: 0, omitted: 0 }
    return new ExplainedSpan(request, model, traced)
  }

  private constructor(
    request: Request,
    model: Servable,
    traced?: Span,
    parent?: ExplainedSpan,
    step?: number,
    agoUs = 0,
  ) {
    this.#request = request
    this.#model = model
    this.#traced = traced
    this.#parent = parent
    this.#step = step
    this.#startUs = parent ? this.#nowUs() - agoUs : 0
  }

  get carrier(): string | undefined {
    return this.#traced?.carrier
  }

  child(model: Servable, step?: number, agoUs = 0): Span {
    const request = this.#request
    const isPiece = step === undefined && !this.#execution
    const traced = this.#traced?.child(model, step, agoUs)
    const child = new ExplainedSpan(request, model, traced, this, isPiece ? this.#step : step, agoUs)
    this.#isCut ||= isPiece
    child.#isListed = this.#isListed && this.#makeRoom(step ?? model.config.name)
    if (child.#isListed) this.#children.push(child)
    else request.omitted++
    return child
  }

  wait(kind: WaitKind | undefined, agoUs = 0): void {
    this.#traced?.wait(kind, agoUs)
    if (this.#endUs !== undefined) return
    const nowUs = this.#nowUs() - agoUs
    this.#execution = this.#device = undefined
    this.#waitedUs += nowUs - (this.#waitingSinceUs ?? nowUs)
    this.#waitingSinceUs = kind && nowUs
  }

  taken(rows: number, agoUs = 0): void {
    this.#traced?.taken(rows, agoUs)
    this.#execution = { startUs: this.#nowUs() - agoUs, rows }
  }

  placed(device: string): void {
    this.#traced?.placed(device)
    this.#device = device
  }

  located(place: TensorPlace): void {
    this.#traced?.located(place)
    ;(this.#tally ??= new TensorTally()).addPlace(place)
    if (place.gpu !== undefined) this.#usedGpu()
  }

  copied(copy: TensorCopy): void {
    this.#traced?.copied(copy)
    ;(this.#tally ??= new TensorTally()).addCopy(copy)
    const crossed = this.#usedGpu()
    if (copy.from === undefined) crossed.uploaded_bytes += copy.byteLength
    if (copy.to === undefined) crossed.downloaded_bytes += copy.byteLength
  }

  /** A job may stand in line on its worker. That is waiting too, so its start is worked out from the worker's times. */
  ran(times: ComputeTimes, agoUs = 0): void {
    this.#traced?.ran(times, agoUs)
    const execution = this.#execution
    if (!execution || this.#endUs !== undefined) return
    const nowUs = this.#nowUs() - agoUs
    execution.computeUs = Math.min(totalUs(times), nowUs - execution.startUs)
    execution.startUs = nowUs - execution.computeUs
  }

  spared(why: 'cached' | 'skipped'): void {
    this.#note = why
  }

  responded(error: Failure | undefined): void {
    this.#traced?.responded(error)
    this.#responses++
    this.#noteError(error)
  }

  end(failure?: Failure, agoUs = 0): void {
    this.#traced?.end(failure, agoUs)
    if (this.#endUs !== undefined) return
    this.#endUs = this.#nowUs() - agoUs
    this.#noteError(failure)
    if (this.#parent) this.#parent.#childrenComputeUs += this.#computeUs(this.#endUs)
  }

  /** For the request's own span: all of it, or what has happened so far. */
  explanation(): Explanation {
    const { omitted, crossed } = this.#request
    return { ...this.#describe(this.#endUs ?? this.#nowUs()), omitted_calls: omitted, ...crossed }
  }

  #describe(lastUs: number): ExplainedCall {
    const endUs = Math.min(this.#endUs ?? lastUs, lastUs)
    const waitEndUs = Math.min(this.#execution?.startUs ?? endUs, endUs)
    const tally = this.#request.crossed && this.#tally
    return {
      model: this.#model.config.name,
      version: this.#request.versions.get(this.#model)!,
      step: this.#step,
      device: this.#device,
      batch_size: this.#execution?.rows,
      start_us: Math.floor(this.#startUs),
      end_us: Math.ceil(endUs),
      queue_us: Math.floor(this.#waitedUs + waitEndUs - (this.#waitingSinceUs ?? waitEndUs)),
      compute_us: Math.floor(this.#computeUs(endUs)),
      responses: this.#responses,
      note: this.#endUs === undefined ? 'unfinished' : this.#note,
      error: this.#error,
      inputs: unlessEmpty(tally?.tensors('input')),
      outputs: unlessEmpty(tally?.tensors('output')),
      copies: unlessEmpty(tally?.copies),
      calls: this.#children.flatMap((child) => child.#describeAsParts(lastUs)).sort((a, b) => a.start_us - b.start_us),
    }
  }

  /**
   * Pieces take their step's place. The first gets its wait for a permit. The last gets the copies that cut and joined
   * them, and an error that is none of theirs.
   */
  #describeAsParts(lastUs: number): readonly ExplainedCall[] {
    const whole = this.#describe(lastUs)
    if (!this.#isCut || whole.calls.length === 0) return [whole]
    const pieces = [...whole.calls]
    pieces[0] = { ...pieces[0]!, start_us: whole.start_us, queue_us: pieces[0]!.queue_us + whole.queue_us }
    if (!pieces.some(({ error }) => error)) pieces.push({ ...pieces.pop()!, error: whole.error })
    const last = pieces.pop()!
    return [...pieces, { ...last, copies: unlessEmpty([...(last.copies ?? []), ...(whole.copies ?? [])]) }]
  }

  /** A script's own time includes that of its calls. A stream computes until it ends. */
  #computeUs(endUs: number): number {
    const execution = this.#execution
    if (execution) return execution.computeUs ?? Math.max(endUs - execution.startUs, 0)
    const running = this.#children.filter((child) => child.#endUs === undefined)
    return running.reduce((sum, child) => sum + child.#computeUs(endUs), this.#childrenComputeUs)
  }

  #makeRoom(callee: number | string): boolean {
    const repeats = this.#repeats.get(callee) ?? 0
    if (repeats === MOST_REPEATS || this.#request.listed >= (repeats > 0 ? MOST_CALLS / 2 : MOST_CALLS)) return false
    this.#repeats.set(callee, repeats + 1)
    this.#request.listed++
    return true
  }

  #usedGpu(): NonNullable<Request['crossed']> {
    return (this.#request.crossed ??= { uploaded_bytes: 0, downloaded_bytes: 0 })
  }

  #nowUs(): number {
    return this.#request.clock.nowUs() - this.#request.arrivalUs
  }

  #noteError(failure: Failure | undefined): void {
    if (failure) this.#error ??= this.#request.redact(failure.message).slice(0, LONGEST_ERROR)
  }
}

function unlessEmpty<T>(items: readonly T[] | undefined): readonly T[] | undefined {
  return items?.length ? items : undefined
}
