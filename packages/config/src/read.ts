import { backendOf, isAmendedByCode, type BackendRules } from './backend.ts'
import { checksumsOf } from './checks/agents.ts'
import { checkPriorities } from './checks/batching.ts'
import { checkGeneral } from './checks/general.ts'
import { checkOpenAi } from './checks/openai.ts'
import { checkSettled } from './checks/settled.ts'
import { checkBackend, checkIgnored, checkRefused } from './checks/support.ts'
import { checkBlanks, checkTensors, dropRepeatedOutputs } from './checks/tensors.ts'
import type { Diagnostic } from './diagnostic.ts'
import { toDraft, type ConfigDraft, type Source } from './draft.ts'
import { checkEnsemble } from './ensemble/checks.ts'
import type { ConfigMessage } from './message.ts'
import { checkMetrics } from './metrics.ts'
import { diagnose, Report } from './report.ts'
import { checkSequence } from './sequence/checks.ts'
import { subjectOf } from './subject.ts'
import { parseConfig, type Parsed } from './text/parse.ts'
import { Places } from './text/places.ts'
import { TextError } from './text/tokens.ts'

export interface ConfigFile {
  /** The name of the model's folder. */
  readonly model: string
  readonly file: string
  /** Undefined when the folder has no config file. */
  readonly text: string | undefined
}

/** Parses a config and checks all that needs no other file. Bad input gives diagnostics and no draft; it never throws. */
export function readConfig(
  { model, file, text }: ConfigFile,
  backends: readonly BackendRules[],
): {
  draft: ConfigDraft | undefined
  /** What could be read of an ensemble that has errors, for `checkBrokenEnsemble`. */
  broken?: Source
  diagnostics: Diagnostic[]
} {
  const parsed = parseConfig(text ?? '')
  if (parsed instanceof TextError) {
    const origin = { model, file, places: new Places() }
    return { draft: undefined, diagnostics: [diagnose(origin, 'error', [], parsed.message, parsed)] }
  }
  const { places, shortForm } = parsed
  const written = fillImplied(parsed, model)
  const backend = backendOf(written, backends)
  const rules = backends.find(({ name }) => name === backend)
  const message = rules?.complete?.(written, places) ?? written
  const source: Source = { model, file, places, message, shortForm, backend, rules }
  const report = new Report(source)

  for (const { warning, path, position, message: cause } of parsed.problems) {
    const { subject, tensor } = subjectOf(message, path)
    const said = subject ? `in ${subject}, ${cause}` : cause
    if (warning) report.warning(warning, path, said, { tensor, position })
    else report.error(path, said, { tensor, position })
  }
  dropRepeatedOutputs(message, report)
  checkRefused(message, report)
  checkIgnored(message, report)
  checksumsOf(message, report)
  checkGeneral(source, report)
  checkTensors(message, report)
  checkBackend(source, report)
  checkMetrics(message, report)
  checkOpenAi(message, report)
  checkPriorities(message, report)
  checkSequence(message, report)
  checkEnsemble(source, report)
  // A model's code may yet fill in blanks and set the batch size, and a model whose config names no backend may have some.
  const amendable = !message.ensemble_scheduling && (backend === undefined || isAmendedByCode(rules))
  if (!amendable) checkBlanks(message, report)
  // Otherwise the batch size or the tensors are still to be inferred, and these checks wait for that.
  const settled = !amendable && message.input.length > 0 && message.output.length > 0
  const infersBatchSize = shortForm || rules?.amends !== undefined
  if (settled && (!infersBatchSize || places.has(['max_batch_size']))) checkSettled(message, rules, report)

  const { diagnostics } = report
  if (report.errorCount === 0) return { draft: toDraft(source), diagnostics }
  return { draft: undefined, ...(message.ensemble_scheduling && { broken: source }), diagnostics }
}

/** For a draft that names no backend, once the model's files have told which it is. */
export function withBackend(
  draft: ConfigDraft,
  rules: BackendRules,
): { draft: ConfigDraft; diagnostics: Diagnostic[] } {
  if (draft.source.rules) return { draft, diagnostics: [] }
  const { message, places } = draft.source
  const source = { ...draft.source, message: rules.complete?.(message, places) ?? message, backend: rules.name, rules }
  const report = new Report(source)
  checkBackend(source, report)
  return { draft: toDraft(source), diagnostics: report.diagnostics }
}

/** Spells out what a file says by leaving something out. */
function fillImplied({ message, places, shortForm }: Parsed, model: string): ConfigMessage {
  const { version_policy: policy, ensemble_scheduling: scheduling } = message
  const step = scheduling?.step.map((step, index) =>
    places.has(['ensemble_scheduling', 'step', index, 'model_version']) ? step : { ...step, model_version: -1 },
  )
  return {
    ...message,
    name: message.name || model,
    platform: message.platform || (shortForm ? 'ensemble' : ''),
    version_policy: (policy?.latest ?? policy?.all ?? policy?.specific) ? policy : { latest: { num_versions: 1 } },
    ...(scheduling && step && { ensemble_scheduling: { ...scheduling, step } }),
  }
}
