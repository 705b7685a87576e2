// Tensors to and from ONNX Runtime's values.
import { byteLengthOf, decodeStrings, elementCount, encodeStrings } from '@consort/tensor'
import type { DataType, EncodedTensor, Shape } from '@consort/tensor'
import { GpuBytes, libcFunction, type Bytes, type Value } from '@consort/workers/host'
import type { Api, Pointer } from './api.ts'
import { ELEMENT_TYPES } from './types.ts'

const DEVICE_ALLOCATOR = 0

const copyMemory = libcFunction('void memcpy(void *, void *, size_t)')

/** One for each thread. */
export class OnnxValues {
  readonly cpuMemoryInfo: Pointer
  readonly #api: Api
  readonly #allocator: Pointer
  readonly #type = new Int32Array(1)
  readonly #pointer = new BigUint64Array(1)
  #sizes = new BigInt64Array(8)

  constructor(api: Api) {
    this.#api = api
    this.cpuMemoryInfo = api.createCpuMemoryInfo(DEVICE_ALLOCATOR, 0)
    this.#allocator = api.defaultAllocator()
  }

  /** The caller is to release it. Unless it holds strings, it is the tensor's own memory. */
  wrap(datatype: DataType, shape: Shape, bytes: Uint8Array): Pointer {
    const api = this.#api
    const sizes = this.#sizesOf(shape)
    if (datatype !== 'BYTES') {
      return api.wrapTensor(this.cpuMemoryInfo, bytes, bytes.length, sizes, shape.length, ELEMENT_TYPES[datatype])
    }
    const texts = decodeStrings(bytes)
    const value = api.createTensor(this.#allocator, sizes, shape.length, ELEMENT_TYPES.BYTES)
    texts.forEach(
      (text, at) => text.length > 0 && copyMemory(api.resizeString(value, at, text.length), text, text.length),
    )
    return value
  }

  /** The same for numbers on the GPU that `memoryInfo` describes. */
  wrapOnGpu(datatype: DataType, shape: Shape, { address, length }: GpuBytes, memoryInfo: Pointer): Pointer {
    const sizes = this.#sizesOf(shape)
    return this.#api.wrapTensor(memoryInfo, BigInt(address), length, sizes, shape.length, ELEMENT_TYPES[datatype])
  }

  /** A copy. Unless it holds strings, it is in memory from `allocate`. */
  read(value: Pointer, datatype: DataType, allocate: (byteLength: number) => Uint8Array): EncodedTensor {
    const shape = this.#shapeOf(value, datatype)
    if (datatype === 'BYTES') return { datatype, shape, bytes: this.#readStrings(value, elementCount(shape)) }
    const bytes = allocate(byteLengthOf(datatype, shape))
    if (bytes.length > 0) copyMemory(bytes, this.#api.dataOf(value), bytes.length)
    return { datatype, shape, bytes }
  }

  /** For an output that was bound to a GPU. Unless it holds strings or nothing, it is the value's own memory. */
  viewOnGpu(value: Pointer, datatype: DataType): Value<Bytes> {
    const shape = this.#shapeOf(value, datatype)
    if (datatype === 'BYTES' || elementCount(shape) === 0) return this.read(value, datatype, () => new Uint8Array())
    return { datatype, shape, bytes: new GpuBytes(Number(this.#api.dataOf(value)), byteLengthOf(datatype, shape)) }
  }

  /** After a run, in the order in which they were bound. The caller is to release each. */
  outputsOf(binding: Pointer): Pointer[] {
    const values = new BigUint64Array(Number(this.#api.boundOutputs(binding, this.#allocator, this.#pointer)))
    copyMemory(values, this.#pointer[0], values.byteLength)
    this.#api.free(this.#allocator, this.#pointer[0])
    return [...values]
  }

  #shapeOf(value: Pointer, datatype: DataType): Shape {
    const rank = Number(this.#api.shapeOf(value, this.#type, this.#pointer))
    if (this.#type[0] !== ELEMENT_TYPES[datatype])
      throw new Error(`an output that is declared ${datatype} is of another type`)
    const sizes = this.#sizesFor(rank)
    if (rank > 0) copyMemory(sizes, this.#pointer[0], 8 * rank)
    const shape: number[] = []
    for (let axis = 0; axis < rank; axis++) shape.push(Number(sizes[axis]))
    return shape
  }

  #readStrings(value: Pointer, count: number): Uint8Array {
    const content = Buffer.allocUnsafeSlow(Number(this.#api.stringBytes(value)))
    const starts = new BigUint64Array(count)
    if (content.length > 0) this.#api.readStrings(value, content, content.length, starts, count)
    return encodeStrings(
      Array.from(starts, (start, at) => content.subarray(Number(start), Number(starts[at + 1] ?? content.length))),
    )
  }

  #sizesOf(shape: Shape): BigInt64Array {
    const sizes = this.#sizesFor(shape.length)
    for (let axis = 0; axis < shape.length; axis++) sizes[axis] = BigInt(shape[axis]!)
    return sizes
  }

  #sizesFor(rank: number): BigInt64Array {
    return rank <= this.#sizes.length ? this.#sizes : (this.#sizes = new BigInt64Array(rank))
  }
}
