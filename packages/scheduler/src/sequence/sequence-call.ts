import type { Sequence as SequenceFlags } from '@consort/protocol'
import { releaseAll, toFailure, type Failure, type TensorList } from '@consort/tensor'
import { CANCELLED, type Call, type CallFailure, type Response, type Submitted } from '../call.ts'
import type { Timer } from '../clock.ts'
import type { Dependent, Wait } from '../deadlock.ts'
import type { Entry } from '../queue/entry.ts'
import { reasonOf } from '../statistics.ts'
import { checkInputs, rowsOf } from '../validate.ts'
import { Booking, type Guest } from './booking.ts'
import { controlsFor, storeAll } from './controls.ts'
import type { SeatedCall } from './direct.ts'
import type { SequenceQueue } from './sequence-queue.ts'
import type { Sequence } from './sequence.ts'
import type { Slot } from './sequences.ts'

/** One call to a stateful model: it waits for its turn, and then goes to its slot's instance with controls and state. */
export class SequenceCall implements Submitted, Guest {
  readonly #model: SequenceQueue
  readonly #call: Call
  readonly #arrivalUs: number
  /** Its own, if no ensemble has booked for it. */
  #booking: Booking | undefined
  #sequence: Sequence | undefined
  #flags!: SequenceFlags
  #entry: Entry | undefined
  /** For the next iteration. This second reference also keeps a block on a GPU from being lent to the model in place. */
  #keptInputs: TensorList = []
  #timer: Timer | undefined
  #state: 'waiting' | 'with its instance' | 'paused' | 'streaming' | 'ended' = 'waiting'

  constructor(model: SequenceQueue, call: Call) {
    this.#model = model
    this.#call = call
    this.#arrivalUs = model.context.clock.nowUs()
    model.statistics.pending++
  }

  get isWaiting(): boolean {
    return this.#state === 'waiting' || Boolean(this.#entry?.isWaiting)
  }

  get isOnInstance(): boolean {
    return this.#entry?.batch !== undefined
  }

  arrive(): void {
    const { config, sequences, context } = this.#model
    const { inputs, options, booking } = this.#call
    const refusal = checkInputs(config, inputs) ?? this.#checkRows()
    if (refusal) return this.fail(refusal)
    const turn = booking?.turnAt(sequences)
    if (turn) return this.#join(turn.sequence)
    // An ensemble got no turn if the sequence was unknown when its request came, whatever has started since.
    const unknown = sequences.refusal(options.sequence) ?? (booking && sequences.mustStart(options.sequence!.id))
    if (unknown) return this.fail(unknown)
    this.#booking = new Booking(this, this, this.#call, context)
    this.#booking.book([sequences])
  }

  proceed(): void {
    // A call that is failing still has its booking while its caller is told, and its turn may come meanwhile.
    if (this.#sequence || this.#state === 'ended') return
    const { sequences } = this.#model
    this.#join(this.#booking!.turnAt(sequences)!.sequence)
    this.#booking!.pass([sequences])
  }

  run({ instance, row }: Slot): void {
    const { config, stateOutputs, instances, sequences } = this.#model
    const call = this.#call
    const sequence = this.#sequence!
    if (sequence.needsStart && !this.#flags.start) return this.fail(sequences.mustStart(sequence.id))
    sequence.needsStart = false
    if (this.#flags.start) releaseAll(sequence.state.splice(0))
    let inputs: TensorList
    try {
      inputs = this.#storeInputs()
    } catch (error) {
      this.#dropped()
      return this.fail(toFailure(error))
    }
    if (config.sequence!.isIterative) this.#keptInputs = call.inputs
    else releaseAll(call.inputs)
    const seated: SeatedCall = {
      ...call,
      row,
      options: { ...call.options, sequence: this.#flags },
      inputs,
      outputs: [...new Set([...call.outputs, ...stateOutputs])],
      gpuOutputs: instances[instance]!.takesOnGpu() ? [...(call.gpuOutputs ?? []), ...stateOutputs] : call.gpuOutputs,
      // Its sequence holds a slot, so to pause it would hold up others.
      isFirstStep: false,
      onward: [],
      caller: {
        reader: call.caller.reader,
        respond: (response) => call.caller.respond(this.#keepState(response)),
        fail: (failure) => call.caller.fail(failure),
        dropped: () => this.#dropped(),
        leftInstance: () => this.#leftInstance(),
        rescheduled: () => this.#rescheduled(),
        end: () => this.#end('succeeded'),
      },
    }
    this.#state = 'with its instance'
    this.#model.statistics.pending--
    this.#entry = instances[instance]!.enqueue(seated, this.#arrivalUs)
  }

  /** For a call that has not gone to its instance. */
  fail(failure: CallFailure): void {
    if (this.#state !== 'waiting') return
    this.#state = 'ended'
    releaseAll(this.#call.inputs)
    this.#model.statistics.pending--
    this.#model.statistics.recordFailure(this.#arrivalUs, this.#model.context.clock.nowUs(), reasonOf(failure.code))
    this.#call.caller.fail(failure)
    this.#end('failed')
  }

  forfeit(failure: Failure): void {
    this.#entry?.forfeit(failure)
  }

  /** If the model never sees it, the rest of its sequence would run on the wrong state. */
  cancel(): void {
    if (this.#state === 'ended') return
    const entry = this.#entry
    if (entry && !entry.place) {
      entry.onGivenBack = () => this.#sequence!.abort(CANCELLED)
      entry.cancel()
      // The model may mean to close its stream at END, which will never come.
      if (this.#state === 'streaming' || this.#state === 'paused') entry.stream!.fail(CANCELLED)
      return
    }
    ;(this.#sequence ?? this.#booking?.turnAt(this.#model.sequences)?.sequence)?.abort(CANCELLED)
    this.fail(CANCELLED)
  }

  waitsFor(): Wait {
    if (this.#state === 'paused') return { need: 'all', on: [this.#entry!.stream!.credits] }
    const on: Dependent[] = this.#entry ? [this.#entry] : (this.#sequence?.callAhead() ?? [this.#booking!])
    if (this.#isWaitingForMore) on.push(...this.#sequence!.nextGuest())
    return { need: 'all', on: this.#state === 'ended' ? [] : on }
  }

  #checkRows(): CallFailure | undefined {
    const { config } = this.#model
    if (rowsOf(config, this.#call.inputs) === 1) return undefined
    const message = `inference request to model '${config.name}' must specify batch-size 1, since it is part of a sequence`
    return { code: 'INVALID_ARG', message }
  }

  #join(sequence: Sequence): void {
    if (sequence.refusal) return this.fail(sequence.refusal)
    const flags = this.#call.options.sequence!
    this.#sequence = sequence
    this.#flags = { ...flags, start: sequence.addCall(this, flags) }
    sequence.advance()
  }

  /** A new reference to each of the call's inputs, and the controls and the state behind them. Throws if there is no room. */
  #storeInputs(): TensorList {
    const { config, context, initialStates } = this.#model
    const own = config.inputs.map((_, index) => this.#call.inputs[index])
    const state = initialStates.map((initial, at) => this.#sequence!.state[at] ?? initial)
    return storeAll([...own, ...controlsFor(config, this.#flags), ...state], context.arena)
  }

  /** While its reader is behind, it keeps its slot and sits out its instance's batches. */
  #rescheduled(): void {
    this.#state = 'paused'
    this.#flags = { id: this.#flags.id, start: false, end: false }
    this.#entry!.stream!.whenRoom(() => this.#resume())
  }

  #resume(): void {
    const entry = this.#entry!
    let inputs: TensorList
    try {
      inputs = this.#storeInputs()
    } catch (error) {
      return entry.stream!.abort(toFailure(error))
    }
    this.#state = 'with its instance'
    entry.resume({ ...entry.call, options: { ...entry.call.options, sequence: this.#flags }, inputs })
  }

  #releaseKeptInputs(): void {
    releaseAll(this.#keptInputs)
    this.#keptInputs = []
  }

  /** A model that has not seen START may still hold the state of the slot's previous sequence. */
  #dropped(): void {
    if (this.#flags.start) this.#sequence!.needsStart = true
  }

  /** A stream may stay open for the whole sequence. Only state that it has yet to write is worth waiting for. */
  #leftInstance(): void {
    this.#releaseKeptInputs()
    if (this.#model.stateOutputs.length > 0) return
    this.#state = 'streaming'
    this.#sequence!.callEnded(this)
    if (this.#entry!.isCancelled) this.#entry!.stream!.fail(CANCELLED)
    else if (this.#booking && !this.#entry!.hasEnded) this.#watchSilence()
  }

  /** A stream that has long been silent is taken to wait for the rest of its sequence. */
  get #isWaitingForMore(): boolean {
    const { clock, stallUs } = this.#model.context
    if (this.#state !== 'streaming' || this.#entry!.stream!.credits.isOwing) return false
    return clock.nowUs() - this.#entry!.batch!.activeUs >= stallUs
  }

  /** Until then it keeps its sequence from idling out. */
  #watchSilence(): void {
    const { clock, stallUs } = this.#model.context
    const look = (): void => (this.#isWaitingForMore ? this.#booking!.end('succeeded') : this.#watchSilence())
    this.#timer = clock.at(clock.nowUs() + stallUs, look, { keepsAlive: false })
  }

  #keepState(response: Response): Response {
    const { state } = this.#sequence!
    const outputs = response.outputs.slice()
    this.#model.stateOutputs.forEach((index, at) => {
      const output = outputs[index]
      if (!output) return
      state[at]?.block.release()
      state[at] = output
      if (this.#call.outputs.includes(index)) output.block.retain()
      else outputs[index] = undefined
    })
    return { ...response, outputs }
  }

  #end(outcome: 'succeeded' | 'failed'): void {
    this.#state = 'ended'
    this.#releaseKeptInputs()
    this.#timer?.cancel()
    this.#sequence?.callEnded(this)
    this.#booking?.end(outcome)
    this.#call.caller.end()
  }
}
