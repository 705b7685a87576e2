// The ways in which a body or a message may be compressed, the preferred one first.
import { createDeflate, createGunzip, createGzip, createInflate, deflate, gzip } from 'node:zlib'

export const CODINGS = [
  { name: 'gzip', compress: gzip, createDeflater: createGzip, createInflater: createGunzip },
  { name: 'deflate', compress: deflate, createDeflater: createDeflate, createInflater: createInflate },
] as const

export type Coding = (typeof CODINGS)[number]

export function codingNamed(name: unknown): Coding | undefined {
  return CODINGS.find((coding) => coding.name === name)
}

export const ACCEPTED_CODINGS = ['identity', ...CODINGS.map(({ name }) => name)].join()
