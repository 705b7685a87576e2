import { ConsortError } from '@consort/tensor'

/** Node would fire a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1

const TIMEOUT = /^(\d{1,20})\s{0,8}([HMSmun])$/
const UNIT_MS: Readonly<Record<string, number>> = { H: 3_600_000, M: 60_000, S: 1000, m: 1, u: 1e-3, n: 1e-6 }

/** Takes the value of `grpc-timeout`. A deadline that is more than 24 days away gets no timer. */
export function setDeadline(timeout: string, onExpiry: () => void): NodeJS.Timeout | undefined {
  const [, count, unit] = TIMEOUT.exec(timeout) ?? []
  if (!unit) throw new ConsortError('INTERNAL', `grpc-timeout must be a number and a unit, not '${timeout}'`)
  const delayMs = Math.ceil(Number(count) * UNIT_MS[unit]!)
  return delayMs <= LONGEST_TIMER_MS ? setTimeout(onExpiry, delayMs) : undefined
}
