// The worker's end of a script's calls to other models.
import type { MessagePort } from 'node:worker_threads'
import { toInferResult, type InferRequest } from '@consort/protocol'
import { CANCELLED, isFailure } from '@consort/scheduler'
import { ConsortError, totalLength, type Allocator } from '@consort/tensor'
import { ARENA, type Answer, type FromThread, type NamedDescriptor } from '../pool/messages.ts'
import { bytesAt } from './blocks.ts'
import { Responses, type ResponseSource } from './responses.ts'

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
  readonly #port: MessagePort
  readonly #allocator: Allocator
  readonly #open = new Map<number, Responses>()
  #lastCall = 0

  constructor(port: MessagePort, allocator: Allocator) {
    this.#port = port
    this.#allocator = allocator
  }

  /** `slot` is that of the job that is running. */
  start(slot: number, settings: CallSettings, request: InferRequest): Responses {
    const { model, version, member, signals, openStreams } = settings
    if (signals.some(({ aborted }) => aborted)) throw new ConsortError(CANCELLED.code, CANCELLED.message)
    const { inputs, outputs, ...options } = request
    const call = ++this.#lastCall
    const names = outputs.map(({ name }) => name)
    this.#send({
      kind: 'call',
      call,
      slot,
      request: { model, version, member, options, inputs: this.#store(inputs), outputs: names, streams: !!openStreams },
    })
    const source: ResponseSource = {
      decode: ({ version, parameters, outputs }) =>
        toInferResult({
          id: options.id,
          modelName: model,
          modelVersion: version,
          parameters,
          outputs: outputs.map(({ block, ...output }) => ({ ...output, bytes: bytesAt(block, this.#allocator) })),
        }),
      read: () => this.#send({ kind: 'read', call }),
      cancel: () => this.#send({ kind: 'cancel', call }),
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

  receive({ call, outcome }: Answer): void {
    const responses = this.#open.get(call)
    if (responses) responses.receive(outcome)
    else if (!isFailure(outcome)) this.#send({ kind: 'read', call })
  }

  /** Writes all of them to the arena, or none. */
  #store(inputs: InferRequest['inputs']): NamedDescriptor[] {
    const stored: NamedDescriptor[] = []
    try {
      for (const { parts, ...input } of inputs) {
        stored.push({
          ...input,
          block: { store: ARENA, offset: this.#allocator.write(parts), byteLength: totalLength(parts) },
        })
      }
      return stored
    } catch (error) {
      for (const { block } of stored) this.#allocator.free(block.offset, block.byteLength)
      throw error
    }
  }

  #send(message: FromThread): void {
    this.#port.postMessage(message)
  }
}
