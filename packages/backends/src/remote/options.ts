// What travels with a remote call besides its tensors, there and back.
import { EXPLAIN, type Parameters, type RequestOptions } from '@consort/protocol'
import type { CallContent } from '@consort/scheduler'
import { invalidArgument } from '@consort/tensor'

/** A parameter and no header, since any server hands those on to the steps of its ensembles. */
const HOPS = 'consort_hops'
const MOST_HOPS = 8
/** The far side's own business. An ensemble here would take the last three as orders for its next steps. */
const WITHHELD = [EXPLAIN, 'sequence_id', 'sequence_start', 'sequence_end']

/** `calls` have the same parameters. Throws for a request that has been passed on too often. */
export function farOptions(calls: readonly CallContent[], timeoutUs: number): Omit<RequestOptions, 'sequence'> {
  const { id, parameters } = calls[0]!.options
  const hops = Math.max(Math.floor(Number(parameters[HOPS])) || 0, 0)
  if (hops >= MOST_HOPS) {
    throw invalidArgument(
      `the request has been through ${MOST_HOPS} remote models, so their addresses must form a loop`,
    )
  }
  const priorities = calls.map(({ options }) => options.priority).filter(Boolean)
  return {
    id: calls.length === 1 ? id : '',
    parameters: { ...without(parameters, [EXPLAIN]), [HOPS]: hops + 1 },
    priority: priorities.length > 0 ? Math.min(...priorities) : 0,
    timeoutUs,
  }
}

/** Names and values in turn. A request has one parent, so a batch goes into the trace of its first call that has one. */
export function traceHeaders(calls: readonly CallContent[]): string[] {
  for (const { span } of calls) {
    const carrier = span?.carrier
    if (carrier) return Object.entries(JSON.parse(carrier) as Record<string, string>).flat()
  }
  return []
}

export function nearParameters(parameters: Parameters | undefined): Parameters | undefined {
  const kept = parameters && without(parameters, WITHHELD)
  return kept && Object.keys(kept).length > 0 ? kept : undefined
}

function without(parameters: Parameters, names: readonly string[]): Parameters {
  return Object.fromEntries(Object.entries(parameters).filter(([name]) => !names.includes(name)))
}
