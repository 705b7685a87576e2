import type { Parameters } from '@consort/protocol'
import { releaseAll, toFailure, type TensorList } from '@consort/tensor'
import { CANCELLED, type Call, type CallFailure, type CallOptions } from '../call.ts'
import type { Response, Servable, Submitted } from '../call.ts'
import type { Timer } from '../clock.ts'
import type { SchedulerContext } from '../context.ts'
import type { Wait } from '../deadlock.ts'
import { checkFanOut, NOT_NESTED } from '../limits.ts'
import { Copies } from '../offload.ts'
import { Rounds } from '../rounds.ts'
import { traced } from '../span.ts'
import { addTimes, NO_COMPUTE } from '../statistics.ts'
import { pieceRowsOf } from '../validate.ts'
import type { Cut } from './cut.ts'
import { Joiner, PART_COST_BYTES } from './joiner.ts'
import { Piece, type PieceOwner } from './piece.ts'

/** Of one fan: at once, and in one turn of the event loop. */
const MOST_PIECES = 256

/** One call that reaches its model in pieces, a few at a time, and is answered with their outputs joined. */
export class Fan implements Submitted, PieceOwner {
  readonly #model: Servable
  readonly #call: Call
  readonly #cut: Cut
  readonly #context: SchedulerContext
  readonly #joiner: Joiner
  readonly #startUs: number
  readonly #rounds = new Rounds(() => this.#advance())
  /** Those that have not ended. */
  #pieces: Piece[] = []
  /** The units that are yet to be sent, and how many go in a piece. */
  #next = 0
  #end: number
  #size: number
  /** That of the lowest units so far. Pieces below them, and probes among them, may still replace it. */
  #failure: CallFailure | undefined
  #pause: Timer | undefined
  #state: 'open' | 'joining' | 'answering' | 'answered' | 'ended' = 'open'
  #compute = NO_COMPUTE
  #queueUs = 0
  #nesting = NOT_NESTED
  #parameters: Parameters | undefined

  constructor(model: Servable, call: Call, cut: Cut, context: SchedulerContext) {
    this.#model = model
    this.#call = call
    this.#cut = cut
    this.#context = context
    this.#joiner = new Joiner(model.config, cut, context)
    this.#startUs = context.clock.nowUs()
    this.#end = cut.count
    this.#size = Math.min(pieceRowsOf(model.config), Number.MAX_SAFE_INTEGER)
  }

  get isWaiting(): boolean {
    return this.#pieces.length > 0 && this.#pieces.every(({ submitted }) => submitted?.isWaiting)
  }

  start(): this {
    const { budget, limits } = this.#context
    const above = this.#call.nesting ?? NOT_NESTED
    const pieces = Math.ceil(this.#end / this.#size)
    this.#nesting = { scripts: above.scripts, pieces: above.pieces * pieces }
    const refusal =
      checkFanOut(this.#nesting, this.#cut.isEmpty ? above.pieces * this.#end : 0, limits) ??
      budget.overflow(pieces * PART_COST_BYTES)
    if (refusal) this.#stop({ ...refusal, message: `${this.#cut.describe(0, this.#end)}: ${refusal.message}` })
    else this.#rounds.run()
    return this
  }

  cancel(): void {
    this.#stop(CANCELLED)
  }

  waitsFor(): Wait {
    return { need: 'all', on: this.#pieces.flatMap(({ submitted }) => submitted ?? []) }
  }

  canWait(): boolean {
    return this.#call.caller.canWait?.() ?? false
  }

  onResponse({ from, to }: Piece, { outputs, compute, queueUs = 0, parameters }: Response): void {
    this.#compute = addTimes(this.#compute, compute)
    if (from === 0) [this.#queueUs, this.#parameters] = [queueUs, parameters]
    try {
      if (this.#failure) releaseAll(outputs)
      else this.#joiner.add({ from, to, outputs })
    } catch (error) {
      this.#stop(toFailure(error))
    }
  }

  /** A model fails a piece as a whole. To find the slice that did it, the piece's slices go again one by one. */
  onFailure({ from, to }: Piece, cause: CallFailure): void {
    const failure = { ...cause, message: `${this.#cut.describe(from, to)}: ${cause.message}` }
    if (cause.code === 'UNAVAILABLE' || cause.code === 'CANCELLED') return this.#stop(failure)
    this.#failure = failure
    this.#next = this.#cut.blamesOne && to - from > 1 ? from : to
    this.#end = to
    this.#size = 1
    this.#dropFrom(from)
    this.#joiner.clear()
    this.#rounds.run()
  }

  onEnd(piece: Piece): void {
    this.#pieces = this.#pieces.filter((other) => other !== piece)
    this.#rounds.run()
  }

  #advance(): void {
    if (!this.#pause) this.#feed()
    if (this.#state === 'open' && this.#next === this.#end && !this.#pieces.some(({ isWanted }) => isWanted)) {
      if (this.#failure) this.#stop(this.#failure)
      else this.#succeed()
    }
    if (this.#state !== 'answered' || this.#pieces.length > 0) return
    this.#state = 'ended'
    this.#call.caller.end()
  }

  #feed(): void {
    const { budget, clock } = this.#context
    const isShort = (): boolean => budget.isShortFor(this.#call.ticket)
    const window = Math.min(this.#model.callsToFill?.(this.#size) ?? 1, MOST_PIECES)
    for (let sent = 0; this.#next < this.#end && this.#pieces.length < (isShort() ? 1 : window || 1); sent++) {
      // An ensemble whose steps are all skipped answers at once.
      if (sent === MOST_PIECES) return void (this.#pause = clock.at(clock.nowUs(), this.#resume))
      this.#send(new Piece(this, this.#next, (this.#next = Math.min(this.#next + this.#size, this.#end))))
    }
  }

  readonly #resume = (): void => {
    this.#pause = undefined
    this.#rounds.run()
  }

  #send(piece: Piece): void {
    const call = this.#call
    const copies = new Copies(this.#context, call.span)
    let inputs: TensorList
    try {
      inputs = this.#cut.inputsFor(piece.from, piece.to, copies)
    } catch (error) {
      return this.#stop(toFailure(error))
    }
    const isFirst = piece.from === 0 && !this.#failure
    const span = call.span?.child(this.#model)
    this.#pieces.push(piece)
    const pieceCall: Call = {
      ...call,
      options: isFirst ? call.options : this.#optionsNow(),
      inputs,
      isLaterPiece: call.isLaterPiece || !isFirst,
      nesting: this.#nesting,
      onward: [],
      caller: span ? traced(piece, span) : piece,
      span,
    }
    piece.submitted = copies.submit(pieceCall, [], (call) => this.#model.submit(call))
    if (!piece.isWanted) piece.drop()
  }

  /** The request's timeout runs once for the whole step. A queue's own applies to each piece, as to any other call. */
  #optionsNow(): CallOptions {
    const { options } = this.#call
    if (options.timeoutUs === 0) return options
    const leftUs = this.#startUs + options.timeoutUs - this.#context.clock.nowUs()
    return { wholeTimeoutUs: options.timeoutUs, ...options, timeoutUs: Math.max(Math.ceil(leftUs), 1) }
  }

  #succeed(): void {
    const copies = new Copies(this.#context, this.#call.span)
    let outputs: TensorList
    try {
      outputs = this.#joiner.join(copies)
    } catch (error) {
      return this.#stop(toFailure(error))
    }
    const rest = { parameters: this.#parameters, compute: this.#compute, queueUs: this.#queueUs }
    const respond = (): void => this.#call.caller.respond({ outputs, final: true, stepsAhead: 0, ...rest })
    this.#state = 'joining'
    copies.whenFilled([], (failure) => {
      if (this.#state === 'joining' && !failure) return this.#answer(respond)
      releaseAll(outputs)
      this.#stop(failure ?? CANCELLED)
    })
  }

  #stop(failure: CallFailure): void {
    if (this.#state === 'open' || this.#state === 'joining') this.#answer(() => this.#call.caller.fail(failure))
  }

  #answer(tell: () => void): void {
    this.#state = 'answering'
    this.#end = this.#next
    this.#pause?.cancel()
    this.#dropFrom(0)
    releaseAll(this.#call.inputs)
    this.#joiner.clear()
    tell()
    this.#state = 'answered'
    this.#rounds.run()
  }

  /** Youngest first, or each cancellation would let the next one start. */
  #dropFrom(unit: number): void {
    const dropped = this.#pieces.filter(({ from, isWanted }) => isWanted && from >= unit).reverse()
    for (const piece of dropped) piece.isWanted = false
    for (const piece of dropped) piece.drop()
  }
}
