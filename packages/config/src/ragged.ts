// Ragged batches: what the config says of them, and the shapes that a model's file then has to have.
import type { Shape } from '@consort/tensor'
import { innerDims, type Side } from './checks/tensors.ts'
import type { ConfigMessage, TensorMessage } from './message.ts'
import type { BatchInput, Raggedness } from './model.ts'
import { declaredTensors, type Declared } from './sequence/declared.ts'

export interface Fed extends Declared {
  /** Set if it is not in rows: the shape of a whole batch's tensor, or empty if any will do. */
  readonly wholeShape?: Shape
}

/** `message` has passed its checks. */
export function toRaggedness({ input, output, batch_input, batch_output }: ConfigMessage): Raggedness | undefined {
  if (batch_input.length + batch_output.length === 0 && !input.some((each) => each.allow_ragged_batch)) return undefined
  const sourceOf = ([source]: readonly string[]) => input.findIndex(({ name }) => name === source)
  return {
    inputs: input.map((each) => each.allow_ragged_batch === true),
    batchInputs: batch_input.flatMap(({ kind, target_name, data_type, source_input }) =>
      target_name.map((name) => ({
        name,
        kind: kind.slice('BATCH_'.length) as BatchInput['kind'],
        datatype: data_type === 'TYPE_FP32' ? 'FP32' : 'INT32',
        source: sourceOf(source_input),
      })),
    ),
    scatteredBy: output.map(({ name }) => {
      const scatter = batch_output.find(({ target_name }) => target_name.includes(name))
      return scatter && sourceOf(scatter.source_input)
    }),
  }
}

/** All that passes into or out of a model's file: the declared tensors, and the batch inputs. */
export function fedTensors(message: ConfigMessage, side: Side): Fed[] {
  const declared = declaredTensors(message, side).map((each): Fed => {
    const { name } = each.tensor
    if (side === 'output') return scatterSource(message, name) === undefined ? each : { ...each, wholeShape: [] }
    return findInput(message, name)?.allow_ragged_batch ? { ...each, wholeShape: [-1] } : each
  })
  return side === 'input' ? [...declared, ...batchInputs(message)] : declared
}

export function batchInputs(message: ConfigMessage): Fed[] {
  return message.batch_input.flatMap(({ kind, target_name, data_type, source_input }, index) => {
    const source = findInput(message, source_input[0])
    const itemAxes = source ? innerDims(source).length - (message.max_batch_size > 0 ? 0 : 1) : -1
    return target_name.map((name) => ({
      tensor: { name, data_type, dims: [] },
      label: `batch input '${name}'`,
      pathOf: (field) => ['batch_input', index, field === 'data_type' ? field : 'target_name'],
      wholeShape: kind === 'BATCH_ITEM_SHAPE' ? [-1, itemAxes] : [-1],
    }))
  })
}

/** Of an output that has the shape `inFile`, if it is scattered by a ragged input: that one's, for each of its rows. */
export function scatteredDims(message: ConfigMessage, name: string, inFile: Shape): TensorMessage['dims'] | undefined {
  const source = findInput(message, scatterSource(message, name))
  return source?.allow_ragged_batch ? [...innerDims(source), ...inFile.slice(1)] : undefined
}

export function findInput({ input }: ConfigMessage, name: string | undefined) {
  return input.find((each) => each.name === name)
}

export function scatterSource({ batch_output }: ConfigMessage, name: string): string | undefined {
  return batch_output.find(({ target_name }) => target_name.includes(name))?.source_input[0]
}
