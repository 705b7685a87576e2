// The worker's end of a script's calls to other models.
import type { MessagePort } from 'node:worker_threads'
import { toInferResult, type InferRequest, type InferResult } from '@consort/protocol'
import { isFailure } from '@consort/scheduler'
import { ConsortError, totalLength, type Allocator } from '@consort/tensor'
import { ARENA, type Answer, type FromThread, type NamedDescriptor } from '../pool/messages.ts'
import { bytesAt } from './blocks.ts'

export class ModelCalls {
  readonly #port: MessagePort
  readonly #allocator: Allocator
  readonly #waiting = new Map<number, (outcome: Answer['outcome']) => void>()
  #lastCall = 0

  constructor(port: MessagePort, allocator: Allocator) {
    this.#port = port
    this.#allocator = allocator
    port.on('message', ({ call, outcome }: Answer) => this.#waiting.get(call)!(outcome))
  }

  /** `slot` is that of the job that is running. */
  async infer(slot: number, model: string, version: number, request: InferRequest): Promise<InferResult> {
    const { inputs, outputs, ...options } = request
    const call = ++this.#lastCall
    const names = outputs.map(({ name }) => name)
    this.#send({
      kind: 'call',
      call,
      slot,
      request: { model, version, options, inputs: this.#store(inputs), outputs: names },
    })
    const outcome = await new Promise<Answer['outcome']>((resolve) => this.#waiting.set(call, resolve))
    this.#waiting.delete(call)
    if (isFailure(outcome)) throw new ConsortError(outcome.code, outcome.message)
    try {
      const outputs = outcome.outputs.map(({ block, ...output }) => ({
        ...output,
        bytes: bytesAt(block, this.#allocator),
      }))
      return toInferResult({
        id: options.id,
        modelName: model,
        modelVersion: outcome.version,
        parameters: outcome.parameters,
        outputs,
      })
    } finally {
      this.#send({ kind: 'read', call })
    }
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
