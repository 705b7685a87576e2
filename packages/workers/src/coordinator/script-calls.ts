import { isFailure, lossOf } from '@consort/scheduler'
import { releaseAll, type Failure, type TensorList, type TensorRef } from '@consort/tensor'
import type { GpuAccess } from '../gpu/access.ts'
import { IdMap } from '../id-map.ts'
import type { Frame } from '../protocol/frames.ts'
import { encodeAnswer, toWireTensor, type CallDetail, type WireTensor } from '../protocol/messages.ts'
import type { Work } from './contracts.ts'
import type { Environment, ScriptRequest, ScriptResponse } from './environment.ts'
import type { RemoteJob } from './job.ts'

interface Unread {
  readonly tensors: TensorList
  readonly credit: (() => void) | undefined
}

interface ScriptCall {
  readonly job: RemoteJob | undefined
  /** Set until its last answer has been sent. */
  running: { cancel(): void } | undefined
  isAnswered: boolean
  readonly keepsOnGpu: boolean
  /** Oldest first. */
  readonly unread: Unread[]
}

/** The calls that one worker's script has made to other models. An answer's tensors are held until it has been read. */
export class ScriptCalls {
  readonly #environment: Environment
  readonly #send: (frame: Frame) => void
  /** Set if the script can take tensors on a GPU. */
  readonly #gpuAccess: GpuAccess | undefined
  readonly #calls = new IdMap<ScriptCall>()
  #hasEnded = false

  constructor(environment: Environment, send: (frame: Frame) => void, gpuAccess: GpuAccess | undefined) {
    this.#gpuAccess = gpuAccess
    this.#environment = environment
    this.#send = send
  }

  /** Takes over the tensors. */
  make(
    id: number,
    job: RemoteJob | undefined,
    detail: CallDetail,
    wires: readonly WireTensor[],
    tensors: readonly TensorRef[],
  ): void {
    if (this.#calls.get(id)) {
      releaseAll(tensors)
      throw new Error(`call ${id} is made twice`)
    }
    const keepsOnGpu = detail.keepsOnGpu === true && this.#gpuAccess !== undefined
    const call: ScriptCall = { job, running: undefined, isAnswered: false, keepsOnGpu, unread: [] }
    const answer = (outcome: ScriptResponse | Failure, credit?: () => void) => this.#answer(id, call, outcome, credit)
    this.#calls.set(id, call)
    const execution = job?.work.call && (job.work as Required<Work>)
    call.running = this.#environment.infer(execution, toRequest(detail, wires, tensors, keepsOnGpu), answer)
  }

  /** The script has taken the oldest unread answer to a call. */
  read(id: number): void {
    const call = this.#calls.get(id)
    const unread = call?.unread.shift()
    if (!call || !unread) throw new Error(`call ${id} has no unread answer`)
    if (call.isAnswered && call.unread.length === 0) this.#calls.delete(id)
    release(unread)
    this.#environment.budget.recheck()
  }

  cancel(id: number): void {
    const call = this.#calls.get(id)
    if (!call?.isAnswered) call?.running?.cancel()
  }

  /** For when the worker has ended. */
  end(): void {
    this.#hasEnded = true
    for (const call of this.#calls.values()) {
      if (!call.isAnswered) call.running?.cancel()
      call.unread.splice(0).forEach(release)
    }
  }

  #answer(id: number, call: ScriptCall, outcome: ScriptResponse | Failure, credit: (() => void) | undefined): void {
    const response = isFailure(outcome) ? failed(outcome) : withoutLost(outcome)
    const { version, outputs, final, flagsOnly, error, parameters } = response
    call.isAnswered = final
    if (this.#hasEnded) return release({ tensors: outputs, credit })
    call.unread.push({ tensors: outputs, credit })
    let lent: number[] | undefined
    const tensors = outputs.map((output, index) => {
      const staysOnGpu = call.keepsOnGpu && output.block.gpuMemory?.isLost === false
      if (staysOnGpu) call.job?.noteGpuAnswer(output.block.gpuMemory!)
      if (staysOnGpu && this.#gpuAccess!.lendIfUnshared(output.block)) (lent ??= []).push(index)
      return toWireTensor(index, output, staysOnGpu)
    })
    const names = outputs.map(({ name }) => name)
    const detail = { names, parameters, lent, error: error && { code: error.code, message: error.message } }
    this.#send(encodeAnswer(id, version, { isFinal: final, isEmpty: flagsOnly, tensors, detail }))
  }
}

function toRequest(
  detail: CallDetail,
  wires: readonly WireTensor[],
  tensors: readonly TensorRef[],
  keepsOnGpu: boolean,
): ScriptRequest {
  const { id = '', parameters = {}, priority = 0, timeoutUs = 0, sequence } = detail.options ?? {}
  return {
    model: detail.model,
    version: Number(detail.version),
    options: {
      id,
      parameters,
      priority: Number(priority),
      timeoutUs: Number(timeoutUs),
      sequence: sequence && { id: sequence.id, start: Boolean(sequence.start), end: Boolean(sequence.end) },
    },
    inputs: tensors.map(({ datatype, shape, block }, at) => {
      return { name: detail.names[wires[at]!.index]!, datatype, shape, block }
    }),
    outputs: detail.outputs,
    isUnowned: detail.isUnowned === true,
    member: detail.member,
    streams: detail.streams === true,
    keepsOnGpu,
  }
}

function failed(error: Failure): ScriptResponse {
  return { version: 0, outputs: [], final: true, flagsOnly: false, error, parameters: undefined }
}

/** A response with a tensor that has been lost becomes an error. */
function withoutLost(response: ScriptResponse): ScriptResponse {
  const lost = response.outputs.find(({ block }) => block.isLost)
  if (!lost) return response
  releaseAll(response.outputs)
  return { ...response, outputs: [], error: lossOf(lost.block.gpuMemory!) }
}

function release({ tensors, credit }: Unread): void {
  releaseAll(tensors)
  credit?.()
}
