import type { Failure } from '@consort/tensor'
import type { Clock } from './clock.ts'
import { List, type ListNode } from './list.ts'

/** Looking costs nothing on a request's path, and a deadlock keeps, so it is done now and then. */
const CHECK_EVERY_US = 20_000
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

/** A wait that can close a cycle: a script's call, a paused producer, or a request that needs several sequence slots. */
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

  #checkLater(): void {
    this.#isWatching = true
    this.#clock.at(this.#clock.nowUs() + CHECK_EVERY_US, this.#check)
  }

  readonly #check = (): void => {
    for (let broken = 0; broken < MOST_BREAKS_AT_ONCE && this.#breakOneCycle();) broken++
    this.#isWatching = false
    if (this.#calls.size > 0) this.#checkLater()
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

/** Those that can never end, among `roots` and all that they wait for. */
function findStuck(roots: readonly Dependent[]): Map<Dependent, Wait> {
  const reached = new Set(roots)
  const stuck = new Map<Dependent, Wait>()
  for (const dependent of reached) {
    const wait = dependent.waitsFor()
    stuck.set(dependent, wait)
    for (const other of wait.on) reached.add(other)
  }

  const canEnd = (dependent: Dependent): boolean => !stuck.has(dependent)
  for (let before = Infinity; stuck.size < before;) {
    before = stuck.size
    for (const [dependent, { need, on }] of [...stuck].reverse()) {
      if (need === 'all' ? on.every(canEnd) : on.some(canEnd)) stuck.delete(dependent)
    }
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
