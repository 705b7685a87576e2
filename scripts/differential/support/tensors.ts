// Tensors as plain arrays, and their binary form, written without Consort's codecs.
const ARRAYS = {
  BOOL: Uint8Array,
  UINT8: Uint8Array,
  UINT16: Uint16Array,
  UINT32: Uint32Array,
  UINT64: BigUint64Array,
  INT8: Int8Array,
  INT16: Int16Array,
  INT32: Int32Array,
  INT64: BigInt64Array,
  /** Given as its bits. */
  FP16: Uint16Array,
  FP32: Float32Array,
  FP64: Float64Array,
}

export const DATATYPES = [...Object.keys(ARRAYS), 'BYTES']

export const tensor = (datatype, shape, data) => ({ datatype, shape, data })
export const vector = (datatype, ...data) => tensor(datatype, [data.length], data)
/** What most of the models take. */
export const rows = (count = 1, first = 1) =>
  tensor(
    'FP32',
    [count, 4],
    Array.from({ length: 4 * count }, (_, at) => first + at),
  )

/** `bytes` stands in for the data of a tensor that is meant to be wrong. */
export function bytesOf({ datatype, data, bytes }) {
  if (bytes) return bytes
  if (datatype !== 'BYTES') return Buffer.from(ARRAYS[datatype].from(data).buffer)
  const elements = data.map((element) => Buffer.from(element))
  return Buffer.concat(elements.flatMap((each) => [Buffer.from(Uint32Array.of(each.length).buffer), each]))
}

/** Loses nothing, and reads well in a failure. */
export const show = (datatype, bytes) => bytes.toString(datatype === 'BYTES' ? 'latin1' : 'hex')
