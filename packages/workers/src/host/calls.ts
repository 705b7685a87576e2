// The worker's end of a script's calls to other models.
import { toInferResult, type InferRequest } from '@consort/protocol'
import { CANCELLED } from '@consort/scheduler'
import { ConsortError, totalLength, type Allocator } from '@consort/tensor'
import { IdMap } from '../id-map.ts'
import type { Frame } from '../protocol/frames.ts'
import { ABORT, encodeCall, NO_JOB, READ, type WireTensor } from '../protocol/messages.ts'
import { Responses, type Answer, type ResponseSource } from './responses.ts'

export interface CallSettings {
  readonly model: string
  readonly version: number
  /** Which request of the job it is for, if that is known. */
  readonly member: number | undefined
  /** Any of them cancels the call. */
  readonly signals: readonly AbortSignal[]
  /** Asks for a stream, which is in this set until it has been read to its end or cancelled. */
  readonly openStreams: Set<Responses> | undefined
}

export class ModelCalls {
  readonly #send: (frame: Frame) => void
  readonly #allocator: Allocator
  readonly #open = new IdMap<Responses>()
  #lastCall = 0

  constructor(send: (frame: Frame) => void, allocator: Allocator) {
    this.#send = send
    this.#allocator = allocator
  }

  /** `job` is the one that the call is for, if there is one. */
  start(job: number | undefined, settings: CallSettings, request: InferRequest): Responses {
    const { model, version, member, signals, openStreams } = settings
    if (signals.some(({ aborted }) => aborted)) throw new ConsortError(CANCELLED.code, CANCELLED.message)
    const { inputs, outputs: asked, ...options } = request
    const call = ++this.#lastCall
    const [names, outputs] = [inputs.map(({ name }) => name), asked.map(({ name }) => name)]
    const stored: WireTensor[] = []
    try {
      inputs.forEach(({ datatype, shape, parts }, index) => {
        const offset = this.#allocator.write(parts)
        stored.push({ index, datatype, shape, memory: 0, offset, byteLength: totalLength(parts) })
      })
      this.#send(
        encodeCall(call, job ?? NO_JOB, stored, {
          model,
          version,
          names,
          outputs,
          options,
          member,
          streams: !!openStreams,
        }),
      )
    } catch (error) {
      for (const { offset, byteLength } of stored) this.#allocator.free(offset, byteLength)
      throw error
    }

    const source: ResponseSource = {
      decode: ({ version, response: { tensors, detail } }) =>
        toInferResult({
          id: options.id,
          modelName: model,
          modelVersion: version,
          parameters: detail!.parameters,
          outputs: tensors.map(({ index, datatype, shape, offset, byteLength }) => {
            return { name: detail!.names![index]!, datatype, shape, bytes: this.#allocator.view(offset, byteLength) }
          }),
        }),
      read: () => this.#send({ kind: READ, words: [call] }),
      cancel: () => this.#send({ kind: ABORT, words: [call] }),
      close: () => {
        this.#open.delete(call)
        openStreams?.delete(responses)
      },
    }
    const responses = new Responses(source, signals)
    this.#open.set(call, responses)
    openStreams?.add(responses)
    return responses
  }

  receive(answer: Answer): void {
    const responses = this.#open.get(answer.call)
    if (responses) responses.receive(answer)
    else this.#send({ kind: READ, words: [answer.call] })
  }
}
