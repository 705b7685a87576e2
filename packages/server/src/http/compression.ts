// zlib runs on Node's thread pool, so the coordinator never waits for it.
import { constants, type Gunzip, type Inflate } from 'node:zlib'
import { ConsortError } from '@consort/tensor'
import { codingNamed, type Coding } from '../codings.ts'

const INFLATED_CHUNK_BYTES = 64 * 1024

/** Reads Content-Encoding. */
export function requestCoding(header: string | undefined): Coding | undefined {
  const name = header?.toLowerCase()
  if (!name || name === 'identity') return undefined
  const coding = codingNamed(name)
  if (coding) return coding
  throw new ConsortError('UNSUPPORTED', `Content-Encoding '${header}' is not supported; use gzip or deflate`)
}

/** Reads Accept-Encoding: the highest q-value wins, and the first of equals. */
export function responseCoding(header: string | undefined): Coding | undefined {
  if (header === undefined) return undefined
  let best: string | undefined
  let bestWeight = 0
  for (const choice of header.toLowerCase().split(',')) {
    const [name, parameter] = choice.split(';').map((part) => part.trim())
    const weight = parameter?.startsWith('q=') ? Number(parameter.slice(2)) : 1
    if (weight > bestWeight && (name === 'identity' || codingNamed(name))) {
      best = name
      bestWeight = weight
    }
  }
  return codingNamed(best)
}

export function createInflater(coding: Coding): Gunzip | Inflate {
  return coding.createInflater({ chunkSize: INFLATED_CHUNK_BYTES })
}

export function compress(coding: Coding, parts: readonly Uint8Array[]): Promise<Buffer[]> {
  // Many HTTP libraries ask for compression unbidden, and it takes its time from the models.
  const deflater = coding.createDeflater({ level: constants.Z_BEST_SPEED })
  for (const part of parts) deflater.write(part)
  return deflater.end().toArray()
}
