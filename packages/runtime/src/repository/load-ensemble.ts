import { compileEnsemble, type ConfigDraft, type Plan, type StepLookup } from '@consort/config'
import { Ensemble, type FindModel } from '@consort/scheduler'
import type { Catalog } from '../catalog.ts'
import type { LoadedVersion } from '../model-version.ts'
import { checkCacheFlag } from './cache.ts'
import type { LoadContext, Report } from './context.ts'
import { readLabels } from './labels.ts'
import type { ModelFolder } from './scan.ts'

/** Its steps must be in the catalog already. Each version has its own limits and statistics. */
export async function loadEnsemble(
  folder: ModelFolder,
  draft: ConfigDraft,
  versions: readonly number[],
  { catalog, scheduler, log }: LoadContext,
  report: Report,
): Promise<LoadedVersion[]> {
  const beganMs = performance.now()
  const { config, plan, diagnostics } = compileEnsemble(draft, lookupIn(catalog))
  report(...diagnostics)
  if (!config || !plan) return []
  report(...checkCacheFlag(draft, config, scheduler))

  const ownLabels = await readLabels(config, folder.directory)
  const labels = ownLabels.map((own, output) => own ?? inheritedLabels(plan, output, catalog))
  if (plan.maxInflightRequests > 0) {
    const message = `Ensemble model '${config.name}' configured with max_inflight_requests: ${plan.maxInflightRequests}`
    log.info({ model: config.name }, message)
  }
  const find: FindModel = (name, version) => catalog.find(name, version)?.loaded.servable
  const loadSeconds = (performance.now() - beganMs) / 1000
  return versions.map((version) => {
    return {
      servable: new Ensemble(config, plan, find, scheduler),
      version,
      labels,
      loadSeconds,
      close: async () => {},
    }
  })
}

function lookupIn(catalog: Catalog): StepLookup {
  return (name, version) => {
    const model = catalog.find(name, version)
    if (model) return { found: true, signature: model.config }
    const versions = catalog.versionsOf(name)
    const others = catalog.all().map(({ config }) => config.name)
    return { found: false, others, why: !versions ? 'unknown' : versions.length === 0 ? 'failed' : 'no-such-version' }
  }
}

function inheritedLabels(plan: Plan, output: number, catalog: Catalog): readonly string[] | undefined {
  const slot = plan.outputSlots[output]!
  const step = plan.steps[plan.slots[slot]!.writer]
  if (!step) return undefined
  const { config, loaded } = catalog.get(step.modelName, step.modelVersion)
  const port = step.outputs.find((port) => port.slot === slot)!
  return loaded.labels[config.outputs.findIndex(({ name }) => name === port.name)]
}
