import type { Failure } from '@consort/tensor'
import type { Clock } from './clock.ts'
import { List, type ListNode } from './list.ts'

/** Looking costs nothing on a request's path, and a deadlock keeps, so it is done now and then. */
const CHECK_EVERY_US = 20_000
/** With thousands of waits, it is done less often, so as to take no more than this share of the time. */
const CHECK_SHARE = 1 / 20
/** Each takes a search of all calls, and other requests wait meanwhile. */
const MOST_BREAKS_AT_ONCE = 32

/** Anything whose end can depend on the end of others. */
export interface Dependent {
  waitsFor(): Wait
}

export interface Wait {
  /** A running thing needs all of its parts to end; a waiting one, any of those that hold what it wants. */
  readonly need: 'all' | 'any'
  readonly on: readonly Dependent[]
  /** What it wants, for the message. */
  readonly wants?: string
}

export const NO_WAIT: Wait = { need: 'all', on: [] }

/** A wait that can close a cycle: a script's call, a paused producer, or a request of a sequence. */
export interface Breakable extends Dependent {
  /** Whether breaking it fails nothing, so that it is the first choice. */
  readonly givesWay?: boolean
  break(failure: Failure): void
}

/** Breaks a wait that can never end, because all who hold what it waits for wait for it in turn. */
export class DeadlockWatch {
  readonly #clock: Clock
  readonly #calls = new List<Breakable>()
  #isWatching = false

  constructor(clock: Clock) {
    this.#clock = clock
  }

  add(call: Breakable): ListNode<Breakable> {
    if (!this.#isWatching) this.#checkLater()
    return this.#calls.push(call)
  }

  remove(node: ListNode<Breakable>): void {
    this.#calls.remove(node)
  }

  #checkLater(afterUs = CHECK_EVERY_US): void {
    this.#isWatching = true
    this.#clock.at(this.#clock.nowUs() + afterUs, this.#check)
  }

  readonly #check = (): void => {
    const startUs = this.#clock.nowUs()
    for (let broken = 0; broken < MOST_BREAKS_AT_ONCE && this.#breakOneCycle();) broken++
    this.#isWatching = false
    if (this.#calls.size > 0) this.#checkLater(Math.max(CHECK_EVERY_US, (this.#clock.nowUs() - startUs) / CHECK_SHARE))
  }

  #breakOneCycle(): boolean {
    const stuck = findStuck([...this.#calls])
    // The youngest call on a cycle is the one that closed it. One that only waits behind a cycle is spared.
    const suspects = [...this.#calls].reverse().filter((call) => stuck.has(call))
    for (const call of suspects.sort((a, b) => Number(b.givesWay ?? false) - Number(a.givesWay ?? false))) {
      const wants = wantsOnCycle(call, stuck)
      if (!wants) continue
      const chain = wants.join(', all held by callers that need ')
      call.break({
        code: 'UNAVAILABLE',
        message: `deadlock: the call needs ${chain}, all held by callers that wait for this call`,
      })
      return true
    }
    return false
  }
}

/** Those that can never end, among `roots` and all that they wait for. It takes one look at each wait. */
function findStuck(roots: readonly Dependent[]): Map<Dependent, Wait> {
  const stuck = new Map<Dependent, Wait>()
  const waiters = new Map<Dependent, { dependent: Dependent; missing: number }[]>(roots.map((root) => [root, []]))
  const canEnd: Dependent[] = []
  for (const dependent of waiters.keys()) {
    const wait = dependent.waitsFor()
    const waiter = { dependent, missing: wait.need === 'all' ? wait.on.length : 1 }
    stuck.set(dependent, wait)
    if (waiter.missing === 0) canEnd.push(dependent)
    for (const other of wait.on) {
      if (!waiters.has(other)) waiters.set(other, [])
      waiters.get(other)!.push(waiter)
    }
  }
  for (const dependent of canEnd) {
    stuck.delete(dependent)
    for (const waiter of waiters.get(dependent)!) if (--waiter.missing === 0) canEnd.push(waiter.dependent)
  }
  return stuck
}

/** What is wanted along the shortest way from `start` back to itself, if there is one. */
function wantsOnCycle(start: Dependent, stuck: ReadonlyMap<Dependent, Wait>): string[] | undefined {
  const ways = new Map<Dependent, string[]>([[start, []]])
  for (const [dependent, way] of ways) {
    const { on = [], wants } = stuck.get(dependent) ?? {}
    const onward = wants ? [...way, wants] : way
    if (on.includes(start)) return onward
    for (const other of on) if (!ways.has(other)) ways.set(other, onward)
  }
  return undefined
}
