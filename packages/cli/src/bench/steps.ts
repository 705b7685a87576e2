// Where the time of the direct calls went.
import type { Counters, Counts } from './counters.ts'
import { hintFor } from './hints.ts'
import type { Pipeline } from './pipeline.ts'
import type { Slowest, StepFigures } from './report.ts'

interface Row {
  readonly figures: StepFigures
  readonly model: Pipeline
  /** The ensemble of which it is a step. */
  readonly parent?: Pipeline
}

/** Of the slowest step's share. Above it, another run could turn the order round. */
const CLOSE = 0.8

export function stepsOf(model: Pipeline, counters: Counters): { steps: StepFigures[]; slowest: Slowest | null } {
  const rows: Row[] = model.steps
    ? rowsOf(model, '', 1, counters)
    : [{ model, figures: figuresOf('', model, counters.ofModel(model), 1, counters) }]
  const steps = rows.map(({ figures }) => figures)
  const [first, second] = rows
    .filter(({ model, figures }) => !model.steps && figures.calls > 0 && figures.share > 0)
    .sort((a, b) => b.figures.share - a.figures.share)
  if (!first) return { steps, slowest: null }
  const hint = hintFor(first.figures, first.model, first.parent, counters)
  const isClose = second && second.figures.share > CLOSE * first.figures.share
  const rival = isClose ? ` Step ${second.figures.step} ('${second.model.name}') is about as slow.` : ''
  return { steps, slowest: { step: first.figures.step, model: first.model.name, hint: hint + rival } }
}

/** A nested ensemble's share is divided among its steps, whose own times may overlap or be those of several uses. */
function rowsOf(parent: Pipeline, prefix: string, whole: number, counters: Counters): Row[] {
  const steps = (parent.steps ?? []).toSorted((a, b) => a.number - b.number)
  const totalUs = steps.reduce((sum, { number }) => sum + counters.ofStep(parent, number).totalUs, 0)
  return steps.flatMap(({ number, model }) => {
    const counts = counters.ofStep(parent, number)
    const share = totalUs > 0 ? (whole * counts.totalUs) / totalUs : 0
    const figures = figuresOf(`${prefix}${number}`, model, counts, share, counters)
    return [{ figures, model, parent }, ...rowsOf(model, `${figures.step}.`, share, counters)]
  })
}

function figuresOf(step: string, model: Pipeline, counts: Counts, share: number, counters: Counters): StepFigures {
  const { succeeded, queueUs, totalUs } = counts
  const { rows, executions } = counters.ofModel(model)
  const meanMs = (us: number) => (succeeded > 0 ? Math.max(0, us) / succeeded / 1000 : null)
  return {
    step,
    model: model.name,
    calls: succeeded,
    queue_ms: meanMs(queueUs),
    compute_ms: meanMs(totalUs - queueUs),
    mean_batch: executions > 0 && !model.steps ? rows / executions : null,
    share,
  }
}
