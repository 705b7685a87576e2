// What a model needs to make sense of a batch whose requests differ in shape.
import type { BatchInput, ModelConfig } from '@consort/config'
import { elementCount, formatShape, type EncodedTensor, type Shape } from '@consort/tensor'
import { ONNX_TYPES, type OnnxValue } from './binding.ts'
import { sliceElements } from './values.ts'

/** `shapes` are those of its source input, one for each request. */
export function batchInput({ kind, datatype }: BatchInput, shapes: readonly Shape[]): OnnxValue {
  const Elements = datatype === 'FP32' ? Float32Array : Int32Array
  const tensor = (data: Float32Array | Int32Array, dims: Shape = [data.length]): OnnxValue => {
    return { type: ONNX_TYPES[datatype].name, data, dims, location: 'cpu' }
  }
  const counts = shapes.map(elementCount)
  switch (kind) {
    case 'ELEMENT_COUNT':
      return tensor(Elements.from(counts))
    case 'ACCUMULATED_ELEMENT_COUNT':
      return tensor(Elements.from(runningSums(counts)))
    case 'ACCUMULATED_ELEMENT_COUNT_WITH_ZERO':
      return tensor(Elements.from(runningSums([0, ...counts])))
    case 'MAX_ELEMENT_COUNT_AS_SHAPE':
      return tensor(new Elements(counts.reduce((most, count) => Math.max(most, count))))
    case 'ITEM_SHAPE':
    case 'ITEM_SHAPE_FLATTEN': {
      const items = shapes.flatMap(([rows, ...item]) => new Array<Shape>(rows!).fill(item))
      const dims = kind === 'ITEM_SHAPE' ? [items.length, shapes[0]!.length - 1] : undefined
      return tensor(Elements.from(items.flat()), dims)
    }
  }
}

function runningSums(counts: readonly number[]): number[] {
  let sum = 0
  return counts.map((count) => (sum += count))
}

/** Cuts output number `index` into one tensor for each request, whose variable sizes are those of its `sources`. */
export function scatter(
  config: ModelConfig,
  index: number,
  value: OnnxValue,
  sources: readonly Shape[],
): EncodedTensor[] {
  const { name, datatype, dims, reshape = dims } = config.outputs[index]!
  const pattern = config.maxBatchSize > 0 ? [-1, ...reshape] : reshape
  const shapes = sources.map((source) => pattern.map((size, axis) => (size === -1 ? source[axis]! : size)))
  const ends = runningSums(shapes.map(elementCount))
  if (ends.at(-1) !== value.data.length) {
    const wanted = shapes.map(formatShape).join(' and ')
    throw new Error(`output '${name}' has ${value.data.length} elements, but its batch_output makes it ${wanted}`)
  }
  return shapes.map((shape, at) => sliceElements(datatype, value, ends[at - 1] ?? 0, shape))
}
