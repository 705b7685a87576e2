// What is settled about a model before any of it is opened. Loading it and checking it both start here.
import { join } from 'node:path'
import {
  ParameterError,
  place,
  type BackendName,
  type DevicePolicy,
  type ModelSource,
  type Placement,
} from '@consort/backends'
import { draftJson, isBuiltIn, type ConfigDraft, type Diagnostic, type ModelFacts } from '@consort/config'
import { messageOf } from '@consort/tensor'
import { findBuiltIn, onCpu } from './built-in.ts'
import type { Report } from './context.ts'
import { chooseBackend, findModelFile } from './model-file.ts'
import { modelWarnings } from './model-warnings.ts'
import { LoadProblem } from './problem.ts'
import type { ModelFolder } from './scan.ts'
import type { SoundModel } from './source.ts'

export interface ModelPlan {
  readonly folder: ModelFolder
  readonly draft: ConfigDraft
  readonly backend: BackendName
  readonly placement: Placement
  readonly isStateful: boolean
}

/** Undefined if its instances cannot be placed. Throws if it has no backend. */
export async function planModel(
  { folder, draft }: SoundModel,
  versions: readonly number[],
  devices: DevicePolicy,
  report: Report,
): Promise<ModelPlan | undefined> {
  const backend = await chooseBackend(draft, join(folder.directory, String(versions[0])))
  const groups = isBuiltIn(backend) || backend === 'remote' ? draft.instanceGroups.map(onCpu) : draft.instanceGroups
  const placement = place(groups, backend, devices)
  for (const { severity, message, group } of placement.problems) {
    report(draft.diagnostic(severity, message, ['instance_group', group]))
  }
  if (placement.problems.some(({ severity }) => severity === 'error')) return undefined
  return { folder, draft, backend, placement, isStateful: draft.isStateful }
}

/** Throws if a file that the version needs is not there. */
export async function locateVersion(
  { folder: { directory }, draft, backend, placement, isStateful }: ModelPlan,
  version: number,
  autoComplete: boolean,
  report: Report,
): Promise<{ source: ModelSource; facts: Pick<ModelFacts, 'backend' | 'modelFilename' | 'placedGroups'> }> {
  const versionDirectory = join(directory, String(version))
  const findFiles = async () => {
    if (backend === 'remote') return { filename: '', path: '', sizeBytes: 0, remote: { draft, autoComplete } }
    if (isBuiltIn(backend)) return findBuiltIn(draft, backend, directory, version)
    return findModelFile(draft, backend, versionDirectory)
  }
  const { filename, ...files } = await findFiles()
  report(...(await modelWarnings(draft, backend, files.path, versionDirectory)))
  const { name, parameters, graphOptimizationLevel } = draft
  const { instances, groups } = placement
  const facts = { backend, modelFilename: filename, placedGroups: groups }
  const source = {
    backend,
    name,
    version,
    directory,
    ...files,
    instances,
    isStateful,
    parameters,
    graphOptimizationLevel,
    draft: backend === 'python' && autoComplete ? draftJson(draft, facts) : undefined,
  }
  return { source, facts }
}

export function versionFailure(draft: ConfigDraft, version: number, error: unknown): Diagnostic {
  if (error instanceof LoadProblem) return draft.diagnostic('error', error.message, error.path, { fix: error.fix })
  if (error instanceof ParameterError) return draft.diagnostic('error', error.message, ['parameters', error.parameter])
  return draft.diagnostic('error', `version ${version} failed to load: ${messageOf(error)}`)
}
