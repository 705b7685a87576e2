import { join } from 'node:path'
import { ParameterError, place, type BackendName, type Placement } from '@consort/backends'
import { completeModel, draftJson, type ConfigDraft } from '@consort/config'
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
  const { backends, scheduler, autoComplete, defaultMaxBatchSize } = context
  const { filename, path, sizeBytes } = await findModelFile(draft, backend, join(folder.directory, String(version)))
  const { name, parameters, graphOptimizationLevel } = draft
  const { instances, groups } = placement
  const facts = { backend, modelFilename: filename, placedGroups: groups }
  const model = await backends.open({
    backend,
    name,
    version,
    directory: folder.directory,
    path,
    sizeBytes,
    instances,
    parameters,
    graphOptimizationLevel,
    draft: backend === 'python' && autoComplete ? draftJson(draft, facts) : undefined,
  })

  let loaded: LoadedVersion | undefined
  try {
    const { file, amended } = model
    const { config, diagnostics } = completeModel(draft, { ...facts, file, amended, autoComplete, defaultMaxBatchSize })
    report(...diagnostics)
    if (!config) return undefined
    if (config.decoupled && backend === 'onnxruntime') {
      throw new LoadProblem('an ONNX model gives one response, so it cannot be decoupled', ['model_transaction_policy'])
    }
    const labels = await readLabels(config, folder.directory)
    const started = await model.start(config, await readWarmups(config, folder.directory))
    loaded = { servable: new ModelQueue(config, started, scheduler), version, labels, close: model.close }
    return loaded
  } finally {
    if (!loaded) await model.close()
  }
}
