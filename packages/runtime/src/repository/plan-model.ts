// What is settled about a model before any of it is opened. Loading it and checking it both start here.
import { join } from 'node:path'
import { LoadProblem, place } from '@consort/backends'
import type { BackendDefinition, DevicePolicy, ModelSource, Placement } from '@consort/backends'
import { draftJson, withBackend, type ConfigDraft, type Diagnostic, type ModelFacts } from '@consort/config'
import { messageOf } from '@consort/tensor'
import type { Report } from './context.ts'
import { checkPointers } from './lfs-pointers.ts'
import { chooseBackend, findModelFile } from './model-file.ts'
import type { ModelFolder } from './scan.ts'
import type { SoundModel } from './source.ts'

export interface ModelPlan {
  readonly folder: ModelFolder
  readonly draft: ConfigDraft
  readonly backend: BackendDefinition
  readonly placement: Placement
}

/** Undefined if its config does not suit its backend, or its instances cannot be placed. Throws if it has no backend. */
export async function planModel(
  { folder, draft: written }: SoundModel,
  versions: readonly number[],
  devices: DevicePolicy,
  report: Report,
): Promise<ModelPlan | undefined> {
  const backend = await chooseBackend(written, folder, versions[0]!)
  const { draft, diagnostics } = withBackend(written, backend)
  const placement = place(draft.instanceGroups, backend, devices)
  for (const { severity, message, group } of placement.problems) {
    diagnostics.push(draft.diagnostic(severity, message, ['instance_group', group]))
  }
  report(...diagnostics)
  return diagnostics.some(({ severity }) => severity === 'error') ? undefined : { folder, draft, backend, placement }
}

/** Throws if a file that the version needs is not there. */
export async function locateVersion(
  { folder: { directory }, draft, backend, placement }: ModelPlan,
  version: number,
  autoComplete: boolean,
  report: Report,
): Promise<{ source: ModelSource; facts: Pick<ModelFacts, 'modelFilename' | 'placedGroups'> }> {
  const { filename, path } = await findModelFile(draft, backend, directory, version)
  for (const message of await checkPointers(path, backend, join(directory, String(version)))) {
    report(draft.diagnostic('warning', message, [], { code: 'lfs-pointer' }))
  }
  const facts = { modelFilename: filename, placedGroups: placement.groups }
  const incomplete = autoComplete && backend.amends ? draftJson(draft, facts) : undefined
  return { source: { draft, version, directory, path, instances: placement.instances, incomplete }, facts }
}

export function versionFailure(draft: ConfigDraft, version: number, error: unknown): Diagnostic {
  if (error instanceof LoadProblem) return draft.diagnostic('error', error.message, error.path, { fix: error.fix })
  return draft.diagnostic('error', `version ${version} failed to load: ${messageOf(error)}`)
}
