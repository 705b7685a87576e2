// A tensor's `data` array to its binary form.
import {
  elementBytes,
  elementCount,
  encodeStrings,
  formatShape,
  invalidArgument,
  type DataType,
  type Shape,
} from '@consort/tensor'
import { cannotHold, packElements } from '../elements.ts'
import { mistyped } from '../values.ts'

/** Is told the size of a tensor that is about to be allocated, and throws to refuse it. */
export type Reserve = (subject: string, byteLength: number) => void

const LENGTH_PREFIX_BYTES = 4

/**
 * Only the count of nested data has to fit the shape, and nothing is allocated for a shape that it does not fit.
 * A Buffer is from `parseBodyJson`, which has checked it and reserved its bytes.
 */
export function readData(subject: string, datatype: DataType, shape: Shape, data: unknown, reserve?: Reserve): Buffer {
  if (Buffer.isBuffer(data)) return data
  if (!Array.isArray(data)) throw mistyped(`data of ${subject}`, 'an array', data)
  const elements = data.some(Array.isArray) ? flatten(data, []) : data
  if (elements.length !== elementCount(shape)) {
    throw invalidArgument(
      `data of ${subject} has ${elements.length} elements, but its shape ${formatShape(shape)} holds ${elementCount(shape)}`,
    )
  }
  if (datatype === 'BYTES') return readStrings(subject, elements, reserve)
  reserve?.(subject, elements.length * elementBytes(datatype))
  return packElements(subject, datatype, elements)
}

/** Several times faster than `flat`. The parser has bounded the depth. */
function flatten(nested: readonly unknown[], flat: unknown[]): unknown[] {
  for (const member of nested) {
    if (Array.isArray(member)) flatten(member, flat)
    else flat.push(member)
  }
  return flat
}

function readStrings(subject: string, elements: readonly unknown[], reserve: Reserve | undefined): Buffer {
  let byteLength = 0
  elements.forEach((element, index) => {
    if (typeof element !== 'string' || !element.isWellFormed()) throw cannotHold(subject, 'BYTES', elements, index)
    byteLength += LENGTH_PREFIX_BYTES + Buffer.byteLength(element)
  })
  reserve?.(subject, byteLength)
  return encodeStrings(elements as string[])
}
