import { isDeepStrictEqual } from 'node:util'
import type { TensorSpec } from '@consort/config'
import type { Started } from '../../thread/step.ts'
import { openSession, OnnxInstance, type Origin } from '../instance.ts'
import { decodeModel, encodeModel } from './format.ts'
import { join, nameIn, type Part } from './join.ts'
import { isStandard, obstacleIn } from './rules.ts'

export interface Step extends Started {
  /** For each of its inputs, the index of the previous step's output that feeds it. Empty for the first step. */
  readonly sources: readonly number[]
}

/** One model with the first step's inputs and the last step's outputs. It throws the reason if there can be none. */
export async function buildMerged(steps: readonly Step[]): Promise<Started> {
  const origins = steps.map(originOf)
  const { options } = origins[0]!
  if (!origins.every((origin) => isDeepStrictEqual(origin.options, options))) {
    throw new Error('their session options differ')
  }
  const parts = steps.map((step, at) => partOf(step, origins[at]!, steps[at - 1]))
  if (new Set(parts.map(({ model }) => model.operatorSets.find(isStandard)?.version)).size > 1) {
    throw new Error('their operator sets differ')
  }

  const last = steps.length - 1
  const config = {
    ...steps[last]!.config,
    inputs: steps[0]!.config.inputs.map((spec) => ({ ...spec, name: nameIn(0, spec.name) })),
    outputs: steps[last]!.config.outputs.map((spec) => ({ ...spec, name: nameIn(last, spec.name) })),
  }
  const instance = await openSession(encodeModel(join(parts)), options)
  instance.start(config)
  return { instance, config }
}

function originOf({ instance, config }: Step): Origin {
  if (instance instanceof OnnxInstance && instance.origin) return instance.origin
  const reason = instance instanceof OnnxInstance ? 'is too large, or merging is off' : 'is a built-in step'
  throw new Error(`model '${config.name}' ${reason}`)
}

function partOf({ config, sources }: Step, { bytes }: Origin, previous: Step | undefined): Part {
  if (config.ragged) throw new Error(`model '${config.name}' takes ragged batches`)
  const model = decodeModel(bytes)
  const fed = config.inputs.map(({ name }) => name)
  const obstacle = obstacleIn(model, fed)
  if (obstacle) throw new Error(`model '${config.name}' ${obstacle}`)

  const edges = sources.map((source, index): [string, string] => {
    const [output, input] = [previous!.config.outputs[source]!, config.inputs[index]!]
    const change = changeOnEdge(previous!, output, input)
    if (change) throw new Error(`input '${input.name}' of model '${config.name}' ${change}`)
    return [input.name, output.name]
  })
  return { model, sources: new Map(edges) }
}

/** What happens to a tensor between two sessions, and would not happen inside one. */
function changeOnEdge({ instance }: Step, output: TensorSpec, input: TensorSpec): string | undefined {
  if (output.reshape || input.reshape) return 'is reshaped'
  // Text is checked on its way in, and ONNX Runtime computes FP16 as FP32, rounding only where it must.
  if (input.datatype === 'BYTES' || input.datatype === 'FP16') return `is ${input.datatype}`
  // A scalar leaves a model with the shape [1].
  const { shape } = instance.file!.outputs.find(({ name }) => name === output.name)!
  return shape?.length ? undefined : 'may be a scalar'
}
