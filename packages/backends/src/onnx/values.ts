// Tensors to and from ONNX Runtime's values.
import { decodeStrings, elementBytes, elementCount, encodeStrings } from '@consort/tensor'
import type { DataType, EncodedTensor, Shape } from '@consort/tensor'
import { libcFunction } from '@consort/workers/host'
import type { Api, Pointer } from './api.ts'
import { ELEMENT_TYPES } from './types.ts'

const DEVICE_ALLOCATOR = 0

const copyMemory = libcFunction('void memcpy(void *, void *, size_t)')

/** One for each thread. */
export class OnnxValues {
  readonly #api: Api
  readonly #memoryInfo: Pointer
  readonly #allocator: Pointer
  readonly #type = new Int32Array(1)
  readonly #pointer = new BigUint64Array(1)
  #sizes = new BigInt64Array(8)

  constructor(api: Api) {
    this.#api = api
    this.#memoryInfo = api.createCpuMemoryInfo(DEVICE_ALLOCATOR, 0)
    this.#allocator = api.defaultAllocator()
  }

  /** The caller is to release it. Unless it holds strings, it is the tensor's own memory. */
  wrap(datatype: DataType, shape: Shape, bytes: Uint8Array): Pointer {
    const api = this.#api
    const sizes = this.#sizesFor(shape.length)
    for (let axis = 0; axis < shape.length; axis++) sizes[axis] = BigInt(shape[axis]!)
    if (datatype !== 'BYTES') {
      return api.wrapTensor(this.#memoryInfo, bytes, bytes.length, sizes, shape.length, ELEMENT_TYPES[datatype])
    }
    const texts = decodeStrings(bytes)
    const value = api.createTensor(this.#allocator, sizes, shape.length, ELEMENT_TYPES.BYTES)
    texts.forEach(
      (text, at) => text.length > 0 && copyMemory(api.resizeString(value, at, text.length), text, text.length),
    )
    return value
  }

  /** A copy. Unless it holds strings, it is in memory from `allocate`. */
  read(value: Pointer, datatype: DataType, allocate: (byteLength: number) => Uint8Array): EncodedTensor {
    const api = this.#api
    const rank = Number(api.shapeOf(value, this.#type, this.#pointer))
    if (this.#type[0] !== ELEMENT_TYPES[datatype])
      throw new Error(`an output that is declared ${datatype} is of another type`)
    const sizes = this.#sizesFor(rank)
    if (rank > 0) copyMemory(sizes, this.#pointer[0], 8 * rank)
    const shape: number[] = []
    for (let axis = 0; axis < rank; axis++) shape.push(Number(sizes[axis]))
    if (datatype === 'BYTES') return { datatype, shape, bytes: this.#readStrings(value, elementCount(shape)) }
    const bytes = allocate(elementCount(shape) * elementBytes(datatype))
    if (bytes.length > 0) copyMemory(bytes, api.dataOf(value), bytes.length)
    return { datatype, shape, bytes }
  }

  #readStrings(value: Pointer, count: number): Uint8Array {
    const content = Buffer.allocUnsafeSlow(Number(this.#api.stringBytes(value)))
    const starts = new BigUint64Array(count)
    if (content.length > 0) this.#api.readStrings(value, content, content.length, starts, count)
    return encodeStrings(
      Array.from(starts, (start, at) => content.subarray(Number(start), Number(starts[at + 1] ?? content.length))),
    )
  }

  #sizesFor(rank: number): BigInt64Array {
    return rank <= this.#sizes.length ? this.#sizes : (this.#sizes = new BigInt64Array(rank))
  }
}
