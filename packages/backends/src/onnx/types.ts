// ONNX's types, as the inference protocol's.
import type { FileSignature, FileTensor } from '@consort/config'
import { DATA_TYPES, type DataType } from '@consort/tensor'

// prettier-ignore
export const ELEMENT_TYPES: Readonly<Record<DataType, number>> = {
  FP32: 1, UINT8: 2, INT8: 3, UINT16: 4, INT16: 5, INT32: 6, INT64: 7, BYTES: 8, BOOL: 9, FP16: 10, FP64: 11, UINT32: 12,
  UINT64: 13, BF16: 16,
}

/** An input or output as ONNX has it. */
export interface ValueInfo extends Omit<FileTensor, 'datatype'> {
  /** Undefined for a sequence or a map. */
  readonly elementType: number | undefined
}

/** Throws if the model needs an input that the protocol cannot carry. */
export function toSignature(inputs: readonly ValueInfo[], outputs: readonly ValueInfo[]): FileSignature {
  const typeOf = ({ elementType }: ValueInfo) => DATA_TYPES.find((datatype) => ELEMENT_TYPES[datatype] === elementType)
  const tensors = (values: readonly ValueInfo[]): FileTensor[] =>
    values
      .filter(typeOf)
      .map((value) => ({ name: value.name, datatype: typeOf(value)!, shape: value.shape, presence: value.presence }))
  const problemOf = ({ elementType }: ValueInfo): string =>
    `${elementType === undefined ? 'is a sequence or map' : `has ONNX element type ${elementType}`}, which the inference protocol cannot carry`

  const needed = inputs.find((input) => !typeOf(input) && !input.presence)
  if (needed) throw new Error(`input '${needed.name}' ${problemOf(needed)}`)
  const unservable = outputs
    .filter((output) => !typeOf(output))
    .map((output) => {
      const hint = output.elementType === undefined ? '; export a scikit-learn classifier with `zipmap=False`' : ''
      return { name: output.name, problem: problemOf(output) + hint }
    })
  return { inputs: tensors(inputs), outputs: tensors(outputs), unservable }
}
