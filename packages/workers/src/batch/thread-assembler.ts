import { copyParts, elementBytes, elementCount, stringOffsets, totalLength } from '@consort/tensor'
import type { DataType, EncodedTensor, Shape } from '@consort/tensor'
import { GpuBytes, type Bytes, type GpuWorkspace } from '../host/gpu-memory.ts'
import type { Value } from '../host/instance.ts'
import type { StepRun } from '../host/step-run.ts'
import type { Assembler } from './assembler.ts'

/** For a thread of a Node host. With a `gpu`, all but strings are put together there. */
export class ThreadAssembler implements Assembler<Value<Bytes>, Bytes> {
  readonly #step: StepRun
  readonly #gpu: GpuWorkspace | undefined

  constructor(step: StepRun, gpu: GpuWorkspace | undefined) {
    this.#step = step
    this.#gpu = gpu
  }

  whole({ bytes }: Value<Bytes>): Bytes {
    return bytes
  }

  cutterOf(tensor: Value<Bytes>): (start: number, length: number) => Bytes {
    const { datatype, shape, bytes } = tensor
    if (datatype === 'BYTES') {
      const offsets = stringOffsets(this.bytesOf(tensor), elementCount(shape), 1)
      return (start, length) => bytes.subarray(offsets[start]!, offsets[start + length])
    }
    const size = elementBytes(datatype)
    return (start, length) => bytes.subarray(start * size, (start + length) * size)
  }

  concatenate(datatype: DataType, shape: Shape, parts: readonly Bytes[]): Value<Bytes> {
    if (parts.length === 1) return { datatype, shape, bytes: parts[0]! }
    const [gpu, byteLength] = [this.#gpu, totalLength(parts)]
    if (!gpu || datatype === 'BYTES' || byteLength === 0) {
      const bytes = this.#step.allocate(byteLength)
      if (byteLength > 0) copyParts(bytes, parts as Uint8Array[])
      return { datatype, shape, bytes }
    }
    const bytes = gpu.allocate(byteLength)
    let end = 0
    for (const part of parts) gpu.copy(bytes.subarray(end, (end += part.length)), part)
    return { datatype, shape, bytes }
  }

  store(tensor: EncodedTensor): Value<Bytes> {
    return tensor
  }

  /** Padding that goes between the host's bytes is uploaded with them, in one piece. */
  repeat(element: Uint8Array, count: number, tensors: readonly Value<Bytes>[]): Value<Bytes> | undefined {
    if (!tensors.some(({ bytes }) => bytes instanceof GpuBytes)) return undefined
    const bytes = this.#gpu!.allocate(count * element.length)
    this.#gpu!.copy(bytes.subarray(0, element.length), element)
    this.#gpu!.repeat(bytes, element.length)
    return { datatype: tensors[0]!.datatype, shape: [count], bytes }
  }

  bytesOf({ bytes }: Value<Bytes>): Buffer {
    const { buffer, byteOffset, length } = bytes as Uint8Array
    return Buffer.from(buffer, byteOffset, length)
  }
}
