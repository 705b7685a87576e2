import { isEmpty } from '@consort/protocol'
import {
  BATCH_ERROR,
  checkResponseParameters,
  isFailure,
  isResumed,
  limitError,
  lossOf,
  toInnerForm,
  type CallContent,
  type Outcome,
  type Window,
} from '@consort/scheduler'
import { aligned, releaseAll, type Block, type GpuMemory, type TensorRef } from '@consort/tensor'
import type { Frame } from '../protocol/frames.ts'
import { CANCEL, toWireTensor, type CallOptions, type Result, type Run } from '../protocol/messages.ts'
import type { WireCall, WireResponse, WireTensor } from '../protocol/messages.ts'
import { adoptAll, type TensorWriter } from './adopt.ts'
import { deathOf, type JobHandle, type JobResult, type JobStep, type Work } from './contracts.ts'
import { isTraced, JobTrace } from './job-trace.ts'
import { Lease } from './lease.ts'
import { orderOutputs } from './outputs.ts'
import { ItemStream } from './stream.ts'

const NO_LEASE = { offset: 0, byteLength: 0 }
const NONE: readonly number[] = []
const ONE_RESPONSE: Window = { items: 1, bytes: 0 }
const WITH_HANDOVERS: CallOptions = { wantsHandovers: true }
/** A stream or a script may send without end, so it is leased this much at a time. */
const STRETCH_BYTES = 64 * 1024

/** What a job needs of its worker's connection. */
export interface JobContext extends TensorWriter {
  readonly usesLeases: boolean
  /** A guess of what the next job will send. */
  expectedBytes: number
  send(frame: Frame): void
  sendSoon(frame: () => Frame): void
}

/** One job on a worker's socket. It lasts until the worker has sent its result, and ended its streams. */
export class RemoteJob implements JobHandle {
  readonly id: number
  readonly work: Work
  readonly onResult: (result: JobResult) => void
  readonly #steps: readonly JobStep[]
  readonly #context: JobContext
  readonly #claim: number
  readonly #trace: JobTrace | undefined
  #state: 'sent' | 'recalled' | 'reported' = 'sent'
  #lease: Lease | undefined
  /** What it has sent in all, and the most in one frame. */
  #sentBytes = 0
  #largestBytes = 0
  /** By call. */
  #streams: (ItemStream | undefined)[] | undefined
  /** The memory of each input that the worker reads on a GPU. */
  #gpuInputs: { readonly call: number; readonly memory: GpuMemory }[] | undefined
  /** The memory of each tensor that its script has been answered with on a GPU. Any call's response may come from it. */
  #gpuAnswers: Set<GpuMemory> | undefined
  #lent: Block[] | undefined

  constructor(id: number, work: Work, steps: readonly JobStep[], context: JobContext, onResult: RemoteJob['onResult']) {
    const { file, budget, gpus } = context.environment
    this.id = id
    this.work = work
    this.onResult = onResult
    this.#steps = steps
    this.#context = context
    this.#claim = file.claims.open()
    if (gpus && work.calls.some(isTraced)) this.#trace = new JobTrace(work, steps, gpus)
    if (context.usesLeases) this.#lease = Lease.open(file.arena, budget, 0, context.expectedBytes)
  }

  get started(): number {
    return Math.min(this.#context.environment.file.claims.started(this.#claim), this.#steps.length)
  }

  get isOver(): boolean {
    return this.#state === 'reported' && !this.#streams?.some((stream) => stream && stream.state !== 'ended')
  }

  describe(): Run {
    const { calls, onward } = this.work
    const chain: Run['chain'][number][] = []
    for (let at = 1; at < this.#steps.length; at++) {
      const [step, link] = [this.#steps[at]!, onward[at - 1]!]
      const { sources, outputs } = link
      chain.push({ model: step.id, sources, outputs, gpuOutputs: this.#gpuOutputsOf(step, link) })
    }
    return {
      job: this.id,
      claim: this.#claim,
      lease: this.#lease ?? NO_LEASE,
      model: this.#steps[0]!.id,
      calls: calls.map((call, at) => this.#describeCall(call, at)),
      chain,
    }
  }

  recall(isAbandoned: boolean): number {
    const started = Math.min(this.#context.environment.file.claims.recall(this.#claim, isAbandoned), this.#steps.length)
    if (started > 0) return started
    this.#state = 'recalled'
    this.#takeBackInputs()
    this.#endLease()
    return 0
  }

  cancel(call: number): void {
    if (this.#steps[0]!.runsCode) this.#context.send({ kind: CANCEL, words: [this.id, call] })
  }

  noteGpuAnswer(memory: GpuMemory): void {
    ;(this.#gpuAnswers ??= new Set()).add(memory)
  }

  /** Swaps the lease for one of at least `byteLength`. Throws if there is no room. */
  growLease(byteLength: number): [offset: number, byteLength: number] {
    const { file, budget } = this.#context.environment
    const isSize = Number.isSafeInteger(byteLength) && byteLength >= 0
    if (!this.#context.usesLeases || !isSize) throw new TypeError('a lease must have a size')
    this.#endLease()
    const lease = (this.#lease = Lease.open(file.arena, budget, byteLength, STRETCH_BYTES))
    return [lease.offset, lease.byteLength]
  }

  /** Takes over all the tensors that the worker wrote, or throws and takes none. */
  adopt(wires: readonly WireTensor[]): TensorRef[] {
    if (this.#state === 'recalled') throw new Error(`job ${this.id} was recalled`)
    const tensors = adoptAll(this.#context, this.#lease, wires)
    for (const { memory, byteLength } of wires) if (memory === 0) this.#sentBytes += aligned(byteLength)
    return tensors
  }

  receiveItem(call: number, response: WireResponse): void {
    const stream = this.#streamOf(call)
    if (stream.state === 'ended') throw new Error(`call ${call} of job ${this.id} has ended`)
    this.#trace?.started(call)
    const sentBytes = this.#sentBytes
    const outcome = response.isEmpty ? undefined : this.#outcomeOf(0, call, response)
    this.#largestBytes = Math.max(this.#largestBytes, this.#sentBytes - sentBytes)
    if (outcome && isFailure(outcome) && !response.detail?.error) stream.fail(outcome)
    stream.receive(outcome, response.isFinal || response.isEmpty, response.detail?.parameters)
  }

  /** Throws if the result makes no sense, and then leaves the job as it was. */
  receiveResult({ steps, responses }: Result): JobResult {
    const expected = steps.length === 0 ? 0 : this.work.calls.length
    const isSound = responses.length === expected && steps.length <= this.#steps.length
    if (this.#state === 'reported' || !isSound || (steps.length === 0 && this.#streams)) {
      throw new Error(`job ${this.id} has no such result`)
    }
    const sentBytes = this.#sentBytes
    const outcomes: (Outcome | undefined)[] = []
    try {
      responses.forEach((response, call) => {
        this.#trace?.started(call, steps[0]!.wasRetried)
        const { config } = this.#steps[0]!
        if (response.isRescheduled && !(response.isEmpty && config.sequence?.isIterative))
          throw new Error(`call ${call} of job ${this.id} cannot be rescheduled`)
        if (this.#isResumed(call)) {
          if (!response.isEmpty && !response.detail?.error)
            throw new Error(`call ${call} of job ${this.id} has a stream`)
        } else if (response.isEmpty) this.#streamOf(call)
        else if (this.#streams?.[call]) throw new Error(`call ${call} of job ${this.id} is answered twice`)
        this.#trace?.chained(response)
        outcomes.push(response.isEmpty ? undefined : this.#outcomeOf(steps.length - 1, call, response))
      })
    } catch (error) {
      for (const outcome of outcomes) if (outcome && !isFailure(outcome)) releaseAll(outcome)
      throw error
    }
    this.#largestBytes = Math.max(this.#largestBytes, this.#sentBytes - sentBytes)
    if (steps.length === 0) this.#takeBackInputs()
    this.#state = 'reported'
    responses.forEach(({ isRescheduled }, call) => isRescheduled && this.work.reschedule?.(call))
    const hasDetail = responses.some(({ detail }) => detail)
    return { steps, outcomes, parameters: hasDetail ? responses.map(({ detail }) => detail?.parameters) : undefined }
  }

  /** For when it is over, or its process has ended with `cause`. */
  end(cause?: string): void {
    const context = this.#context
    const neededBytes = Math.max(this.#largestBytes, Math.min(this.#sentBytes, STRETCH_BYTES))
    context.expectedBytes = Math.max(neededBytes, Math.floor(context.expectedBytes * 0.875))
    context.environment.file.claims.close(this.#claim)
    this.#endLease()
    if (cause !== undefined)
      for (const stream of this.#streams ?? []) stream?.fail(deathOf(this.#steps[0]!.config, cause))
  }

  #describeCall(call: CallContent, at: number): WireCall {
    const step = this.#steps[0]!
    const { config, runsCode } = step
    const inputs: WireTensor[] = []
    let lentInputs = NONE
    for (let index = 0; index < config.inputs.length; index++) {
      const input = call.inputs[index]
      if (!input) continue
      const isOnGpu = input.block.isOnGpu(step.gpus)
      inputs.push(toWireTensor(index, toInnerForm(config, config.inputs[index]!, input), isOnGpu))
      if (!isOnGpu) continue
      ;(this.#gpuInputs ??= []).push({ call: at, memory: input.block.gpuMemory! })
      if (!runsCode || !this.#context.gpuAccess!.lendIfUnshared(input.block)) continue
      ;(this.#lent ??= []).push(input.block)
      lentInputs = [...lentInputs, index]
    }
    const window = config.decoupled ? this.work.windowOf(at) : ONE_RESPONSE
    const gpuOutputs = this.#gpuOutputsOf(step, call)
    const options = runsCode ? optionsOf(call) : this.#trace && this.#steps.length > 1 ? WITH_HANDOVERS : undefined
    this.#trace?.sent(at, { inputs, lentInputs })
    return { inputs, outputs: call.outputs, gpuOutputs, lentInputs, window, options }
  }

  /** A Python model may make a tensor on any GPU, whatever it reads. */
  #gpuOutputsOf({ gpus }: JobStep, { gpuOutputs = NONE }: Pick<CallContent, 'gpuOutputs'>): readonly number[] {
    return gpus.length > 0 || this.#context.usesLeases ? gpuOutputs : NONE
  }

  /** For a job that will never start. */
  #takeBackInputs(): void {
    for (const block of this.#lent?.splice(0) ?? []) this.#context.gpuAccess!.takeBack(block)
  }

  #isResumed(call: number): boolean {
    return isResumed(this.#steps[0]!.config, this.work.calls[call]!)
  }

  #streamOf(call: number): ItemStream {
    const open = this.#streams?.[call]
    if (open) return open
    if (this.#state !== 'sent' || !this.work.calls[call] || this.#isResumed(call))
      throw new Error(`job ${this.id} has no stream ${call}`)
    return ((this.#streams ??= [])[call] = new ItemStream(this.id, call, this.work, this.#context.sendSoon))
  }

  #outcomeOf(stepIndex: number, call: number, response: WireResponse): Outcome {
    const { tensors: wires, detail } = response
    const { environment, usesLeases } = this.#context
    const step = this.#steps[stepIndex]!
    const tensors = this.adopt(wires)
    this.#trace?.responded(call, stepIndex, response, tensors)
    // A thread that allocates by itself sees only the arena, and the budget counts more than that.
    const overflow = usesLeases || tensors.length === 0 ? undefined : environment.budget.overflow(0)
    const excess = detail?.parameters && checkResponseParameters(step.config.name, detail.parameters)
    const lost = this.#lostMemoryOf(call)
    const failure = (lost && lossOf(lost)) ?? detail?.error ?? excess ?? overflow
    if (failure) {
      releaseAll(tensors)
      if (!lost && detail?.error?.isOfBatch && this.work.mixesClients) {
        return { code: failure.code, message: `model '${step.config.name}': ${BATCH_ERROR}` }
      }
      const subject = failure !== overflow ? '' : `the outputs of model '${step.config.name}': `
      return { code: failure.code, message: subject + limitError(failure.message) }
    }
    const { outputs } = stepIndex === 0 ? this.work.calls[call]! : this.work.onward[stepIndex - 1]!
    return orderOutputs(step, outputs, wires, tensors, environment.log)
  }

  /** What another process reads of a GPU's memory after the death of its owner is undefined. */
  #lostMemoryOf(call: number): GpuMemory | undefined {
    const input = this.#gpuInputs?.find((input) => input.call === call && input.memory.isLost)
    return input?.memory ?? (this.#gpuAnswers && [...this.#gpuAnswers].find(({ isLost }) => isLost))
  }

  #endLease(): void {
    this.#lease?.end()
    this.#lease = undefined
  }
}

function optionsOf({ options: { id, parameters, timeoutUs, sequence }, span }: CallContent): CallOptions | undefined {
  const trace = span?.carrier
  if (!id && !timeoutUs && !sequence && !trace && isEmpty(parameters)) return undefined
  return { id, parameters, timeoutUs, sequence, trace }
}
