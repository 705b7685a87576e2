import type { OutputSpec } from '@consort/config'
import { OUTSIDE_SEQUENCE } from '@consort/protocol'
import type { InferRequest, Parameters, RequestInput, RequestOptions, ResponseOutput } from '@consort/protocol'
import {
  CANCELLED,
  checkRequestOptions,
  discard,
  limitError,
  MAX_ID_CHARACTERS,
  metadataBytes,
  StallWatch,
  submitForHost,
  type ListNode,
  type Overload,
  type RequestGroup,
} from '@consort/scheduler'
import type { Caller, Response, SchedulerContext, Servable, Span, Submitted, Ticket, Wait } from '@consort/scheduler'
import { releaseAll, toFailure, type Arena, type Failure, type Logger } from '@consort/tensor'
import type { Shape, TensorList, TensorRef } from '@consort/tensor'
import type { GpuArenas } from '@consort/workers'
import type { Admission } from './admission.ts'
import type { ArrivalOrder } from './arrival-order.ts'
import { classifying } from './classifying.ts'
import type { Codecs } from './codec/codecs.ts'
import { fetchInputs } from './gpu-inputs.ts'
import type { Holds } from './holds.ts'
import { byteLengthOf, orderInputs, storedBytesOf, storeInputs, wantedOutputs } from './intake.ts'
import type { MetadataMemory } from './metadata-memory.ts'
import type { Redact } from './redact.ts'
import type { Cancellable, InferListener } from './service.ts'
import type { Tracing } from './tracing/tracing.ts'

/** The parts of the runtime that every request goes through. */
export interface Gateway extends SchedulerContext {
  readonly arena: Arena
  readonly offload: Codecs
  readonly gpus: GpuArenas | undefined
  readonly admission: Admission
  readonly order: ArrivalOrder
  readonly metadata: MetadataMemory
  readonly log: Logger
  readonly tracing: Tracing
  readonly debugTensors: boolean
  readonly redact: Redact
  /** How long a model's queue may keep growing. 0 is for ever. */
  readonly overloadUs: number
}

/** Those parts, with what each model version has for itself. */
export interface ModelGateway extends Gateway {
  readonly overload: Overload | undefined
  readonly group: RequestGroup
}

export interface Target {
  readonly servable: Servable
  readonly version: number
  /** The catalog, the ensembles above it and its requests. It is closed after the last. */
  readonly holds: Holds
  /** For each output. */
  readonly labels: readonly (readonly string[] | undefined)[]
}

const NO_BYTES = new Uint8Array(0)

/** One client request, from the front's request type to the scheduler and back. */
export class Exchange implements Caller, Submitted, Cancellable {
  readonly #gateway: ModelGateway
  readonly #target: Target
  readonly #listener: InferListener
  readonly #overload: Overload | undefined
  readonly #options: RequestOptions
  #wanted: readonly number[] = []
  /** The outputs that the listener takes as blocks. */
  #forGpu: readonly number[] | undefined
  #ticket: Ticket | undefined
  /** Its place in the overload policy, until its first response. */
  #unserved: ListNode<Ticket> | undefined
  #call: Submitted | undefined
  #stall: StallWatch | undefined
  #span: Span | undefined
  #metadataBytes = 0
  /** It is admitted, and waits for its inputs or for those of an earlier request. */
  #isFetching = false
  #mayHaveRun = false
  #isAnswered = false

  constructor(gateway: ModelGateway, target: Target, request: InferRequest, listener: InferListener) {
    this.#gateway = gateway
    this.#target = target
    this.#listener = listener
    this.#overload = listener.pacesItsClient || listener.isFollowUp ? undefined : gateway.overload
    // Copied field by field, so that neither a call nor a worker's copy of them holds the request's body.
    const { id, parameters, priority, timeoutUs, sequence } = request
    this.#options = { id, parameters, priority, timeoutUs, sequence }
    if (request.outputs.some(({ classification }) => classification > 0)) {
      const transform = (this.#listener = classifying(listener, request.outputs, target, gateway.offload))
      transform.running = this
    }
  }

  /** It ends `span` before its listener hears the outcome. */
  start(request: InferRequest, span: Span | undefined): this {
    this.#span = span
    this.#submit(request)
    return this
  }

  #submit(request: InferRequest): void {
    const { admission, arena, budget, group, metadata, order } = this.#gateway
    const { servable, holds } = this.#target
    if (!holds.isHeld)
      return this.fail({ code: 'UNAVAILABLE', message: `model '${servable.config.name}' was unloaded` })
    let ordered: readonly (RequestInput | undefined)[] = []
    let inputs: TensorList = []
    let refusal = checkRequestOptions(this.#options) ?? this.#overload?.refuse()
    if (refusal) return this.fail(refusal)
    const textBytes = metadataBytes(request.parameters, request.id, request.sequence?.id)
    const byteLength = request.inputs.reduce((sum, input) => sum + byteLengthOf(input), textBytes)
    try {
      ordered = orderInputs(servable.config, request.inputs)
      this.#wanted = wantedOutputs(servable.config, request.outputs)
      refusal = admission.refusal(
        group,
        servable.config.name,
        byteLength,
        storedBytesOf(request.inputs),
        request.sequence,
        this.#listener.isFollowUp,
      )
      if (refusal) this.#overload?.countArrival()
      else inputs = storeInputs(servable.config, ordered, arena)
    } catch (error) {
      refusal = toFailure(error)
    }
    if ((refusal ??= metadata.charge(textBytes))) {
      releaseAll(inputs)
      return this.fail(refusal)
    }
    this.#metadataBytes = textBytes
    holds.take()
    const ticket = (this.#ticket = budget.open(this, group, byteLength))
    this.#unserved = this.#overload?.enter(ticket)
    if (request.outputs.some(({ isForGpu }) => isForGpu)) {
      this.#forGpu = this.#wanted.filter((_, at) => request.outputs[at]!.isForGpu)
    }
    if (!request.inputs.some(({ gpuSource }) => gpuSource) && !order.mustWait(request)) return this.#run(inputs)
    // The other inputs would keep the request's body alive.
    const onGpus = ordered.map((input) => input?.gpuSource && input)
    order.add(request, holds, ...this.#fetch(onGpus, [...inputs]))
  }

  /** Gives a promise of the end of the copies, and what is to follow it. */
  #fetch(
    onGpus: readonly (RequestInput | undefined)[],
    inputs: (TensorRef | undefined)[],
  ): [ready: Promise<void>, start: () => void] {
    this.#isFetching = true
    const fetched = fetchInputs(this.#gateway, this.#target.servable, onGpus, inputs, this.#span)
    const start = (): void => {
      this.#isFetching = false
      if (!this.#isAnswered) return this.#run(inputs)
      releaseAll(inputs)
      this.end()
    }
    return [fetched.catch((error: unknown) => this.fail(toFailure(error))), start]
  }

  #run(inputs: TensorList): void {
    const { servable } = this.#target
    // A queue refuses before `submit` returns. By then an ensemble may have started another of its steps.
    this.#mayHaveRun = servable.config.platform === 'ensemble'
    const call = {
      ticket: this.#ticket!,
      options: this.#options,
      inputs,
      outputs: this.#wanted,
      gpuOutputs: this.#gateway.transfers && this.#forGpu,
      isFirstStep: true,
      isFromScript: false,
      isPaced: false,
      onward: [],
      caller: this,
      span: this.#span,
    }
    this.#call = submitForHost(servable, call, this.#gateway)
    this.#mayHaveRun = true
  }

  cancel(): void {
    if (this.#isFetching) this.fail(CANCELLED)
    else this.#call?.cancel()
  }

  waitsFor(): Wait {
    return { need: 'all', on: this.#call ? [this.#call] : [] }
  }

  respond(response: Response): void {
    if (this.#isAnswered) return discard(response)
    this.#stopWaiting(response.isCached ? 'cached' : 'served')
    const { outputs, final, parameters, error, flagsOnly = false } = response
    const { servable, version } = this.#target
    const textBytes = parameters || error ? metadataBytes(parameters, error?.message) : 0
    const overflow = this.#gateway.metadata.charge(textBytes)
    if (overflow) {
      this.#abort(overflow)
      return discard(response)
    }
    if (!flagsOnly) this.#span?.responded(error)
    if (final) this.#answered()
    const credit =
      final || this.#listener.timesItsReader ? response.credit : this.#watchReader().watch(response.credit!)
    const forGpu = this.#forGpu
    const releaseBlocks = forGpu && this.#holdOpen(forGpu.map((index) => outputs[index]))
    const others = forGpu ? outputs.filter((_, index) => !forGpu.includes(index)) : outputs
    const held = {
      id: this.#options.id,
      modelName: servable.config.name,
      modelVersion: version,
      parameters: parameters ?? (servable.config.platform === 'ensemble' ? this.#sequenceParameters() : undefined),
      flagsOnly,
      error: error && this.#forClient(error),
      outputs: flagsOnly || error ? [] : this.#name(outputs),
      releaseBlocks,
      release: () => {
        releaseBlocks?.()
        releaseAll(others)
        this.#gateway.metadata.refund(textBytes)
        credit?.()
        this.#gateway.budget.recheck()
      },
    }
    this.#listener.onResponse(held, final)
  }

  fail(failure: Failure): void {
    if (this.#isAnswered) return
    this.#stopWaiting(failure.code === 'CANCELLED' || failure.code === 'UNAVAILABLE' ? 'unserved' : 'served')
    this.#answered({ ...failure, message: limitError(failure.message) })
    this.#listener.onFailure(this.#forClient(failure), !this.#mayHaveRun)
  }

  end(): void {
    this.#gateway.metadata.refund(this.#metadataBytes)
    this.#target.holds.release()
    this.#gateway.budget.release(this.#ticket!)
  }

  /** Gives what releases `tensors`, once. Until then the request counts as open, so that a shutdown waits for their copies. */
  #holdOpen(tensors: TensorList): () => void {
    const { budget } = this.#gateway
    let isHeld = true
    budget.hold(this.#ticket!)
    return () => {
      if (!isHeld) return
      isHeld = false
      releaseAll(tensors)
      budget.release(this.#ticket!)
    }
  }

  #stopWaiting(outcome: 'served' | 'unserved' | 'cached'): void {
    if (!this.#unserved) return
    if (outcome === 'cached') this.#overload!.forget(this.#unserved)
    else this.#overload!.leave(this.#unserved, outcome === 'served')
    this.#unserved = undefined
  }

  #answered(failure?: Failure): void {
    this.#span?.end(failure)
    this.#isAnswered = true
    this.#stall?.stop()
  }

  #abort(failure: Failure): void {
    this.fail(failure)
    this.cancel()
  }

  #watchReader(): StallWatch {
    return (this.#stall ??= new StallWatch(this.#gateway, () => {
      const limit = `${this.#gateway.stallUs / 1e6} s (--stall-timeout-secs)`
      this.#abort({ code: 'CANCELLED', message: `the stream was cancelled, since none of it was read for ${limit}` })
    }))
  }

  #forClient({ code, message: whole }: Failure): Failure {
    const message = this.#gateway.redact(whole)
    if (message !== whole) this.#gateway.log.debug({ model: this.#target.servable.config.name }, limitError(whole))
    const { id } = this.#options
    return { code, message: (id && id.length <= MAX_ID_CHARACTERS ? `[request id: ${id}] ` : '') + message }
  }

  #name(tensors: TensorList): ResponseOutput[] {
    const outputs: ResponseOutput[] = []
    const { config } = this.#target.servable
    for (const index of this.#wanted) {
      const [{ name }, tensor] = [config.outputs[index]!, tensors[index]]
      if (!tensor) {
        this.#noteAbsent(name)
        continue
      }
      const { datatype, block } = tensor
      const shape = config.rules?.squeezesOutputs ? squeezed(tensor.shape, config.outputs[index]!) : tensor.shape
      if (this.#forGpu?.includes(index)) outputs.push({ name, datatype, shape, bytes: NO_BYTES, block })
      else outputs.push({ name, datatype, shape, bytes: block.bytes() })
    }
    return outputs
  }

  #noteAbsent(tensor: string): void {
    const { name: model, platform } = this.#target.servable.config
    if (platform !== 'ensemble') return
    this.#gateway.log.debug({ model, tensor }, `Composing models did not output tensor ${tensor}`)
  }

  #sequenceParameters(): Parameters {
    const { sequence } = this.#options
    if (!sequence) return OUTSIDE_SEQUENCE
    return { sequence_id: sequence.id, sequence_start: sequence.start, sequence_end: sequence.end }
  }
}

/** The first axis stays, and so does the shape of an output that has a `reshape`. */
function squeezed(shape: Shape, { dims, reshape }: OutputSpec): Shape {
  return reshape ? shape : shape.filter((_, axis) => axis === 0 || dims.at(axis - shape.length) !== 1)
}
