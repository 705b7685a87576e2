// How far one request may multiply inside the server.
import type { Failure } from '@consort/tensor'

export interface SchedulerLimits {
  /** How many scripts may stand above a call, each waiting for the next. */
  readonly maxCallDepth: number
  /** Into how many calls a step may be cut. Those of nested steps multiply. */
  readonly maxFanOut: number
  /** How many sequences may wait for a slot of one model. */
  readonly maxSequenceBacklog: number
}

export const SCHEDULER_LIMITS: SchedulerLimits = { maxCallDepth: 256, maxFanOut: 2 ** 20, maxSequenceBacklog: 1024 }

/** They cost a client nothing, so no limit on bytes bounds them. Those of nested steps multiply. */
export const MOST_EMPTY_SLICES = 2 ** 16

/** What lies between a client's request and a call. */
export interface Nesting {
  readonly scripts: number
  /** The product of the numbers of pieces of the steps above. */
  readonly pieces: number
}

export const NOT_NESTED: Nesting = { scripts: 0, pieces: 1 }

export function checkCallDepth({ scripts }: Nesting, model: string, limits: SchedulerLimits): Failure | undefined {
  if (scripts <= limits.maxCallDepth) return undefined
  const message = `the call to model '${model}' is nested more than ${limits.maxCallDepth} deep (--max-call-depth)`
  return { code: 'INVALID_ARG', message }
}

export function checkFanOut({ pieces }: Nesting, emptySlices: number, limits: SchedulerLimits): Failure | undefined {
  if (emptySlices > MOST_EMPTY_SLICES) {
    const message = `that makes ${emptySlices} empty slices, and for_each takes ${MOST_EMPTY_SLICES} at most`
    return { code: 'INVALID_ARG', message }
  }
  if (pieces <= limits.maxFanOut) return undefined
  const message = `that makes ${pieces} calls, and a step may make ${limits.maxFanOut} (--max-fan-out)`
  return { code: 'INVALID_ARG', message }
}
