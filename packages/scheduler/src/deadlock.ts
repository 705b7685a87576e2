import type { Failure } from '@consort/tensor'
import type { Clock } from './clock.ts'
import { List, type ListNode } from './list.ts'

/** Looking costs nothing on a request's path, and a deadlock keeps, so it is done now and then. */
const CHECK_EVERY_US = 20_000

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

/** A script's call to a model. Only these can close a cycle, since ensembles cannot contain themselves. */
export interface Breakable extends Dependent {
  break(failure: Failure): void
}

/** Fails a script's call if it can never be served, because all who hold what it waits for wait for it in turn. */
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
    // The youngest call on a cycle is the one that closed it.
    for (let cycle; (cycle = findCycle([...this.#calls]));) {
      const victim = [...this.#calls].findLast((call) => cycle.has(call))!
      const members = [...cycle.keys()]
      const start = members.indexOf(victim)
      const wanted = [...members.slice(start), ...members.slice(0, start)].flatMap(
        (member) => cycle.get(member)!.wants ?? [],
      )
      const message = `deadlock: the call needs ${wanted.join(', all held by callers that need ')}, all held by callers that wait for this call`
      victim.break({ code: 'UNAVAILABLE', message })
    }
    this.#isWatching = false
    if (this.#calls.size > 0) this.#checkLater()
  }
}

/** A ring of dependents that can never end, each waiting for the next, if `roots` lead to one. */
function findCycle(roots: readonly Dependent[]): Map<Dependent, Wait> | undefined {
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

  const path = new Map<Dependent, Wait>()
  let next = roots.find((root) => stuck.has(root))
  if (!next) return undefined
  while (!path.has(next)) {
    const wait: Wait = stuck.get(next)!
    path.set(next, wait)
    next = wait.on.find((other) => stuck.has(other))!
  }
  return new Map([...path].slice([...path.keys()].indexOf(next)))
}
