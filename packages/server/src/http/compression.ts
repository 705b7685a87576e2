// zlib runs on Node's thread pool, so the coordinator never waits for it.
import { constants, createGunzip, createInflate, deflate, gzip, type Gunzip, type Inflate } from 'node:zlib'
import { ConsortError } from '@consort/tensor'

export type Coding = 'gzip' | 'deflate'

const INFLATED_CHUNK_BYTES = 64 * 1024

/** Reads Content-Encoding. */
export function requestCoding(header: string | undefined): Coding | undefined {
  const name = header?.toLowerCase()
  if (!name || name === 'identity') return undefined
  if (name === 'gzip' || name === 'deflate') return name
  throw new ConsortError('UNSUPPORTED', `Content-Encoding '${header}' is not supported; use gzip or deflate`)
}

/** Reads Accept-Encoding: the highest q-value wins, and the first of equals. */
export function responseCoding(header: string | undefined): Coding | undefined {
  if (header === undefined) return undefined
  let best: Coding | 'identity' | undefined
  let bestWeight = 0
  for (const choice of header.toLowerCase().split(',')) {
    const [name, parameter] = choice.split(';').map((part) => part.trim())
    const weight = parameter?.startsWith('q=') ? Number(parameter.slice(2)) : 1
    if (weight > bestWeight && (name === 'gzip' || name === 'deflate' || name === 'identity')) {
      best = name
      bestWeight = weight
    }
  }
  return best === 'identity' ? undefined : best
}

export function createInflater(coding: Coding): Gunzip | Inflate {
  return (coding === 'gzip' ? createGunzip : createInflate)({ chunkSize: INFLATED_CHUNK_BYTES })
}

export function compress(coding: Coding, bytes: Buffer, done: (error: Error | null, result: Buffer) => void): void {
  const run = coding === 'gzip' ? gzip : deflate
  // Many HTTP libraries ask for compression unbidden, and it takes its time from the models.
  run(bytes, { level: constants.Z_BEST_SPEED }, done)
}
