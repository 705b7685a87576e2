import { isDeepStrictEqual } from 'node:util'
import type { FileSignature, ModelConfig, TensorSpec } from '@consort/config'
import type { Started } from '../../thread/step.ts'
import { openSession, OnnxInstance, type Origin } from '../instance.ts'
import type { SessionOptions } from '../options.ts'
import { decodeModel, encodeModel, type Model } from './format.ts'
import { join, nameIn } from './join.ts'
import { obstacleIn } from './rules.ts'

export interface Step extends Started {
  /** For each of its inputs, the index of the previous step's output that feeds it. Empty for the first step. */
  readonly sources: readonly number[]
}

interface Described extends Pick<Step, 'config' | 'sources'> {
  readonly file: FileSignature
}

/** One session for small steps that are loaded on this worker. It throws the reason if there can be none. */
export async function buildMerged(steps: readonly Step[]): Promise<Started> {
  const origins = steps.map(originOf)
  const options = commonOptions(origins.map(({ options }) => options))
  const models = steps.map(({ config }, at) => {
    const model = decodeModel(origins[at]!.bytes)
    const fed = config.inputs.map(({ name }) => name)
    const obstacle = obstacleIn(model, fed)
    if (obstacle) throw new Error(`model '${config.name}' ${obstacle}`)
    return model
  })
  const described = steps.map((step) => ({ ...step, file: step.instance.file! }))
  const { model, config } = joinSteps(described, models, false)
  const instance = await openSession(encodeModel(model), options)
  instance.start(config)
  return { instance, config }
}

export function commonOptions([first, ...others]: readonly SessionOptions[]): SessionOptions {
  if (others.every((options) => isDeepStrictEqual(options, first))) return first!
  throw new Error('their session options differ')
}

/** One model with the first step's inputs and the last step's outputs. It throws the reason if there can be none. */
export function joinSteps(
  steps: readonly Described[],
  models: readonly Model[],
  tellsShapes: boolean,
): { model: Model; config: ModelConfig } {
  const parts = steps.map((step, at) => ({ model: models[at]!, sources: edgesOf(step, steps[at - 1]) }))
  const last = steps.length - 1
  const config = {
    ...steps[last]!.config,
    inputs: steps[0]!.config.inputs.map((spec) => ({ ...spec, name: nameIn(0, spec.name) })),
    outputs: steps[last]!.config.outputs.map((spec) => ({ ...spec, name: nameIn(last, spec.name) })),
  }
  return { model: join(parts, tellsShapes), config }
}

function originOf({ instance, config }: Step): Origin {
  if (instance instanceof OnnxInstance && instance.origin) return instance.origin
  const reason = instance instanceof OnnxInstance ? 'is too large, or merging is off' : 'is a built-in step'
  throw new Error(`model '${config.name}' ${reason}`)
}

function edgesOf({ config, sources }: Described, previous: Described | undefined): Map<string, string> {
  if (config.ragged) throw new Error(`model '${config.name}' takes ragged batches`)
  const edges = sources.map((source, index): [string, string] => {
    const [output, input] = [previous!.config.outputs[source]!, config.inputs[index]!]
    const change = changeOnEdge(previous!.file, output, input)
    if (change) throw new Error(`input '${input.name}' of model '${config.name}' ${change}`)
    return [input.name, output.name]
  })
  return new Map(edges)
}

/** What happens to a tensor between two sessions, and would not happen inside one. */
function changeOnEdge(writer: FileSignature, output: TensorSpec, input: TensorSpec): string | undefined {
  if (output.reshape || input.reshape) return 'is reshaped'
  // Text is checked on its way in, and ONNX Runtime computes FP16 as FP32, rounding only where it must.
  if (input.datatype === 'BYTES' || input.datatype === 'FP16') return `is ${input.datatype}`
  // A scalar leaves a model with the shape [1].
  const { shape } = writer.outputs.find(({ name }) => name === output.name)!
  return shape?.length ? undefined : 'may be a scalar'
}
