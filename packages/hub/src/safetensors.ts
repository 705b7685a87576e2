// A safetensors file is an 8-byte length, a JSON index of that length, and then the tensors' bytes.
import { closeSync, openSync, readSync, statSync } from 'node:fs'
import { elementCount, fromHalf, invalidArgument, messageOf } from '@consort/tensor'

export interface StoredTensor {
  /** The format's own name of the type, such as `F32` or `BF16`. */
  readonly dtype: string
  readonly shape: readonly number[]
  /** Reads the elements from `start` up to `end`, or all, from the file. Only F32, F16 and BF16 can be read. */
  read(start?: number, end?: number): Float32Array
}

interface IndexEntry {
  dtype: string
  shape: number[]
  data_offsets: [start: number, end: number]
}

/** The format's own limit. */
const MAX_INDEX_BYTES = 100_000_000
const ELEMENT_BYTES: Partial<Record<string, number>> = { F32: 4, F16: 2, BF16: 2 }

/** The file's tensors by name. It reads only the index, and keeps nothing open. */
export function readSafetensors(path: string): Map<string, StoredTensor> {
  const fileBytes = statSync(path).size
  try {
    const indexBytes = Number(new DataView(readAt(path, 0, 8)).getBigUint64(0, true))
    if (indexBytes > MAX_INDEX_BYTES) throw new Error('it does not start with an index')
    const index: Record<string, IndexEntry> = JSON.parse(Buffer.from(readAt(path, 8, indexBytes)).toString())
    const entries = Object.entries(index).filter(([name]) => name !== '__metadata__')
    return new Map(entries.map(([name, entry]) => [name, locate(name, entry, 8 + indexBytes)]))
  } catch (error) {
    throw invalidArgument(`${path} is not a whole safetensors file: ${messageOf(error)}`)
  }

  function locate(name: string, { dtype, shape, data_offsets: [from, to] }: IndexEntry, base: number): StoredTensor {
    const count = elementCount(shape)
    const width = ELEMENT_BYTES[dtype]
    if (!(from >= 0 && base + to <= fileBytes)) throw new Error(`${name} lies outside it`)
    if (width && to - from !== count * width) throw new Error(`the size of ${name} does not match its shape`)
    return {
      dtype,
      shape,
      read(start = 0, end = count) {
        if (!width) throw invalidArgument(`${name} in ${path} has the type ${dtype}, and not F32, F16 or BF16`)
        return toFloats(dtype, readAt(path, base + from + start * width, (end - start) * width))
      },
    }
  }
}

function readAt(path: string, position: number, byteLength: number): ArrayBuffer {
  const bytes = new Uint8Array(byteLength)
  const file = openSync(path, 'r')
  try {
    for (let done = 0; done < byteLength;) {
      const count = readSync(file, bytes, done, byteLength - done, position + done)
      if (count === 0) throw new Error('the file ends too soon')
      done += count
    }
  } finally {
    closeSync(file)
  }
  return bytes.buffer
}

const halfTables: { FP16?: Float32Array; BF16?: Float32Array } = {}

function toFloats(dtype: string, bytes: ArrayBuffer): Float32Array {
  if (dtype === 'F32') return new Float32Array(bytes)
  const type = dtype === 'F16' ? 'FP16' : 'BF16'
  const table = (halfTables[type] ??= Float32Array.from({ length: 2 ** 16 }, (_, bits) => fromHalf(type, bits)))
  const halves = new Uint16Array(bytes)
  const floats = new Float32Array(halves.length)
  for (let index = 0; index < halves.length; index++) floats[index] = table[halves[index]!]!
  return floats
}
