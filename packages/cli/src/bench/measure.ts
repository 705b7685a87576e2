// The order of a run: a check, a warm-up, and then turns at each concurrency.
import { messageOf } from '@consort/tensor'
import { Counters, loadsOf } from './counters.ts'
import { notesOn, type Observed } from './notes.ts'
import { modelsOf, type Pipeline } from './pipeline.ts'
import type { Progress } from './progress.ts'
import type { Note, Report } from './report.ts'
import { stepsOf } from './steps.ts'
import { figuresOf, takeTurn, type Turn, type Way } from './turn.ts'
import { findWays, type Work } from './ways.ts'

export interface Schedule {
  /** Rising. */
  readonly concurrency: readonly number[]
  /** For each way at each concurrency. */
  readonly seconds: number
  /** Seconds for each way. */
  readonly warmUp: number
}

export interface Subject extends Work {
  /** Whether nobody else knows of the server. */
  readonly isOwnServer: boolean
}

interface Turns {
  readonly concurrency: number
  readonly direct: Turn[]
  readonly sequential: Turn[]
  readonly counters: Counters
}

/** A machine's speed drifts, so the ways take turns, in an order that favours neither. */
const TURNS = ['direct', 'sequential', 'sequential', 'direct'] as const

export function plannedSeconds({ concurrency, seconds, warmUp }: Schedule, ways: number): number {
  return ways * (warmUp + concurrency.length * seconds)
}

/** When `stop` aborts, it reports the turns that are over. */
export async function measure(
  subject: Subject,
  schedule: Schedule,
  progress: Progress,
  stop: AbortSignal,
): Promise<Report> {
  const { client, model, variants } = subject
  const ways = await findWays(subject, stop)
  const notes: Note[] = [...ways.notes]
  let hasCounters = true
  let loads: string | undefined

  async function readCounters(): Promise<Counters | undefined> {
    if (!hasCounters) return undefined
    try {
      const [status, statistics] = await Promise.all([
        client.status({ signal: stop }),
        client.statistics(undefined, { signal: stop }),
      ])
      const now = loadsOf(status, modelsOf(model))
      if (now !== (loads ??= now)) throw new Error('a model was reloaded during the run')
      return Counters.from(status, statistics)
    } catch (error) {
      stop.throwIfAborted()
      hasCounters = false
      const message = `There are no step times, and no check for the cache or for other traffic, since the server's counts could not be used: ${messageOf(error)}`
      notes.push({ kind: 'no_steps', message })
      return undefined
    }
  }

  function turn(way: Way, label: string, connections: number, seconds: number): Promise<Turn> {
    progress.begin(label, seconds, plannedSeconds(schedule, ways.sequential ? 2 : 1))
    return takeTurn(way, { connections, seconds }, stop)
  }

  const taken: Turns[] = []
  try {
    // No more at once than a slow model can answer in the time.
    const warmers = Math.min(schedule.concurrency.at(-1)!, Math.ceil((1000 * schedule.warmUp) / ways.loneMs))
    for (const way of [ways.sequential, ways.direct]) {
      if (way && schedule.warmUp > 0) await turn(way, 'warming up', warmers, schedule.warmUp)
    }
    for (const concurrency of schedule.concurrency) {
      const turns: Turns = { concurrency, direct: [], sequential: [], counters: new Counters() }
      taken.push(turns)
      for (const name of TURNS) {
        const way = ways[name]
        if (!way) continue
        const before = name === 'direct' ? await readCounters() : undefined
        const done = await turn(way, `concurrency ${concurrency}`, concurrency, schedule.seconds / 2)
        const after = before && (await readCounters())
        if (after) turns.counters.addChange(before, after)
        turns[name].push(done)
      }
    }
  } catch (error) {
    if (!stop.aborted) throw error
    notes.push({ kind: 'stopped', message: `Stopped early: ${messageOf(stop.reason)}.` })
  }

  const observed = taken.filter(({ direct }) => direct.length > 0).map((turns) => observe(model, turns, hasCounters))
  return {
    model: model.name,
    version: model.version,
    ensemble: model.steps !== undefined,
    unit: ways.direct.streams ? 'items' : 'requests',
    inputs: Object.entries(variants[0]!).map(([name, { datatype, shape }]) => ({ name, datatype, shape })),
    different_requests: variants.length,
    same_answer: ways.sameAnswer,
    complete: !stop.aborted,
    levels: observed.map(({ level }) => level),
    notes: [...notesOn(model, observed, subject.isOwnServer), ...notes],
  }
}

function observe(model: Pipeline, turns: Turns, hasCounters: boolean): Observed {
  const counters = hasCounters ? turns.counters : undefined
  const direct = figuresOf(turns.direct)
  const sequential = turns.sequential.length > 0 ? figuresOf(turns.sequential) : null
  // A hit on an ensemble runs none of the steps that the sequential client does.
  const skipsSteps = modelsOf(model).some((used) => used.steps && counters?.ofModel(used).cacheHits)
  const isFair = sequential && !skipsSteps && direct.failed + sequential.failed === 0
  const ratio = isFair ? direct.per_second / sequential.per_second : null
  const steps = counters && direct.cut_short === 0 ? stepsOf(model, counters) : { steps: [], slowest: null }
  return { level: { concurrency: turns.concurrency, direct, sequential, ratio, ...steps }, counters }
}
