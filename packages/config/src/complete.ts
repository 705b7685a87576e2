import { checkSettled } from './checks/settled.ts'
import { SIDES } from './checks/tensors.ts'
import { toModelConfig } from './convert.ts'
import type { Diagnostic } from './diagnostic.ts'
import type { ConfigDraft } from './draft.ts'
import { withDefaults } from './json.ts'
import type { ConfigMessage } from './message.ts'
import { autoComplete, checkAgainstFile, type FileSignature } from './model-file.ts'
import type { InstanceGroup, ModelConfig } from './model.ts'
import { Report } from './report.ts'

/** What the runtime has found out about a model since its config was read. */
export interface ModelFacts {
  readonly backend: string
  readonly modelFilename: string
  /** Only for a kind of model whose file describes its tensors. */
  readonly file?: FileSignature | undefined
  readonly autoComplete: boolean
  readonly defaultMaxBatchSize: number
  /** As placed on devices, for the reported config. */
  readonly placedGroups: readonly InstanceGroup[]
}

/** Finishes the config of a model that is no ensemble. */
export function completeModel(
  draft: ConfigDraft,
  facts: ModelFacts,
): { config: ModelConfig | undefined; diagnostics: Diagnostic[] } {
  const report = new Report(draft.source)
  let message: ConfigMessage = { ...draft.source.message, backend: facts.backend }

  const missing = SIDES.filter((side) => message[side].length === 0)
  if (missing.length > 0 && facts.file && facts.autoComplete) {
    message = autoComplete(message, facts.file, facts.defaultMaxBatchSize, report)
  } else if (missing.length > 0) {
    const reason = facts.file
      ? 'auto-completion is off'
      : `a ${facts.backend} model's file does not describe its tensors`
    report.error([], `the config must specify ${missing.map((side) => `'${side}'`).join(' and ')}, since ${reason}`)
  }
  if (report.errorCount === 0) {
    checkSettled(message, report)
    if (facts.file) checkAgainstFile(message, facts.file, report)
  }
  const config =
    report.errorCount > 0 ? undefined : toModelConfig(asReported(message, draft, facts), draft.instanceGroups)
  return { config, diagnostics: report.diagnostics }
}

/** Adds the defaults that Triton shows in a loaded model's config. */
function asReported(message: ConfigMessage, draft: ConfigDraft, facts: ModelFacts): ConfigMessage {
  const { dynamic_batching: batching, max_batch_size: maxBatchSize } = message
  const lacksSizes = batching?.preferred_batch_size.length === 0 && maxBatchSize > 0
  return {
    ...message,
    platform: message.platform || (facts.backend === 'onnxruntime' ? 'onnxruntime_onnx' : ''),
    default_model_filename: facts.modelFilename,
    ...(lacksSizes && { dynamic_batching: { ...batching, preferred_batch_size: [maxBatchSize] } }),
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
