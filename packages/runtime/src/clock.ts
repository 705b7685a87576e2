import { performance } from 'node:perf_hooks'
import type { Clock, Timer } from '@consort/scheduler'
import { sleepOnThread } from '@consort/workers'

/** Node's timers take over a millisecond however little is asked, and a batcher's delay is often a tenth of that. */
const SHORT_WAIT_US = 1000
/** A timer that is later than this has been held up by a long turn of the event loop. */
const LATE_US = 10_000
const MAX_CATCH_UP_US = 1_000_000
const LONGEST_TIMER_MS = 2 ** 31 - 1

const nowUs = (): number => performance.now() * 1000
const idleMs = (): number => performance.eventLoopUtilization().idle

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

/**
 * Node runs timers before it reads sockets, where the message that would cancel one may be waiting. So a callback comes
 * after that read. After a long turn one read is not enough, since connections are accepted one a turn. The callback then
 * waits until the loop has had nothing to read, but at most for as long again as it is late.
 */
function at(timeUs: number, callback: () => void, options?: { readonly keepsAlive: boolean }): Timer {
  const dueUs = Math.max(timeUs, nowUs())
  let timeout: NodeJS.Timeout
  let immediate: NodeJS.Immediate | undefined
  const cancel = (): void => void (clearTimeout(timeout), clearImmediate(immediate), shortWaits.delete(check))
  // Timers count from the start of the loop's turn, so they can fire early.
  const check = (): void => (nowUs() >= timeUs ? (cancel(), void (immediate = setImmediate(afterRead))) : wait())
  const afterRead = (): void => {
    const lateUs = nowUs() - dueUs
    if (lateUs < LATE_US) callback()
    else catchUp(idleMs(), nowUs() + Math.min(lateUs, MAX_CATCH_UP_US))
  }
  const catchUp = (idleBeforeMs: number, untilUs: number): void => {
    if (idleMs() > idleBeforeMs || nowUs() >= untilUs) return callback()
    timeout = setTimeout(() => (immediate = setImmediate(catchUp, idleBeforeMs, untilUs)), 1)
  }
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
