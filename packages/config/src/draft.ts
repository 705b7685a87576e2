import { backendField, type BackendRules } from './backend.ts'
import { toInstanceGroups, toVersionPolicy } from './convert.ts'
import type { Diagnostic } from './diagnostic.ts'
import type { ConfigMessage } from './message.ts'
import type { InstanceGroup, VersionPolicy } from './model.ts'
import { diagnose, type Detail, type Origin } from './report.ts'
import type { Path } from './text/places.ts'

/** A config that is sound by itself. What is left to settle takes the model's file, or an ensemble's step models. */
export interface ConfigDraft {
  readonly name: string
  /** 'ensemble', 'onnxruntime', 'javascript', 'python' and so on; undefined if the file does not tell. */
  readonly backend: string | undefined
  /** The field that says so. */
  readonly backendField: Path
  readonly modelFilename: string | undefined
  readonly versionPolicy: VersionPolicy
  /** Empty for an ensemble, and otherwise never. */
  readonly instanceGroups: readonly InstanceGroup[]
  readonly parameters: Readonly<Record<string, string>>
  /** Each once. Empty unless it is an ensemble. */
  readonly stepModels: readonly string[]
  /** Those that the file lists. */
  readonly outputs: readonly { readonly name: string; readonly labelFilename?: string | undefined }[]
  /** For this package, and for the model's backend. */
  readonly source: Source
  /** Places a problem at a field, such as `['instance_group', 0, 'gpus']`, or as near to it as the file goes. */
  diagnostic(severity: Diagnostic['severity'], message: string, path?: Path, detail?: Detail): Diagnostic
}

export interface Source extends Origin {
  readonly message: ConfigMessage
  readonly shortForm: boolean
  readonly backend: string | undefined
  /** Undefined unless there is a backend of that name. */
  readonly rules: BackendRules | undefined
}

export function toDraft(source: Source): ConfigDraft {
  const { message } = source
  const steps = message.ensemble_scheduling?.step
  return {
    name: message.name,
    backend: source.backend,
    backendField: backendField(message),
    modelFilename: message.default_model_filename || undefined,
    versionPolicy: toVersionPolicy(message),
    instanceGroups: steps ? [] : toInstanceGroups(message),
    parameters: Object.fromEntries(Object.entries(message.parameters).map(([key, value]) => [key, value.string_value])),
    stepModels: [...new Set(steps?.map((step) => step.model_name))],
    outputs: message.output.map(({ name, label_filename }) => ({ name, labelFilename: label_filename })),
    source,
    diagnostic: (severity, text, path = [], detail) => diagnose(source, severity, path, text, detail),
  }
}
