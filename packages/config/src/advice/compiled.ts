import type { ConfigDraft } from '../draft.ts'
import type { FileSignature } from '../model-file.ts'
import type { ModelConfig } from '../model.ts'
import type { Plan, PlanStep } from '../plan.ts'
import type { Path } from '../text/places.ts'

/** One version of a model as it would be served, with all that is below it. */
export interface Compiled {
  readonly draft: ConfigDraft
  readonly config: ModelConfig
  readonly version: number
  /** Only for an ONNX model. */
  readonly file?: FileSignature | undefined
  /** Only for an ensemble. */
  readonly plan?: Plan | undefined
  /** The model of each of the plan's steps. */
  readonly steps: readonly Compiled[]
}

export function stepsOf({ plan, steps }: Compiled): { step: PlanStep; model: Compiled }[] {
  return plan?.steps.map((step, at) => ({ step, model: steps[at]! })) ?? []
}

export function stepPath({ number }: Pick<PlanStep, 'number'>, field: string): Path {
  return ['ensemble_scheduling', 'step', number - 1, field]
}
