// Tensors to and from ONNX Runtime's values, with a batch's requests joined and parted along the first axis.
import { isUtf8 } from 'node:buffer'
import {
  bytesOf,
  copyParts,
  decodeStrings,
  elementCount,
  encodeStrings,
  invalidArgument,
  totalLength,
  viewAs,
  type DataType,
  type EncodedTensor,
  type Shape,
} from '@consort/tensor'
import { ONNX_TYPES, type OnnxValue } from './binding.ts'
import { padBytes, paddedShape, padTexts } from './padding.ts'

const LARGEST_KEPT_BYTES = 64 * 2 ** 20

/** Makes feeds. Where they cannot be read in place it copies, into buffers that the thread's next run reuses. */
export class Feeder {
  readonly #readsSharedMemory: boolean
  readonly #buffers: Buffer[] = []

  constructor(readsSharedMemory: boolean) {
    this.#readsSharedMemory = readsSharedMemory
  }

  /** `tensors` holds input number `index` of each request. Ragged ones are joined into one axis. */
  join(name: string, index: number, tensors: readonly EncodedTensor[], isRagged: boolean): OnnxValue {
    const { datatype, shape } = tensors[0]!
    const parts = tensors.map(({ bytes }) => bytes)
    const data =
      datatype === 'BYTES'
        ? tensors.flatMap((tensor) => toTexts(name, tensor))
        : viewAs(datatype, this.#contiguous(index, parts))
    const dims = isRagged ? [data.length] : tensors.length === 1 ? shape : shape.with(0, totalRows(tensors))
    return { type: ONNX_TYPES[datatype].name, data, dims, location: 'cpu' }
  }

  /** The same for an input whose requests are padded with `element` to the longest of them. */
  pad(name: string, index: number, tensors: readonly EncodedTensor[], element: Uint8Array): OnnxValue {
    const { datatype } = tensors[0]!
    const shapes = tensors.map(({ shape }) => shape)
    const dims = paddedShape(shapes)
    const value = { type: ONNX_TYPES[datatype].name, dims, location: 'cpu' } as const
    if (datatype === 'BYTES') {
      const texts = tensors.map((tensor) => toTexts(name, tensor))
      return { ...value, data: padTexts(texts, shapes, dims, Buffer.from(element).toString()) }
    }
    const buffer = this.#buffer(index, elementCount(dims) * element.length)
    padBytes(buffer, tensors, dims, element)
    return { ...value, data: viewAs(datatype, buffer) }
  }

  #contiguous(index: number, parts: readonly Uint8Array[]): Uint8Array {
    const first = parts[0]!
    if (parts.length === 1 && (this.#readsSharedMemory || first.buffer instanceof ArrayBuffer)) return first
    const buffer = this.#buffer(index, totalLength(parts))
    copyParts(buffer, parts)
    return buffer
  }

  #buffer(index: number, byteLength: number): Buffer {
    let buffer = this.#buffers[index]
    if (!buffer || buffer.length < byteLength) {
      buffer = Buffer.allocUnsafeSlow(byteLength)
      if (byteLength <= LARGEST_KEPT_BYTES) this.#buffers[index] = buffer
    }
    return buffer.subarray(0, byteLength)
  }
}

function totalRows(tensors: readonly EncodedTensor[]): number {
  return tensors.reduce((rows, { shape }) => rows + shape[0]!, 0)
}

function toTexts(input: string, { shape, bytes }: EncodedTensor): string[] {
  const texts = decodeStrings(bytes).map((element, at) => toText(input, element, at))
  if (texts.length === elementCount(shape)) return texts
  // A Python step's are counted nowhere before, and one too many would move into the next request's row.
  throw invalidArgument(`input '${input}' has ${texts.length} strings, but its shape holds ${elementCount(shape)}`)
}

/** The binding passes strings as JavaScript text and cuts them at a NUL, so other bytes would change silently. */
function toText(input: string, element: Buffer, at: number): string {
  if (isUtf8(element) && !element.includes(0)) return element.toString()
  throw invalidArgument(`element ${at} of input '${input}' must be UTF-8 text with no NUL byte for ONNX Runtime`)
}

export function fromOnnx(datatype: DataType, { data, dims }: Pick<OnnxValue, 'data' | 'dims'>): EncodedTensor {
  return { datatype, shape: dims, bytes: Array.isArray(data) ? encodeStrings(data) : bytesOf(data) }
}

export function sliceRows(datatype: DataType, value: OnnxValue, firstRow: number, rows: number): EncodedTensor {
  return sliceElements(datatype, value, firstRow * elementCount(value.dims.slice(1)), value.dims.with(0, rows))
}

export function sliceElements(datatype: DataType, { data }: OnnxValue, start: number, dims: Shape): EncodedTensor {
  const end = start + elementCount(dims)
  return fromOnnx(datatype, { data: Array.isArray(data) ? data.slice(start, end) : data.subarray(start, end), dims })
}
