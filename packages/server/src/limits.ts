// What both fronts allow a client.
import { systemClock } from '@consort/runtime'

export const DEFAULT_MAX_CONNECTIONS = 16_384
export const DEFAULT_MAX_STREAMS = 4096
/** Calls other than inference are decoded on the coordinator's thread. A load's files do not count. */
export const MAX_CONTROL_BODY_BYTES = 128 * 1024
export const MAX_CONTROL_DECODED_BYTES = 8 * 2 ** 20
/** What a client that is refused for now is told to wait. */
export const RETRY_AFTER_SECS = 1
export const HEAD_TIMEOUT_MS = 60_000
/** Long, because Triton's Python client fails a call rather than retry it when its pooled connection has gone. */
export const IDLE_TIMEOUT_MS = 3_600_000

/** A request that is arriving must bring `bytes` more, or end, within so many stall timeouts. */
export const DRIP = { bytes: 64 * 1024, stalls: 4 } as const
export const DRIPPED = `sent less than ${DRIP.bytes / 1024} KiB of a request in ${DRIP.stalls} times --stall-timeout-secs`

/** Unlike `setTimeout`, it first lets a message be read that is already waiting in a socket. */
export function expireIn(delayMs: number, onExpiry: () => void): { cancel(): void } {
  return systemClock.at(systemClock.nowUs() + delayMs * 1000, onExpiry, { keepsAlive: false })
}

/** Timeouts are checked by looking now and then, so that a request pays nothing for them. */
export function lookPeriodMs(stallTimeoutMs: number): number {
  return Math.min(stallTimeoutMs, 5000)
}
