import type { Parameters } from '@consort/protocol'
import { privateCopy, type EncodedTensor } from '@consort/tensor'
import type { Response, Servable } from '../call.ts'

/** Generous guesses at what the heap spends on an entry, and on each tensor, axis and parameter of it. */
const ENTRY_BYTES = 512
const TENSOR_BYTES = 384
const AXIS_BYTES = 8
const PARAMETER_BYTES = 128

export interface CachedResponse {
  readonly outputs: readonly (EncodedTensor | undefined)[]
  readonly parameters: Parameters | undefined
  readonly costBytes: number
}

/** The answers of all cached models, in memory of its own. The least recently used goes first. */
export class ResponseCache {
  readonly #limitBytes: number
  /** Least recently used first. */
  readonly #responses = new Map<string, CachedResponse>()
  #usedBytes = 0
  /** A number is never given twice, so what an earlier load has left here can only grow old. */
  readonly #loadNumbers = new WeakMap<object, number>()
  #lastLoadNumber = 0
  readonly #scripts = new Set<object>()

  constructor(limitBytes: number) {
    this.#limitBytes = limitBytes
  }

  /** Stands for the very load of `model`, and of every step below it. */
  loadsOf(model: Servable | undefined): string {
    if (!model) return ''
    if (!this.#loadNumbers.has(model)) this.#loadNumbers.set(model, ++this.#lastLoadNumber)
    const steps = model.stepModels?.().map((step) => this.loadsOf(step)) ?? []
    return `${this.#loadNumbers.get(model)}(${steps.join()})`
  }

  /** Its code has called a model. Which ones it will call cannot be known, so any change may change its answers. */
  noteScript(model: object): void {
    this.#scripts.add(model)
  }

  /** To be called whenever a version begins or ceases to be served. */
  modelsChanged(): void {
    for (const script of this.#scripts) this.#loadNumbers.delete(script)
    this.#scripts.clear()
  }

  get(key: string): CachedResponse | undefined {
    const response = this.#responses.get(key)
    if (!response) return undefined
    this.#responses.delete(key)
    this.#responses.set(key, response)
    return response
  }

  /** Copies the response, unless it is larger than the whole cache. */
  put(key: string, response: Response): void {
    const costBytes = costOf(response)
    if (costBytes > this.#limitBytes || this.#responses.has(key)) return
    for (const [oldKey, old] of this.#responses) {
      if (this.#usedBytes + costBytes <= this.#limitBytes) break
      this.#responses.delete(oldKey)
      this.#usedBytes -= old.costBytes
    }
    const outputs = response.outputs.map(
      (output) =>
        output && { datatype: output.datatype, shape: [...output.shape], bytes: privateCopy([output.block.bytes()]) },
    )
    this.#responses.set(key, { outputs, parameters: response.parameters && { ...response.parameters }, costBytes })
    this.#usedBytes += costBytes
  }
}

function costOf({ outputs, parameters = {} }: Response): number {
  let cost = ENTRY_BYTES
  for (const output of outputs)
    if (output) cost += TENSOR_BYTES + AXIS_BYTES * output.shape.length + output.block.byteLength
  for (const [name, value] of Object.entries(parameters)) cost += PARAMETER_BYTES + 2 * (name + String(value)).length
  return cost
}
