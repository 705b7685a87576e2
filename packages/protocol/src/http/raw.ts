// A raw request has no JSON: its body is the bytes of the model's only input.
import {
  elementBytes,
  elementCount,
  formatShape,
  invalidArgument,
  totalLength,
  type DataType,
  type Shape,
} from '@consort/tensor'
import type { RequestInput } from '../infer.ts'

/** The part of a model's config that a raw body, or a generate request, leaves unsaid. */
export interface RawTarget {
  readonly maxBatchSize: number
  readonly inputs: readonly { readonly name: string; readonly datatype: DataType; readonly dims: Shape }[]
}

const RAW = 'a raw request (a body with no JSON)'

export function readRawInput(chunks: readonly Uint8Array[], { maxBatchSize, inputs }: RawTarget): RequestInput {
  if (inputs.length !== 1) throw invalidArgument(`${RAW} needs a model with 1 input, but this one has ${inputs.length}`)
  const { name, datatype, dims } = inputs[0]!
  const byteLength = totalLength(chunks)
  const batch = maxBatchSize > 0 ? [1] : []
  const subject = `input '${name}', ${datatype} ${formatShape(dims)}`
  const fixed = dims.filter((size) => size !== -1)

  if (datatype === 'BYTES') {
    if (elementCount(fixed) !== 1) throw invalidArgument(`${RAW} is one string, which does not fill ${subject}`)
    const prefix = Buffer.allocUnsafe(4)
    prefix.writeUInt32LE(byteLength)
    return { name, datatype, shape: [...batch, ...dims.map(() => 1)], parts: [prefix, ...chunks] }
  }

  const variableAxes = dims.length - fixed.length
  if (variableAxes > 1)
    throw invalidArgument(`${RAW} can settle one variable size, not the ${variableAxes} of ${subject}`)
  const variable = byteLength / (elementCount(fixed) * elementBytes(datatype))
  if (variableAxes === 1 ? !Number.isInteger(variable) : variable !== 1) {
    throw invalidArgument(`${RAW} has ${byteLength} bytes, which do not fit ${subject}`)
  }
  return { name, datatype, shape: [...batch, ...dims.map((size) => (size === -1 ? variable : size))], parts: chunks }
}
