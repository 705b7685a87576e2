import { randomBytes } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import type { Warmup } from '@consort/backends'
import type { ModelConfig, WarmupInput } from '@consort/config'
import { bytesOf, countStrings, elementBytes, elementCount, encodeStrings, messageOf } from '@consort/tensor'
import type { EncodedTensor, NumericType } from '@consort/tensor'
import { LoadProblem } from './problem.ts'

export function readWarmups(config: ModelConfig, directory: string): Promise<Warmup[]> {
  return Promise.all(
    config.warmup.map(async (sample, index) => {
      const inputs: EncodedTensor[] = []
      for (const input of sample.inputs) {
        const bytes = await dataOf(input, directory).catch((error: unknown) => {
          const message = `input '${input.name}' of warmup sample '${sample.name}': ${messageOf(error)}`
          throw new LoadProblem(message, ['model_warmup', index])
        })
        const shape = config.maxBatchSize > 0 ? [1, ...input.dims] : input.dims
        // A copy, since a slice of Node's buffer pool would cross to the worker with the whole pool, and misaligned.
        const tensor = { datatype: input.datatype, shape, bytes: new Uint8Array(bytes) }
        inputs[config.inputs.findIndex(({ name }) => name === input.name)] = tensor
      }
      return { ...sample, inputs }
    }),
  )
}

async function dataOf({ datatype, dims, data }: WarmupInput, directory: string): Promise<Uint8Array> {
  const count = elementCount(dims)
  if (typeof data === 'string') {
    if (datatype === 'BYTES') return encodeStrings(new Array<string>(count).fill(''))
    return data === 'zero' ? new Uint8Array(count * elementBytes(datatype)) : random(datatype, count)
  }
  const bytes = await readFile(join(directory, 'warmup', data.file))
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
