// A tensor's typed `contents` to its binary form.
import { elementCount, encodeStrings, formatShape, invalidArgument, type DataType, type Shape } from '@consort/tensor'
import { packElements } from '../elements.ts'
import type { Long } from './message.ts'

const FIELDS = {
  BOOL: 'bool_contents',
  INT8: 'int_contents',
  INT16: 'int_contents',
  INT32: 'int_contents',
  INT64: 'int64_contents',
  UINT8: 'uint_contents',
  UINT16: 'uint_contents',
  UINT32: 'uint_contents',
  UINT64: 'uint64_contents',
  FP16: undefined,
  BF16: undefined,
  FP32: 'fp32_contents',
  FP64: 'fp64_contents',
  BYTES: 'bytes_contents',
} as const satisfies Record<DataType, string | undefined>

type Field = NonNullable<(typeof FIELDS)[DataType]>
export type ContentsMessage = Readonly<Record<Field, readonly unknown[]>>

/** The fields that hold elements. */
export function filledFields(contents: ContentsMessage | null): Field[] {
  return contents ? (Object.keys(contents) as Field[]).filter((field) => contents[field].length > 0) : []
}

export function readContents(subject: string, datatype: DataType, shape: Shape, contents: ContentsMessage | null) {
  const field = FIELDS[datatype]
  if (!field)
    throw invalidArgument(`${subject} is ${datatype}, which cannot travel in contents; use raw_input_contents`)
  const stray = filledFields(contents).find((filled) => filled !== field)
  if (stray) throw invalidArgument(`${subject} is ${datatype}, whose elements go in ${field}, not in ${stray}`)
  const elements = contents?.[field] ?? []
  if (elements.length !== elementCount(shape)) {
    throw invalidArgument(
      `${field} of ${subject} has ${elements.length} elements, but its shape ${formatShape(shape)} holds ${elementCount(shape)}`,
    )
  }
  if (datatype === 'BYTES') return encodeStrings(elements as Uint8Array[])
  const isLong = datatype === 'INT64' || datatype === 'UINT64'
  return packElements(subject, datatype, isLong ? (elements as Long[]).map((long) => long.toBigInt()) : elements)
}
