// The `parameters` that an ensemble reads. Triton ignores them all, so any others pass.
import type { ConfigMessage } from '../message.ts'
import { Parameters } from '../parameters.ts'
import type { Report } from '../report.ts'
import { didYouMean } from '../suggest.ts'

const MERGE_STEPS = 'merge_steps'

/** Undefined if it is not set, or is no flag. */
export function mergeStepsIn({ parameters }: ConfigMessage): boolean | undefined {
  return new Parameters(parameters).flag(MERGE_STEPS)
}

export function checkParameters(message: ConfigMessage, report: Report): void {
  for (const [name, { string_value: text }] of Object.entries(message.parameters)) {
    const path = ['parameters', name]
    if (name !== MERGE_STEPS) {
      const hint = didYouMean(name, [MERGE_STEPS])
      if (hint) report.warning('no-effect', path, `parameter '${name}' has no effect on an ensemble${hint}`)
    } else if (mergeStepsIn(message) === undefined && report.places.intact(path)) {
      report.error(path, `parameter '${name}' must be true or false, not '${text}'`)
    }
  }
}
