import type { Compiled, Diagnostic } from '@consort/config'

/** A note says what the files alone cannot settle. */
export interface Finding extends Omit<Diagnostic, 'severity' | 'code'> {
  readonly code?: Diagnostic['code'] | undefined
  readonly severity: Diagnostic['severity'] | 'note'
}

export interface InspectedModel {
  readonly name: string
  /** A `blocked` ensemble has no error of its own, but a model below it has. */
  readonly state: 'sound' | 'invalid' | 'blocked' | 'uncertain'
  /** Its config's, if that was read. */
  readonly text: string | undefined
  /** Empty unless it is an ensemble, and undefined if its config has errors. */
  readonly stepModels: readonly string[] | undefined
  /** Those that would be served. */
  readonly versions: readonly number[]
  /** The versions whose config is known. That of an `uncertain` model is the one that its files give. */
  readonly compiled: ReadonlyMap<number, Compiled>
  /** Whether loading may give it another config. */
  readonly isInDoubt: boolean
  readonly findings: readonly Finding[]
}

export interface InspectContext {
  readonly autoComplete: boolean
  readonly defaultMaxBatchSize: number
  readonly hasCache: boolean
  readonly python: string | undefined
  /** The models that have been inspected, which takes in an ensemble's steps. */
  readonly models: ReadonlyMap<string, InspectedModel>
}

/** What inspecting a model with a sound config adds. */
export interface Outcome extends Pick<InspectedModel, 'compiled' | 'isInDoubt' | 'findings'> {
  readonly runsBatches: boolean
}

export function compiledOf(model: InspectedModel | undefined, version = -1): Compiled | undefined {
  return model?.compiled.get(version === -1 ? Math.max(...model.versions) : version)
}

export function asNote(diagnostic: Diagnostic): Finding {
  return { ...diagnostic, severity: 'note', code: undefined }
}

export function isError({ severity }: Finding): boolean {
  return severity === 'error'
}
