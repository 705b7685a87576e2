import type { Diagnostic } from '../diagnostic.ts'
import type { ConfigFile } from '../read.ts'
import { Report } from '../report.ts'
import { didYouMean } from '../suggest.ts'
import { parseConfig } from '../text/parse.ts'
import { TextError } from '../text/tokens.ts'

/** For a config that has other errors, and so is never compiled: its steps whose model is not among `known`. */
export function findUnknownSteps({ model, file, text = '' }: ConfigFile, known: readonly string[]): Diagnostic[] {
  const parsed = parseConfig(text)
  if (parsed instanceof TextError) return []
  const report = new Report({ model, file, places: parsed.places })
  parsed.message.ensemble_scheduling?.step.forEach(({ model_name: name }, index) => {
    const isIntact = parsed.places.intact(['ensemble_scheduling', 'step', index, 'model_name'])
    if (isIntact && name !== '' && !known.includes(name)) reportUnknownStep(index + 1, name, known, report)
  })
  return report.diagnostics
}

export function reportUnknownStep(number: number, name: string, known: Iterable<string>, report: Report): void {
  const cause = 'the ensemble contains models that are not available or ambiguous'
  const text = `step ${number} needs model '${name}', which is not in the repository: ${cause}${didYouMean(name, known)}`
  const fix = 'add its folder, or also name the repository that has it'
  report.error(['ensemble_scheduling', 'step', number - 1, 'model_name'], text, { fix })
}
