import type { OpenModel } from '@consort/backends'
import { completeModel, withSequenceTensors, type ModelConfig } from '@consort/config'
import { ModelQueue, SequenceQueue } from '@consort/scheduler'
import { Holds } from '../holds.ts'
import type { LoadedVersion } from '../model-version.ts'
import { checkCacheFlag } from './cache.ts'
import { verifyChecksums } from './checksums.ts'
import type { LoadContext, Report } from './context.ts'
import { Fingerprint } from './fingerprint.ts'
import { readInitialStates } from './initial-states.ts'
import { readLabels } from './labels.ts'
import { locateVersion, planModel, versionFailure, type ModelPlan } from './plan-model.ts'
import type { Source } from './source.ts'
import { readWarmups } from './warmup.ts'

type Started = Omit<LoadedVersion, 'steps' | 'holds'>

/** Loads all of `versions` of a model that is no ensemble, or none. */
export async function loadModel(
  { model, scratch }: Source,
  versions: readonly number[],
  context: LoadContext,
  report: Report,
): Promise<LoadedVersion[]> {
  await verifyChecksums(model!, context.signal)
  const plan = await planModel(model!, versions, context.devices, report)
  if (!plan) return []

  const loaded: LoadedVersion[] = []
  for (const version of versions) {
    try {
      const one = await loadVersion(plan, version, context, report)
      if (one) loaded.push(withHolds(one, scratch))
    } catch (error) {
      report(versionFailure(plan.draft, version, error))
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
  plan: ModelPlan,
  version: number,
  context: LoadContext,
  report: Report,
): Promise<Started | undefined> {
  const { folder, draft, backend } = plan
  const beganMs = performance.now()
  const { backends, autoComplete, defaultMaxBatchSize } = context
  const { source, facts } = await locateVersion(plan, version, autoComplete, report)
  const fingerprint = backend.runsCode ? await Fingerprint.take(folder.directory, version) : undefined
  let loaded: Started | undefined
  const checkUnchanged = async () => loaded && fingerprint?.check()
  const model = await backends.open(backend, { ...source, signal: context.signal, checkUnchanged })
  try {
    const { file, amended, addresses } = model
    const { config, diagnostics } = completeModel(draft, { ...facts, file, amended, autoComplete, defaultMaxBatchSize })
    report(...diagnostics)
    if (!config) return undefined
    report(...checkCacheFlag(draft, config, context.scheduler.cache !== undefined))
    const labels = await readLabels(config, folder.directory)
    const started = await start(model, config, folder.directory, context)
    await fingerprint?.settle()
    const loadSeconds = (performance.now() - beganMs) / 1000
    return (loaded = { ...started, version, labels, outage: model.outage, addresses, loadSeconds })
  } finally {
    if (!loaded) await model.close()
  }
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
