import { join } from 'node:path'
import { ParameterError, place, type BackendName, type OpenModel, type Placement } from '@consort/backends'
import {
  completeModel,
  draftJson,
  isBuiltIn,
  withSequenceTensors,
  type ConfigDraft,
  type ModelConfig,
} from '@consort/config'
import { ModelQueue, SequenceQueue } from '@consort/scheduler'
import { messageOf } from '@consort/tensor'
import { Holds } from '../holds.ts'
import type { LoadedVersion } from '../model-version.ts'
import { findBuiltIn, onCpu } from './built-in.ts'
import { checkCacheFlag } from './cache.ts'
import type { LoadContext, Report } from './context.ts'
import { readInitialStates } from './initial-states.ts'
import { readLabels } from './labels.ts'
import { chooseBackend, findModelFile } from './model-file.ts'
import { modelWarnings } from './model-warnings.ts'
import { LoadProblem } from './problem.ts'
import type { ModelFolder } from './scan.ts'
import type { Source } from './source.ts'
import { readWarmups } from './warmup.ts'

type Started = Omit<LoadedVersion, 'steps' | 'holds'>

interface Plan {
  readonly folder: ModelFolder
  readonly draft: ConfigDraft
  readonly backend: BackendName
  readonly placement: Placement
  readonly isStateful: boolean
}

/** Loads all of `versions` of a model that is no ensemble, or none. */
export async function loadModel(
  { model, scratch }: Source,
  versions: readonly number[],
  context: LoadContext,
  report: Report,
): Promise<LoadedVersion[]> {
  const { folder, draft } = model!
  const backend = await chooseBackend(draft, join(folder.directory, String(versions[0])))
  const groups = isBuiltIn(backend) ? draft.instanceGroups.map(onCpu) : draft.instanceGroups
  const placement = place(groups, backend, context.devices)
  for (const { severity, message, group } of placement.problems) {
    report(draft.diagnostic(severity, message, ['instance_group', group]))
  }
  if (placement.problems.some(({ severity }) => severity === 'error')) return []

  const loaded: LoadedVersion[] = []
  for (const version of versions) {
    try {
      const one = await loadVersion(
        { folder, draft, backend, placement, isStateful: draft.isStateful },
        version,
        context,
        report,
      )
      if (one) loaded.push(withHolds(one, scratch))
    } catch (error) {
      if (error instanceof LoadProblem) report(draft.diagnostic('error', error.message, error.path))
      else if (error instanceof ParameterError)
        report(draft.diagnostic('error', error.message, ['parameters', error.parameter]))
      else report(draft.diagnostic('error', `version ${version} failed to load: ${messageOf(error)}`))
    }
  }
  if (loaded.length === versions.length) return loaded
  for (const { holds } of loaded) holds.release()
  await Promise.all(loaded.map(({ holds }) => holds.freed))
  return []
}

/** A replacement worker reads the model's files again, so the version keeps them. */
function withHolds(started: Started, scratch: Holds | undefined): LoadedVersion {
  scratch?.take()
  let closed: Promise<void> | undefined
  const close = () =>
    (closed ??= started.close().then(async () => {
      scratch?.release()
      if (scratch?.isHeld === false) await scratch.freed
    }))
  return { ...started, steps: [], holds: new Holds(close), close }
}

async function loadVersion(
  plan: Plan,
  version: number,
  context: LoadContext,
  report: Report,
): Promise<Started | undefined> {
  const { folder, draft, backend, placement, isStateful } = plan
  const beganMs = performance.now()
  const { backends, autoComplete, defaultMaxBatchSize } = context
  const versionDirectory = join(folder.directory, String(version))
  const { filename, ...files } = isBuiltIn(backend)
    ? await findBuiltIn(draft, backend, folder.directory, version)
    : await findModelFile(draft, backend, versionDirectory)
  report(...(await modelWarnings(draft, backend, files.path, versionDirectory)))
  const { name, parameters, graphOptimizationLevel } = draft
  const { instances, groups } = placement
  const facts = { backend, modelFilename: filename, placedGroups: groups }
  const model = await backends.open({
    backend,
    name,
    version,
    directory: folder.directory,
    ...files,
    instances,
    isStateful,
    signal: context.signal,
    parameters,
    graphOptimizationLevel,
    draft: backend === 'python' && autoComplete ? draftJson(draft, facts) : undefined,
  })

  let loaded: Started | undefined
  try {
    const { file, amended } = model
    const { config, diagnostics } = completeModel(draft, { ...facts, file, amended, autoComplete, defaultMaxBatchSize })
    if (isStateful || !config?.sequence) {
      report(...diagnostics)
      if (!config) return undefined
      report(...checkCacheFlag(draft, config, context.scheduler))
      const labels = await readLabels(config, folder.directory)
      const started = await start(model, config, folder.directory, context)
      loaded = { ...started, version, labels, loadSeconds: (performance.now() - beganMs) / 1000 }
      return loaded
    }
  } finally {
    if (!loaded) await model.close()
  }
  // Its own code has made it stateful, which takes workers of another kind.
  return loadVersion({ ...plan, isStateful: true }, version, context, report)
}

async function start(
  model: OpenModel,
  config: ModelConfig,
  directory: string,
  { scheduler }: LoadContext,
): Promise<Pick<LoadedVersion, 'servable' | 'close'>> {
  const inner = withSequenceTensors(config)
  const initialStates = await readInitialStates(config, directory)
  const instances = await model.start(inner, await readWarmups(inner, initialStates, directory))
  if (!config.sequence) return { servable: new ModelQueue(config, instances[0]!, scheduler), close: model.close }
  const servable = new SequenceQueue(config, instances, initialStates, scheduler)
  const close = () => {
    servable.close()
    return model.close()
  }
  return { servable, close }
}
