import { performance } from 'node:perf_hooks'
import type { Clock, Timer } from '@consort/scheduler'

/** A timer takes over a millisecond however little is asked, so shorter waits turn the event loop instead. */
const SPIN_BELOW_US = 2000
const LONGEST_TIMER_MS = 2 ** 31 - 1

const nowUs = (): number => performance.now() * 1000

function at(timeUs: number, callback: () => void, options?: { readonly keepsAlive: boolean }): Timer {
  const spins = timeUs - nowUs() < SPIN_BELOW_US
  let immediate: NodeJS.Immediate | undefined
  let timeout: NodeJS.Timeout | undefined
  // Timers count from the start of the loop's turn, so they can fire early.
  const check = (): void => (nowUs() >= timeUs ? callback() : wait())
  const wait = (): void => {
    if (spins) immediate = setImmediate(check)
    else timeout = setTimeout(check, Math.min(Math.max(Math.ceil((timeUs - nowUs()) / 1000), 1), LONGEST_TIMER_MS))
    if (options?.keepsAlive === false) timeout?.unref()
  }
  wait()
  return { cancel: () => (spins ? clearImmediate(immediate) : clearTimeout(timeout)) }
}

/** Reads zero at `performance.timeOrigin`. */
export const systemClock: Clock = { nowUs, at }
