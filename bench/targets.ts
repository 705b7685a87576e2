// What Consort aims for under load, as a multiple of another contender's rate.
import type { Sample } from './measure.ts'
import type { Column } from './table.ts'

export interface Target {
  readonly label: string
  /** The floor stands in where the Triton here cannot run the workload. */
  readonly against: 'triton' | 'floor'
  readonly ratio: number
}

export interface Score {
  readonly target: Target
  readonly ratio: number
}

export const TARGETS: readonly Target[] = [
  { label: 'python', against: 'triton', ratio: 3 },
  { label: 'python-image', against: 'triton', ratio: 3 },
  { label: 'bls', against: 'triton', ratio: 5 },
  { label: 'stream', against: 'triton', ratio: 5 },
  { label: 'python over gRPC', against: 'triton', ratio: 1.5 },
  { label: 'tiny', against: 'floor', ratio: 0.44 },
  { label: 'deep', against: 'floor', ratio: 0.21 },
  { label: 'image', against: 'floor', ratio: 0.4 },
  { label: 'embed', against: 'floor', ratio: 0.9 },
  { label: 'embed-best', against: 'floor', ratio: 0.85 },
]

/** Collects a run's results for the chart. */
export class Scores {
  readonly #ratios = new Map<Target, number>()

  /** Gives the cell for a table's target column. Rates against anything but what the target names are left out. */
  record(label: string, against: Target['against'], ours: Rate, theirs: Rate | undefined): string {
    const target = TARGETS.find((target) => target.label === label && target.against === against)
    if (!target || !theirs) return ''
    this.#ratios.set(target, ours.perSecond / theirs.perSecond)
    return target.ratio.toFixed(2)
  }

  get isComplete(): boolean {
    return this.#ratios.size === TARGETS.length
  }

  /** In the order of the targets. */
  list(): Score[] {
    return TARGETS.filter((target) => this.#ratios.has(target)).map((target) => {
      return { target, ratio: this.#ratios.get(target)! }
    })
  }
}

type Rate = Pick<Sample, 'perSecond'>

export const TARGET_COLUMN: Column = ['target', 6]
