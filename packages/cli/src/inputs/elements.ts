// Plain values to a tensor's data and back, with nothing lost in silence.
import { ARRAY_TYPES, formatShape, fromHalf, invalidArgument, isHalf, toHalf } from '@consort/tensor'
import type { DataType, NumericArray, NumericType, Shape, Tensor } from '@consort/tensor'

/** What a source gave. Without a data type, the elements are whatever was written. */
export interface Values {
  readonly datatype?: DataType
  readonly shape: Shape
  readonly data: ArrayLike<unknown>
}

export type Warn = (message: string) => void

export function isFloat(datatype: DataType): boolean {
  return datatype.includes('FP') || datatype === 'BF16'
}

/** Halves become the numbers that they stand for. */
export function elementsOf({ datatype, data }: Values): ArrayLike<unknown> {
  return isHalf(datatype) ? Float32Array.from(data as Uint16Array, (bits) => fromHalf(datatype, bits)) : data
}

/** The value with the fewest digits that the data type stores as it stores `value`. */
export function shortest(datatype: DataType, value: number): number {
  if (datatype === 'FP64' || !Number.isFinite(value) || Number.isSafeInteger(value)) return value
  for (let digits = 1; digits <= 9; digits++) {
    const short = Number(value.toPrecision(digits))
    if (nearest(datatype, short) === value) return short
  }
  return value
}

/** Nested arrays, which must be rectangular. */
export function fromNested(subject: string, nested: unknown): Values {
  const shape: number[] = []
  for (let first = nested; Array.isArray(first); first = first[0]) shape.push(first.length)
  const data: unknown[] = []
  const walk = (member: unknown, axis: number): void => {
    if ((Array.isArray(member) ? member.length : undefined) !== shape[axis]) {
      throw invalidArgument(`${subject} starts as ${formatShape(shape)}, but its arrays are not all of that shape`)
    }
    if (Array.isArray(member)) for (const inner of member) walk(inner, axis + 1)
    else data.push(member)
  }
  walk(nested, 0)
  return { shape, data }
}

/** Throws for an element that is out of range or of another kind, and warns if a float loses digits. */
export function convert(subject: string, values: Values, datatype: DataType, warn: Warn): Tensor {
  const shape = [...values.shape]
  if (values.datatype === datatype) return { datatype, shape, data: values.data } as Tensor
  const elements = elementsOf(values)
  const refuse = (index: number): never => {
    throw invalidArgument(`${subject} is ${datatype}, which cannot hold element ${index}: ${show(elements[index])}`)
  }
  if (datatype === 'BYTES') {
    const data = Array.from(elements, (text, index) => (typeof text === 'string' ? Buffer.from(text) : refuse(index)))
    return { datatype, shape, data }
  }
  const data = new ARRAY_TYPES[datatype](elements.length)
  const floats = isFloat(datatype)
  let isWarned = false
  for (let index = 0; index < elements.length; index++) {
    const given = elements[index]
    const element = typeof given === 'boolean' && datatype === 'BOOL' ? Number(given) : given
    if (typeof element !== 'number' && typeof element !== 'bigint') return refuse(index)
    if (!floats) {
      if (!storeInteger(datatype, data, index, element)) refuse(index)
      continue
    }
    const stored = nearest(datatype, Number(element))
    if (Number.isFinite(Number(element)) && !Number.isFinite(stored)) refuse(index)
    data[index] = isHalf(datatype) ? toHalf(datatype, stored) : stored
    // No float is exactly 0.1, but one that reads back as 0.1 has lost nothing that was written.
    if (isWarned || !differs(stored, element) || !differs(shortest(datatype, stored), element)) continue
    warn(`${subject} is rounded to ${datatype}: element ${index}, ${element}, becomes ${shortest(datatype, stored)}`)
    isWarned = true
  }
  return { datatype, shape, data } as Tensor
}

function differs(a: number | bigint, b: number | bigint): boolean {
  return a < b || a > b
}

function nearest(datatype: DataType, value: number): number {
  if (isHalf(datatype)) return fromHalf(datatype, toHalf(datatype, value))
  return datatype === 'FP32' ? Math.fround(value) : value
}

function storeInteger(datatype: NumericType, data: NumericArray, index: number, value: number | bigint): boolean {
  if (typeof value === 'number' && !Number.isSafeInteger(value)) return false
  data[index] = datatype.endsWith('64') ? BigInt(value) : Number(value)
  return !differs(data[index]!, value) && (datatype !== 'BOOL' || value <= 1)
}

function show(element: unknown): string {
  if (element instanceof Uint8Array) return show(Buffer.from(element.subarray(0, 40)).toString())
  if (typeof element === 'string') return JSON.stringify(element.slice(0, 40))
  return typeof element === 'object' && element !== null ? 'an object' : String(element)
}
