// A model as it was read, before any of it is loaded.
import { backendOfDraft } from '@consort/backends'
import { readConfig, selectVersions, type ConfigDraft, type Diagnostic, type WarningCode } from '@consort/config'
import type { Holds } from '../holds.ts'
import { markFiles, type Marks } from './marks.ts'
import type { ModelFolder, Repositories } from './scan.ts'

export interface Source {
  readonly name: string
  /** Undefined if `diagnostics` has an error. */
  readonly model: SoundModel | undefined
  readonly diagnostics: readonly Diagnostic[]
  readonly marks: Marks
  /** Whether a load call gave its config. */
  readonly isOverride: boolean
  /** An ensemble's own, by output, once they have been read. */
  readonly labels?: ReadonlyMap<string, readonly string[] | undefined>
  /** Keeps the files that a load call gave. */
  readonly scratch?: Holds | undefined
}

export interface SoundModel {
  readonly folder: ModelFolder
  readonly draft: ConfigDraft
  /** Those that its policy selects. */
  readonly versions: readonly number[]
}

/** Undefined if no repository has the model. `config` takes the place of its config file. */
export async function readSource(
  repositories: Repositories,
  name: string,
  { earlier, config }: { earlier?: Marks | undefined; config?: string | undefined } = {},
): Promise<Source | undefined> {
  const directories = await repositories.locate(name)
  if (directories.length === 0) return undefined
  // Before the config is read, so that an edit in between counts as a change.
  const marks = await markFiles(directories[0]!, earlier)
  const { folder, diagnostics } = await repositories.read(name, directories)
  const isOverride = config !== undefined
  const given = folder && isOverride ? { ...folder, file: 'the config parameter', text: config } : folder
  return { name, model: given && checkFolder(given, diagnostics), diagnostics, marks, isOverride }
}

/** Adds what is wrong to `diagnostics`. */
export function checkFolder(folder: ModelFolder, diagnostics: Diagnostic[]): SoundModel | undefined {
  const { draft, diagnostics: found } = readConfig(
    { model: folder.name, file: folder.file, text: folder.text },
    folder.backends,
  )
  diagnostics.push(...found)
  if (!draft) return undefined
  const report = (severity: Diagnostic['severity'], message: string, fix: string, code?: WarningCode): undefined =>
    void diagnostics.push(draft.diagnostic(severity, message, ['version_policy'], { code, fix }))

  // Some models need no files in a version folder, and git does not keep an empty one.
  const needsNone = draft.backend === 'ensemble' || backendOfDraft(draft)?.isVersionless
  const available = folder.versions.length === 0 && needsNone ? [1] : folder.versions
  const { versions, missing } = selectVersions(draft.versionPolicy, available)
  if (versions.length === 0) {
    const [why, fix] =
      available.length === 0
        ? ['it has no version folder such as 1/', `make a folder 1/, and put the model's file in it`]
        : ['its version_policy selects none', `select from the versions that it has: ${available.join(', ')}`]
    return report('error', `at least one version must be available, but ${why}`, fix)
  }
  for (const version of missing)
    report(
      'warning',
      `version ${version} is in the policy, but has no folder`,
      'add it, or take it out',
      'missing-version',
    )
  return { folder, draft, versions }
}
