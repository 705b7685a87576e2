// The body of a load call, which may bring whole model files.
import { invalidArgument } from '@consort/tensor'
import { parseJson } from '../json/parse.ts'
import { isRecord, mistyped } from '../values.ts'
import { contiguous } from './body.ts'
import { readParameters } from './tensor.ts'

export const FILE_PARAMETER = 'file:'
export const MAX_LOAD_PARAMETERS = 16_384

/** Its parameters, with each file as bytes. A value that is neither text nor a file in base64 is left out. Throws INVALID_ARG. */
export function decodeLoadBody(chunks: readonly Buffer[]): [key: string, value: string | Buffer | undefined][] {
  const bytes = contiguous(chunks)
  const body = bytes.length === 0 ? {} : parseJson(bytes)
  if (!isRecord(body)) throw mistyped('the body', 'a JSON object', body)
  const entries = Object.entries(readParameters('the request', body.parameters))
  if (entries.length > MAX_LOAD_PARAMETERS) {
    throw invalidArgument(`there are ${entries.length} load parameters, and the limit is ${MAX_LOAD_PARAMETERS}`)
  }
  return entries.map(([key, value]) => {
    if (typeof value !== 'string') return [key, undefined]
    if (!key.startsWith(FILE_PARAMETER)) return [key, value]
    // Node's decoder skips what it cannot read.
    return [key, /[^\w+/=\s-]/.test(value) ? undefined : Buffer.from(value, 'base64')]
  })
}
