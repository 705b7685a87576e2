import { readFileSync } from 'node:fs'
import type { FileSignature, ModelConfig } from '@consort/config'
import { rowsOf } from '@consort/scheduler'
import { messageOf, toFailure, type EncodedTensor, type Shape } from '@consort/tensor'
import type { Instance, InstanceCall, Results, Stopwatch, Values } from '../thread/instance.ts'
import { createSession, toFileTensor, type OnnxValue, type Session } from './binding.ts'
import type { SessionOptions } from './options.ts'
import { acceptsSharedMemory } from './probe.ts'
import { batchInput, scatter } from './ragged.ts'
import { checkTrims, trim } from './trim.ts'
import { Feeder, fromOnnx, sliceRows } from './values.ts'

export interface OnnxSource {
  readonly path: string
  readonly options: SessionOptions
  /** Whether it may share a session with the steps that it is chained to. */
  readonly mayMerge: boolean
}

/** What a session was made from. */
export interface Origin {
  readonly bytes: Uint8Array
  readonly options: SessionOptions
}

let threadFeeder: Feeder | undefined

export async function openOnnx({ path, options, mayMerge }: OnnxSource): Promise<Instance> {
  const origin = mayMerge ? { bytes: readFileSync(path), options } : undefined
  // By its path even so, which is how ONNX Runtime finds external data.
  return openSession(path, options, origin)
}

export async function openSession(
  model: string | Uint8Array<ArrayBuffer>,
  options: SessionOptions,
  origin?: Origin,
): Promise<OnnxInstance> {
  threadFeeder ??= new Feeder(await acceptsSharedMemory())
  const session = await createSession(model, options)
  try {
    return new OnnxInstance(session, threadFeeder, origin)
  } catch (error) {
    session.dispose()
    throw error
  }
}

export class OnnxInstance implements Instance {
  readonly file: FileSignature
  /** Kept if it may be merged, since its file may have changed by then. */
  readonly origin: Origin | undefined
  readonly #session: Session
  readonly #feeder: Feeder
  #config!: ModelConfig

  constructor(session: Session, feeder: Feeder, origin: Origin | undefined) {
    this.file = { inputs: session.inputMetadata.map(toFileTensor), outputs: session.outputMetadata.map(toFileTensor) }
    this.origin = origin
    this.#session = session
    this.#feeder = feeder
  }

  start(config: ModelConfig): void {
    this.#config = config
  }

  run(calls: readonly InstanceCall[], stopwatch: Stopwatch): Results {
    try {
      return this.#runBatch(calls, stopwatch)
    } catch (error) {
      // A session keeps no state, so the requests can go again one by one, and a bad input fails only its own.
      if (calls.length > 1) return calls.flatMap((call) => this.run([call], stopwatch))
      return [{ code: toFailure(error).code, message: `model '${this.#config.name}' failed: ${messageOf(error)}` }]
    }
  }

  close(): void {
    this.#session.dispose()
  }

  #runBatch(calls: readonly InstanceCall[], stopwatch: Stopwatch): Values[] {
    const { inputs, outputs, ragged, padding } = this.#config
    const feeds: Record<string, OnnxValue> = {}
    inputs.forEach(({ name }, index) => {
      if (!calls[0]!.inputs[index]) return
      const tensors = calls.map((call) => call.inputs[index]!)
      const element = calls.length > 1 && padding?.elements[index]
      feeds[name] = element
        ? this.#feeder.pad(name, index, tensors, element)
        : this.#feeder.join(name, index, tensors, ragged?.inputs[index] ?? false)
    })
    if (ragged)
      for (const input of ragged.batchInputs) feeds[input.name] = batchInput(input, shapesOf(calls, input.source))
    const fetches: Record<string, null> = {}
    for (const call of calls) for (const index of call.outputs) fetches[outputs[index]!.name] = null

    stopwatch.enterModel()
    const values = this.#session.run(feeds, fetches)
    stopwatch.leaveModel()
    // A lone request is held to it too, so that whether it fails does not depend on the traffic.
    if (padding) checkTrims(this.#config, feeds, values)
    if (calls.length > 1 || ragged) return this.#part(calls, values)

    const tensors = new Array<EncodedTensor>(outputs.length)
    for (const index of calls[0]!.outputs)
      tensors[index] = fromOnnx(outputs[index]!.datatype, values[outputs[index]!.name]!)
    return [tensors]
  }

  #part(calls: readonly InstanceCall[], values: Record<string, OnnxValue>): Values[] {
    const config = this.#config
    const rows = calls.map((call) => rowsOf(config, call.inputs))
    const totalRows = rows.reduce((sum, count) => sum + count)
    const scattered = config.ragged?.scatteredBy.map((source, index) => {
      const value = values[config.outputs[index]!.name]
      return value && source !== undefined ? scatter(config, index, value, shapesOf(calls, source)) : undefined
    })
    let firstRow = 0
    return calls.map((call, at) => {
      const tensors: EncodedTensor[] = []
      for (const index of call.outputs) {
        const { name, datatype } = config.outputs[index]!
        const value = values[name]!
        if (scattered?.[index]) tensors[index] = scattered[index][at]!
        else if (calls.length === 1) tensors[index] = fromOnnx(datatype, value)
        else if (value.dims[0] !== totalRows) throw new Error(`output '${name}' has no row for each input`)
        else if (config.padding?.trims[index]!.length)
          tensors[index] = trim(config, index, value, firstRow, call.inputs)
        else tensors[index] = sliceRows(datatype, value, firstRow, rows[at]!)
      }
      firstRow += rows[at]!
      return tensors
    })
  }
}

function shapesOf(calls: readonly InstanceCall[], input: number): Shape[] {
  return calls.map(({ inputs }) => inputs[input]!.shape)
}
