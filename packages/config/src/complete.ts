import type { ConfigJson } from '@consort/protocol'
import { amend } from './amend.ts'
import { isAmendedByCode, type BackendRules } from './backend.ts'
import { withPreferredSize } from './batch-policy.ts'
import { checkPriorities } from './checks/batching.ts'
import { checkCacheable } from './checks/cache.ts'
import { checkBatchSize } from './checks/general.ts'
import { checkSettled } from './checks/settled.ts'
import { checkRefused } from './checks/support.ts'
import { checkBlanks, checkTensors, SIDES } from './checks/tensors.ts'
import { toModelConfig } from './convert.ts'
import type { Diagnostic } from './diagnostic.ts'
import type { ConfigDraft } from './draft.ts'
import { withDefaults } from './json.ts'
import type { ConfigMessage } from './message.ts'
import { autoComplete, checkAgainstFile, type FileSignature } from './model-file.ts'
import type { InstanceGroup, ModelConfig } from './model.ts'
import { withJsonPadValues } from './padding.ts'
import { withPaddedOutputs } from './pieces.ts'
import { Report } from './report.ts'
import { checkSequence } from './sequence/checks.ts'
import { withSequenceDefaults } from './sequence/policy.ts'

/** What the runtime has found out about a model since its config was read. */
export interface ModelFacts {
  readonly modelFilename: string
  /** Only for a kind of model whose file describes its tensors. */
  readonly file?: FileSignature | undefined
  /** What a Python model's `auto_complete_config` made of `draftJson`, or what the far side says of a remote one. */
  readonly amended?: ConfigJson | undefined
  readonly autoComplete: boolean
  readonly defaultMaxBatchSize: number
  /** As placed on devices, for the reported config. */
  readonly placedGroups: readonly InstanceGroup[]
}

type Setting = Pick<ModelFacts, 'modelFilename' | 'placedGroups'>

/** The config for a Python model's `auto_complete_config`: in the form of the final one, but it may have gaps. */
export function draftJson(draft: ConfigDraft, facts: Setting): ConfigJson {
  return asReported(draft.source.message, draft, facts)
}

/** Finishes the config of a model that is no ensemble. Its draft has a backend. */
export function completeModel(
  draft: ConfigDraft,
  facts: ModelFacts,
): { config: ModelConfig | undefined; diagnostics: Diagnostic[] } {
  // Checks mark the fields that they refuse, and the same draft serves each version of the model.
  const report = new Report({ ...draft.source, places: draft.source.places.copy() })
  const rules = draft.source.rules!
  let { message } = draft.source

  if (facts.amended !== undefined) {
    message = amend(message, facts.amended, report)
    message = rules.complete?.(message, report.places) ?? message
    if (report.errorCount === 0) checkAmended(message, draft, report)
  }
  if (report.errorCount === 0) checkBlanks(message, report)
  if (report.errorCount === 0) message = fillMissingLists(message, rules, facts, report)
  if (report.errorCount === 0) {
    checkSettled(message, rules, report)
    if (facts.file) checkAgainstFile(message, facts.file, report)
  }
  const config =
    report.errorCount > 0
      ? undefined
      : withPaddedOutputs(
          { ...toModelConfig(asReported(message, draft, facts), draft.instanceGroups), rules },
          ({ dims }) => rules.padsRows === true && dims.includes(-1),
        )
  if (config) checkCacheable(config, report)
  const prefix = facts.amended === undefined ? '' : rules.amends!.prefix
  const diagnostics = report.diagnostics.map((found) => ({ ...found, message: prefix + found.message }))
  return { config: report.errorCount > 0 ? undefined : config, diagnostics }
}

/** The checks that the file has passed, again for the fields that the model may have changed. */
function checkAmended(message: ConfigMessage, draft: ConfigDraft, report: Report): void {
  checkRefused(message, report)
  checkBatchSize(message, report)
  checkTensors(message, report)
  if (!draft.source.message.dynamic_batching) checkPriorities(message, report)
  if (!draft.source.message.sequence_batching) checkSequence(message, report)
}

function fillMissingLists(
  message: ConfigMessage,
  rules: BackendRules,
  facts: ModelFacts,
  report: Report,
): ConfigMessage {
  const missing = SIDES.filter((side) => message[side].length === 0)
  if (facts.file && facts.autoComplete && (missing.length > 0 || rules.completesBatching))
    return autoComplete(message, facts.file, facts.defaultMaxBatchSize, report)
  if (missing.length === 0) return message
  if (!isAmendedByCode(rules)) {
    const silent = rules.amends?.source ?? `a ${rules.name} model's file`
    const isOff = facts.file || (rules.amends && !facts.autoComplete)
    const reason = isOff ? 'auto-completion is off' : `${silent} does not describe its tensors`
    report.error([], `the config must specify ${missing.map((side) => `'${side}'`).join(' and ')}, since ${reason}`)
  } else if (missing.length === SIDES.length) {
    report.warning(
      'no-tensors',
      [],
      `the config has no 'input' and no 'output', so the model can take and give no tensors`,
    )
  }
  return message
}

/** Adds the defaults that Triton shows in a loaded model's config. */
function asReported(message: ConfigMessage, draft: ConfigDraft, facts: Setting): ConfigMessage {
  const { dynamic_batching: batching, sequence_batching: sequence, max_batch_size: maxBatchSize } = message
  const { name: backend, platform = '' } = draft.source.rules!
  return {
    ...message,
    backend,
    platform: message.platform || platform,
    default_model_filename: facts.modelFilename,
    ...(batching && { dynamic_batching: withPreferredSize(withJsonPadValues(batching), maxBatchSize) }),
    ...(sequence && { sequence_batching: withSequenceDefaults(sequence, maxBatchSize) }),
    optimization: withDefaults('ModelOptimizationPolicy', {
      input_pinned_memory: { enable: true },
      output_pinned_memory: { enable: true },
      ...message.optimization,
    }),
    instance_group: facts.placedGroups.map(({ name, kind, count, gpus, passive }) => {
      const written = message.instance_group[draft.instanceGroups.findIndex((group) => group.name === name)]
      return withDefaults('ModelInstanceGroup', { ...written, name, kind: `KIND_${kind}`, count, gpus, passive })
    }),
  }
}
