// Cuts the outputs of a padded batch back to each request's own lengths.
import type { ModelConfig } from '@consort/config'
import {
  bytesOf,
  elementCount,
  formatShape,
  privateCopy,
  type DataType,
  type EncodedTensor,
  type Shape,
} from '@consort/tensor'
import type { Values } from '../thread/instance.ts'
import type { OnnxValue } from './binding.ts'
import { runsOf } from './padding.ts'
import { fromOnnx, sliceElements } from './values.ts'

type Named = Readonly<Record<string, OnnxValue>>

/** Throws unless each output that was fetched is as long as the inputs that it is to be trimmed like. */
export function checkTrims({ inputs, outputs, padding }: ModelConfig, feeds: Named, fetched: Named): void {
  outputs.forEach(({ name }, index) => {
    const shape = fetched[name]?.dims
    for (const { axis, input, inputAxis } of shape ? padding!.trims[index]! : []) {
      const like = inputs[input]!.name
      const { dims } = feeds[like]!
      if (shape![axis] === dims[inputAxis]) continue
      throw new Error(
        `output '${name}' has the shape ${formatShape(shape!)}, but its 'trim' needs ${dims[inputAxis]} on ` +
          `axis ${axis}, like input '${like}' of the shape ${formatShape(dims)}`,
      )
    }
  })
}

/** The part of output number `index` that belongs to the request with these `inputs`. It has passed `checkTrims`. */
export function trim(
  config: ModelConfig,
  index: number,
  value: OnnxValue,
  firstRow: number,
  inputs: Values,
): EncodedTensor {
  const shape = [...value.dims]
  for (const { axis, input, inputAxis } of config.padding!.trims[index]!) {
    shape[0] = inputs[input]!.shape[0]!
    shape[axis] = inputs[input]!.shape[inputAxis]!
  }
  return cut(config.outputs[index]!.datatype, value, firstRow, shape)
}

function cut(datatype: DataType, value: OnnxValue, firstRow: number, shape: Shape): EncodedTensor {
  if (elementCount(shape) === 0) return sliceElements(datatype, value, 0, shape)
  const { starts, length } = runsOf(shape, value.dims, firstRow)
  if (starts.length === 1) return sliceElements(datatype, value, starts[0]!, shape)
  const { data } = value
  if (Array.isArray(data)) {
    return fromOnnx(datatype, { data: starts.flatMap((start) => data.slice(start, start + length)), dims: shape })
  }
  return { datatype, shape, bytes: privateCopy(starts.map((start) => bytesOf(data.subarray(start, start + length)))) }
}
