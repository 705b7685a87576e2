// The id that a sequence has on the far side, where the clients of other servers and models choose ids too.
import { createHmac } from 'node:crypto'
import type { Sequence } from '@consort/protocol'

/**
 * `key` is secret, and differs for each local model and server. `types` are those of the far side's CORRID controls.
 * The result depends on nothing else, so a sequence keeps its id with no table that could outlive it.
 */
export function farSequenceId(key: string, id: Sequence['id'], types: readonly string[]): string | number {
  const isString = typeof id === 'string'
  const hash = createHmac('sha256', key)
    .update(`${isString ? 'string' : 'number'} ${id}`)
    .digest()
  if (types.length > 0 ? types.includes('TYPE_STRING') : isString) return hash.toString('hex', 0, 16)
  // Some servers read JSON numbers as doubles.
  const largest = types.some((type) => type.endsWith('32')) ? 2 ** 31 - 1 : Number.MAX_SAFE_INTEGER
  return Number(hash.readBigUInt64LE() % BigInt(largest)) + 1
}
