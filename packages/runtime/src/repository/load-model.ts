import { join } from 'node:path'
import { ParameterError, place, type BackendName, type OpenModel, type Placement } from '@consort/backends'
import { completeModel, type ConfigDraft } from '@consort/config'
import { ModelQueue } from '@consort/scheduler'
import { messageOf } from '@consort/tensor'
import type { LoadedVersion } from '../model-version.ts'
import type { LoadContext, Report } from './context.ts'
import { readLabels } from './labels.ts'
import { chooseBackend, findModelFile } from './model-file.ts'
import { LoadProblem } from './problem.ts'
import type { ModelFolder } from './scan.ts'
import { readWarmups } from './warmup.ts'

interface Plan {
  readonly folder: ModelFolder
  readonly draft: ConfigDraft
  readonly backend: BackendName
  readonly placement: Placement
}

/** Loads all of `versions` of a model that is no ensemble, or none. */
export async function loadModel(
  folder: ModelFolder,
  draft: ConfigDraft,
  versions: readonly number[],
  context: LoadContext,
  report: Report,
): Promise<LoadedVersion[]> {
  const backend = await chooseBackend(draft, join(folder.directory, String(versions[0])))
  const placement = place(draft.instanceGroups, backend, context.devices)
  for (const { severity, message, group } of placement.problems) {
    report(draft.diagnostic(severity, message, ['instance_group', group]))
  }
  if (placement.problems.some(({ severity }) => severity === 'error')) return []

  const loaded: LoadedVersion[] = []
  for (const version of versions) {
    try {
      const one = await loadVersion({ folder, draft, backend, placement }, version, context, report)
      if (one) loaded.push(one)
    } catch (error) {
      if (error instanceof LoadProblem) report(draft.diagnostic('error', error.message, error.path))
      else if (error instanceof ParameterError)
        report(draft.diagnostic('error', error.message, ['parameters', error.parameter]))
      else report(draft.diagnostic('error', `version ${version} failed to load: ${messageOf(error)}`))
    }
  }
  if (loaded.length === versions.length) return loaded
  await Promise.all(loaded.map((version) => version.close()))
  return []
}

async function loadVersion(
  plan: Plan,
  version: number,
  context: LoadContext,
  report: Report,
): Promise<LoadedVersion | undefined> {
  const { folder, draft, backend, placement } = plan
  const { backends, clock, budget, autoComplete, defaultMaxBatchSize } = context
  const { filename, path, sizeBytes } = await findModelFile(draft, backend, join(folder.directory, String(version)))
  const { name, parameters, graphOptimizationLevel } = draft
  const { instances, groups } = placement
  const source = { backend, name, version, path, sizeBytes, instances, parameters, graphOptimizationLevel }
  const model: OpenModel = await backends.open(source)

  let loaded: LoadedVersion | undefined
  try {
    const facts = { backend, modelFilename: filename, file: model.file, autoComplete, defaultMaxBatchSize }
    const { config, diagnostics } = completeModel(draft, { ...facts, placedGroups: groups })
    report(...diagnostics)
    if (!config) return undefined
    if (config.decoupled) throw new LoadProblem('decoupled models are not supported', ['model_transaction_policy'])
    const labels = await readLabels(config, folder.directory)
    const started = await model.start(config, await readWarmups(config, folder.directory))
    loaded = { servable: new ModelQueue(config, started, clock, budget), version, labels, close: model.close }
    return loaded
  } finally {
    if (!loaded) await model.close()
  }
}
