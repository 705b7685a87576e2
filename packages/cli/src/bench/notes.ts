// What a reader must know before trusting the figures.
import { keyOf, type Counters } from './counters.ts'
import { isDecoupled, modelsOf, type Pipeline } from './pipeline.ts'
import type { Figures, Level, Note } from './report.ts'

export interface Observed {
  readonly level: Level
  /** How far the server's counts moved under the direct calls. */
  readonly counters: Counters | undefined
}

/** A thread that is at work for more of the time than this keeps answers waiting. */
export const CLIENT_BOUND = 0.85
const ENOUGH_FOR_P99 = 100

export function notesOn(model: Pipeline, observed: readonly Observed[], isOwnServer: boolean): Note[] {
  const notes: Note[] = []
  const note = (kind: Note['kind'], subjects: readonly string[], message: (list: string) => string) => {
    if (subjects.length > 0) notes.push({ kind, message: message([...new Set(subjects)].join(', ')) })
  }
  const levelsWhere = (test: (figures: Figures) => boolean) =>
    observed.flatMap(({ level }) =>
      test(level.direct) || (level.sequential && test(level.sequential)) ? String(level.concurrency) : [],
    )
  const cached = modelsOf(model).flatMap((used) =>
    observed.some(({ counters }) => counters?.ofModel(used).cacheHits) ? `'${used.name}'` : [],
  )

  note(
    'errors',
    levelsWhere(({ failed }) => failed > 0),
    (list) => `Requests failed at concurrency ${list}. They count in no rate or latency, and leave no ratio.`,
  )
  note(
    'client_bound',
    levelsWhere(({ client_busy }) => client_busy > CLIENT_BOUND),
    (list) =>
      `The load generator was itself the limit at concurrency ${list} (*): the server may do more, and the ratio is partly this client's own.`,
  )
  note(
    'cache',
    cached,
    (list) => `The response cache answered for ${list}, since the requests repeat: those figures are the cache's.`,
  )
  note(
    'other_traffic',
    isOwnServer ? [] : observed.flatMap((one) => calledByOthers(model, one)),
    (list) =>
      `Other clients or a script called ${list} meanwhile. That takes from the rates, and may be in the steps' figures.`,
  )
  note(
    'streams',
    (model.steps ? modelsOf(model) : []).flatMap((used) => (isDecoupled(used) && !used.steps ? `'${used.name}'` : [])),
    (list) => `The compute time of ${list} is that of a whole stream, with the pauses for its readers.`,
  )
  note(
    'streams',
    levelsWhere(({ cut_short }) => cut_short > 0),
    (list) =>
      `Streams outlasted their turn at concurrency ${list}, and were cancelled. Their items count, but the steps' times would be partial: raise --seconds.`,
  )
  note(
    'few_requests',
    levelsWhere(({ requests, failed }) => requests - failed < ENOUGH_FOR_P99),
    (list) =>
      `Fewer than ${ENOUGH_FOR_P99} requests were answered at concurrency ${list}, so p99 says little: raise --seconds.`,
  )
  return notes
}

/** The models that had more calls than this load explains. */
function calledByOthers(model: Pipeline, { level, counters }: Observed): string[] {
  if (!counters) return []
  const explained = new Map([[keyOf(model), level.direct.requests]])
  const counted = new Set<string>()
  for (const ensemble of modelsOf(model)) {
    for (const { number, model: used } of ensemble.steps ?? []) {
      const step = `${keyOf(ensemble)}/${number}`
      if (counted.has(step)) continue
      counted.add(step)
      // A step's call is one call of its model wherever sequential calls can match it. Otherwise it may be many pieces.
      const { succeeded } = counters.ofStep(ensemble, number)
      const calls = level.sequential && level.direct.failed === 0 ? succeeded : Infinity
      explained.set(keyOf(used), (explained.get(keyOf(used)) ?? 0) + calls)
    }
  }
  return counters
    .calls()
    .filter(([key, calls]) => calls > (explained.get(key) ?? 0))
    .map(([key]) => `'${key.slice(0, key.lastIndexOf(':'))}'`)
}
