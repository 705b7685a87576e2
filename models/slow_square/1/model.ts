import { setTimeout as sleep } from 'node:timers/promises'
import type { ModelOutputs, ModelRequest } from 'consort'

const DEFAULT_DELAY_MS = 250
const LONGEST_DELAY_MS = 10_000

export async function execute({
  inputs,
  parameters,
  signal,
}: ModelRequest<{ number: 'INT32' }>): Promise<ModelOutputs> {
  const { delay_ms: delayMs = DEFAULT_DELAY_MS } = parameters
  if (typeof delayMs !== 'number' || !(delayMs >= 0 && delayMs <= LONGEST_DELAY_MS)) {
    throw Object.assign(new Error(`delay_ms must be a number from 0 to ${LONGEST_DELAY_MS}`), { code: 'INVALID_ARG' })
  }
  await sleep(delayMs, undefined, { signal })
  return { square: { shape: [1], data: [BigInt(inputs.number.data[0]!) ** 2n] } }
}
