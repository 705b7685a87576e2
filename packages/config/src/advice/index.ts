// Warnings about a model that loads, but will hurt later. A server does not log them; `consort check` does.
import type { Diagnostic } from '../diagnostic.ts'
import { Report } from '../report.ts'
import { adviseOnBatcher, adviseOnFreeSizes, adviseOnInflightLimit, adviseOnQueue } from './batching.ts'
import type { Compiled } from './compiled.ts'
import { adviseOnStreams } from './streams.ts'
import { adviseOnTritonSteps } from './triton-steps.ts'
import { adviseOnTriton, type Folder } from './triton.ts'

export interface Surroundings extends Folder {
  /** Whether its code takes several requests in one call. */
  readonly runsBatches: boolean
  /** The highest version of another model. */
  latest(name: string): Compiled | undefined
}

export function adviseOn(model: Compiled, surroundings: Surroundings): Diagnostic[] {
  const report = new Report(model.draft.source)
  if (surroundings.runsBatches) {
    adviseOnBatcher(model, report)
    adviseOnFreeSizes(model, report)
  }
  adviseOnQueue(model, report)
  adviseOnInflightLimit(model, report)
  adviseOnStreams(model, report)
  adviseOnTriton(model, surroundings, report)
  adviseOnTritonSteps(model, surroundings.latest, report)
  return report.diagnostics
}
