import type { Signature } from '../model.ts'
import type { Report } from '../report.ts'
import { didYouMean } from '../suggest.ts'
import type { StepModels } from './ends.ts'
import type { Step } from './graph.ts'

/**
 * Finds a loaded model. Version -1 is its latest. `others` are the names to suggest for one that is unknown. A step whose
 * model is `untold` gets no error and no checks, and the ensemble no plan.
 */
export type StepLookup = (
  name: string,
  version: number,
) =>
  | { found: true; signature: Signature }
  | { found: false; why: 'unknown' | 'unloaded' | 'failed' | 'no-such-version' | 'untold'; others?: Iterable<string> }

export function findModels(steps: readonly Step[], lookup: StepLookup, report: Report): StepModels {
  const models = new Map<Step, Signature>()
  for (const step of steps) {
    const result = lookup(step.model, step.version)
    if (result.found) {
      models.set(step, result.signature)
      continue
    }
    if (result.why === 'untold') continue
    const fail = (field: string, text: string, fix?: string) =>
      report.error([...step.path, field], `step ${step.number} needs model '${step.model}', ${text}`, { fix })
    if (result.why === 'unknown') {
      const cause = 'the ensemble contains models that are not available or ambiguous'
      const text = `which is not in the repository: ${cause}${didYouMean(step.model, result.others ?? [])}`
      fail('model_name', text, 'add its folder, or also name the repository that has it')
    } else if (result.why === 'unloaded') {
      fail('model_name', 'which has been unloaded')
    } else if (result.why === 'failed') {
      fail('model_name', 'which is not valid and which has no loaded version: see the errors of that model')
    } else if (step.version === -1) {
      fail('model_name', 'which has no loaded version')
    } else {
      fail(
        'model_version',
        `whose required version ${step.version} is not loaded`,
        `use -1, the latest, or a version that the model's 'version_policy' selects`,
      )
    }
  }
  return models
}
