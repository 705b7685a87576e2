// The worker's side of a chain that an ensemble asks to merge: one session, which to the pool is one more model.
import type { ModelConfig } from '@consort/config'
import { checkInputs, isFailure, rowsOf, toOuterForm } from '@consort/scheduler'
import { fitsDims, toFailure, viewAs, type EncodedTensor, type Failure } from '@consort/tensor'
import { Stopwatch, type Instance, type InstanceCall, type Results, type Values } from '../../thread/instance.ts'
import { runStep, type Started } from '../../thread/step.ts'
import { openSession, type OnnxInstance } from '../instance.ts'
import type { SessionOptions } from '../options.ts'
import { commonOptions, joinSteps } from './build.ts'
import { sameBits } from './chain.ts'
import { checkUnchanged, DATA_FOLDER, free, withModels, type FileStep } from './files.ts'
import { encodeModel } from './format.ts'
import { shapeNameOf } from './join.ts'
import { BAD_SAMPLE } from './rules.ts'

export interface ChainSource {
  readonly steps: readonly FileStep[]
  /** A request's inputs, on which both ways have to agree. Without one, the graphs are only checked. */
  readonly sample: Values | undefined
}

/** Throws the reason if the steps cannot be merged. */
export async function openChain({ steps, sample }: ChainSource): Promise<Instance> {
  const options = optionsFor(steps)
  const joined = () =>
    withModels(steps, (models, totalBytes) => {
      const { model, config } = joinSteps(steps, models, true)
      return { config, bytes: sample && encodeModel(model, 2 * totalBytes) }
    })
  if (!sample) {
    joined()
    // It is closed again without being started.
    return { file: undefined, start() {}, run: () => [], close() {} }
  }

  const expected = await runApart(steps, sample)
  const { config, bytes } = joined()
  const opening = openSession(bytes!, options)
  const instance = new ChainInstance(await opening.finally(() => free(bytes!)), steps, config)
  const { outputs } = steps.at(-1)!
  const result = runOnce({ instance, config }, sample, outputs)
  if (!isFailure(result) && outputs.every((index) => sameBits(result[index]!, expected[index]!))) return instance
  instance.close()
  throw new Error(isFailure(result) ? result.message : 'one session gave other results')
}

/** The steps may differ only in their threads, and the session gets the most that any has. 0 is all cores. */
function optionsFor(steps: readonly FileStep[]): SessionOptions {
  const threads = steps.map(({ options }) => options.intraOpNumThreads!)
  const intraOpNumThreads = threads.includes(0) ? 0 : Math.max(...threads)
  const options = commonOptions(steps.map(({ options }) => ({ ...options, intraOpNumThreads })))
  const session = { ...(options.extra?.session as object), model_external_initializers_file_folder_path: DATA_FOLDER }
  return { ...options, extra: { session } }
}

/** Each step gets a session that is gone before the next is made, so no weights are held a third time. */
async function runApart(steps: readonly FileStep[], sample: Values): Promise<Values> {
  let values = sample
  for (const step of steps) {
    const { config, path, options, sources, outputs } = step
    checkUnchanged(step, path)
    const inputs = values === sample ? sample : sources.map((source) => values[source])
    const instance = await openSession(path, options)
    instance.start(config)
    const result = checkInputs(config, inputs) ?? runOnce({ instance, config }, inputs, outputs)
    instance.close()
    if (isFailure(result)) throw new Error(`${BAD_SAMPLE}: ${result.message}`)
    values = result
  }
  return values
}

function runOnce(model: Started, inputs: Values, outputs: readonly number[]): Values | Failure {
  // An ONNX session answers at once, never with a promise.
  return (runStep(model, [{ inputs, outputs, options: undefined }], new Stopwatch()) as Results)[0]!
}

/** Its session also gives the shape of each tensor between two steps, which gets the checks that it would get outside. */
class ChainInstance implements Instance {
  readonly file = undefined
  readonly #session: OnnxInstance
  readonly #steps: readonly FileStep[]
  /** Indices of the session's outputs. They come after the last step's, in the order of the steps and their inputs. */
  readonly #shapeOutputs: readonly number[]

  constructor(session: OnnxInstance, steps: readonly FileStep[], config: ModelConfig) {
    const names = steps.flatMap(({ config, sources }, at) =>
      sources.map((_, input) => shapeNameOf(at, config.inputs[input]!.name)),
    )
    const shape = { datatype: 'INT64', dims: [-1], reshape: undefined, labelFilename: undefined } as const
    session.start({ ...config, outputs: [...config.outputs, ...names.map((name) => ({ ...shape, name }))] })
    this.#session = session
    this.#steps = steps
    this.#shapeOutputs = names.map((_, at) => config.outputs.length + at)
  }

  start(): void {}

  run([call]: readonly InstanceCall[], stopwatch: Stopwatch): Results {
    const outputs = [...call!.outputs, ...this.#shapeOutputs]
    const result = this.#session.run([{ ...call!, outputs }], stopwatch)[0]!
    if (isFailure(result)) return [result]
    const first = this.#shapeOutputs[0]!
    try {
      this.#checkSeams(rowsOf(this.#steps[0]!.config, call!.inputs), result.slice(first) as EncodedTensor[])
      return [result.slice(0, first)]
    } catch (error) {
      return [toFailure(error)]
    }
  }

  close(): void {
    this.#session.close()
  }

  #checkSeams(rows: number, shapes: EncodedTensor[]): void {
    this.#steps.slice(1).forEach(({ config, file, sources }, at) => {
      const writer = this.#steps[at]!.config
      const inputs = sources.map((source) => {
        const output = writer.outputs[source]!
        const shape = Array.from(viewAs('INT64', shapes.shift()!.bytes) as BigInt64Array, Number)
        toOuterForm(writer, output, { shape })
        return { datatype: output.datatype, shape }
      })
      const fitsFile = inputs.every(({ shape }, input) => {
        const declared = file.inputs.find(({ name }) => name === config.inputs[input]!.name)?.shape
        return !declared?.length || fitsDims(shape, declared)
      })
      if (!fitsFile || checkInputs(config, inputs) || rowsOf(config, inputs) !== rows) {
        throw new Error(`the outputs of model '${writer.name}' cannot go to model '${config.name}' as they are`)
      }
    })
  }
}
