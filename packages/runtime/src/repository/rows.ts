// Tensors whose content a config describes: warm-up inputs and initial states.
import { randomBytes } from 'node:crypto'
import { join } from 'node:path'
import { readRealFile } from '@consort/backends'
import type { Signature, WarmupInput } from '@consort/config'
import { bytesOf, countStrings, elementBytes, elementCount, zeroBytes } from '@consort/tensor'
import type { EncodedTensor, NumericType } from '@consort/tensor'

type Row = Pick<WarmupInput, 'datatype' | 'dims' | 'data'>

/** A file is looked for in `folder`. */
export async function readRow(model: Signature, row: Row, folder: string): Promise<EncodedTensor> {
  const shape = model.maxBatchSize > 0 ? [1, ...row.dims] : row.dims
  return { datatype: row.datatype, shape, bytes: await dataOf(row, folder) }
}

async function dataOf({ datatype, dims, data }: Row, folder: string): Promise<Uint8Array> {
  const count = elementCount(dims)
  if (typeof data === 'string') {
    return data === 'zero' || datatype === 'BYTES' ? zeroBytes(datatype, count) : random(datatype, count)
  }
  const bytes = await readRealFile(join(folder, data.file))
  if (datatype === 'BYTES') {
    if (countStrings(bytes) === count) return bytes
    throw new Error(`${data.file} must hold ${count} strings, each after its 4-byte length`)
  }
  const byteLength = count * elementBytes(datatype)
  if (bytes.length >= byteLength) return bytes.subarray(0, byteLength)
  throw new Error(`${data.file} has ${bytes.length} bytes, but the input takes ${byteLength}`)
}

/** Random bytes would make NaNs and invalid booleans, which warm up the wrong paths. */
function random(datatype: NumericType, count: number): Uint8Array {
  if (datatype === 'FP32') return bytesOf(Float32Array.from({ length: count }, Math.random))
  if (datatype === 'FP64') return bytesOf(Float64Array.from({ length: count }, Math.random))
  const bytes = randomBytes(count * elementBytes(datatype))
  const mask = datatype === 'BOOL' ? 1 : datatype === 'FP16' || datatype === 'BF16' ? 0x3b : 0xff
  return bytes.map((byte) => byte & mask)
}
