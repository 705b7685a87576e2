import { performance } from 'node:perf_hooks'
import type { Clock, Timer } from '@consort/scheduler'
import { sleepOnThread } from '@consort/workers'

/** Node's timers take over a millisecond however little is asked, and a batcher's delay is often a tenth of that. */
const SHORT_WAIT_US = 1000
const LONGEST_TIMER_MS = 2 ** 31 - 1

const nowUs = (): number => performance.now() * 1000

/** The short waits, and when each ends. One of libuv's threads sleeps for all of them. */
const shortWaits = new Map<() => void, number>()
let isSleeping = false

function sleepUntilNext(): void {
  if (isSleeping || shortWaits.size === 0) return
  isSleeping = true
  sleepOnThread(Math.max(Math.min(...shortWaits.values()) - nowUs(), 0), () => {
    isSleeping = false
    for (const [check, timeUs] of shortWaits) if (timeUs <= nowUs()) check()
    sleepUntilNext()
  })
}

function at(timeUs: number, callback: () => void, options?: { readonly keepsAlive: boolean }): Timer {
  let timeout: NodeJS.Timeout
  const cancel = (): void => void (clearTimeout(timeout), shortWaits.delete(check))
  // Timers count from the start of the loop's turn, so they can fire early.
  const check = (): void => (nowUs() >= timeUs ? (cancel(), callback()) : wait())
  const wait = (): void => {
    timeout = setTimeout(check, Math.min(Math.max(Math.ceil((timeUs - nowUs()) / 1000), 1), LONGEST_TIMER_MS))
    if (options?.keepsAlive === false) timeout.unref()
  }
  wait()
  if (timeUs - nowUs() < SHORT_WAIT_US) {
    shortWaits.set(check, timeUs)
    sleepUntilNext()
  }
  return { cancel }
}

/** Reads zero at `performance.timeOrigin`. */
export const systemClock: Clock = { nowUs, at }
