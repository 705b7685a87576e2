import { isDeepStrictEqual } from 'node:util'
import { compileEnsemble, type Plan, type StepLookup } from '@consort/config'
import { Ensemble, type FindModel } from '@consort/scheduler'
import { Holds } from '../holds.ts'
import type { LoadedVersion } from '../model-version.ts'
import { checkCacheFlag } from './cache.ts'
import type { LoadContext, Report } from './context.ts'
import type { Source } from './source.ts'

/**
 * Ties an ensemble to the versions of its steps that are in the catalog, and holds them. Each version has its own limits
 * and statistics. Unless its source `isNew`, a version whose steps are the same stays as it is.
 */
export function loadEnsemble(source: Source, isNew: boolean, context: LoadContext, report: Report): LoadedVersion[] {
  const { catalog, scheduler, log } = context
  const beganMs = performance.now()
  const { draft } = source.model!
  const { config, plan, diagnostics } = compileEnsemble(draft, lookupIn(context))
  report(...diagnostics)
  if (!config || !plan) return []
  report(...checkCacheFlag(draft, config, scheduler.cache !== undefined))

  const { name } = config
  const steps = plan.steps.map(({ modelName, modelVersion }) => catalog.get(modelName, modelVersion).loaded)
  const serving = catalog.loadedOf(name)
  if (!isNew && serving.length > 0 && steps.every((step, at) => serving[0]!.steps[at] === step)) return serving

  const labels = config.outputs.map(
    ({ name }, output) => source.labels?.get(name) ?? inheritedLabels(plan, plan.outputSlots[output]!, steps),
  )
  if (isNew && plan.maxInflightRequests > 0) {
    const message = `Ensemble model '${name}' configured with max_inflight_requests: ${plan.maxInflightRequests}`
    log.info({ model: name }, message)
  }
  const loadSeconds = (performance.now() - beganMs) / 1000
  const find = finderOf(plan, steps)
  return source.model!.versions.map((version) => {
    const before = [...catalog.retired(name), ...serving].findLast((old) => old.version === version)?.servable
    const predecessor = before instanceof Ensemble ? { ensemble: before, keepsStatistics: !isNew } : undefined
    const servable = new Ensemble(config, plan, find, scheduler, predecessor)
    return { servable, version, labels, loadSeconds, steps, holds: holdAll(steps), close: closeNothing }
  })
}

// These closures stand apart, so that a version does not keep the one before it in memory.
export function finderOf(plan: Plan, steps: readonly LoadedVersion[]): FindModel {
  const byName = new Map<string, Map<number, LoadedVersion>>()
  plan.steps.forEach(({ modelName, modelVersion }, at) => {
    byName.set(modelName, (byName.get(modelName) ?? new Map<number, LoadedVersion>()).set(modelVersion, steps[at]!))
  })
  return (name, version) => byName.get(name)?.get(version)?.servable
}

function holdAll(steps: readonly LoadedVersion[]): Holds {
  for (const { holds } of steps) holds.take()
  return new Holds(async () => {
    for (const { holds } of steps) holds.release()
  })
}

async function closeNothing(): Promise<void> {}

function lookupIn({ catalog, wantedNames, wasUnloaded }: LoadContext): StepLookup {
  return (name, version) => {
    const model = catalog.find(name, version)
    if (model) return { found: true, signature: model.config }
    if (wasUnloaded(name)) return { found: false, why: 'unloaded' }
    const others = wantedNames()
    const why = catalog.versionsOf(name) ? 'no-such-version' : others.includes(name) ? 'failed' : 'unknown'
    return { found: false, why, others }
  }
}

/** A merged tensor has labels if all of its parts that have any have the same. */
export function inheritedLabels(
  plan: Plan,
  slot: number,
  steps: readonly LoadedVersion[],
): readonly string[] | undefined {
  const { writer, merge } = plan.slots[slot]!
  if (merge !== -1) {
    const lists = plan.merges[merge]!.sources.map((source) => inheritedLabels(plan, source.slot, steps))
    const [first, ...rest] = lists.filter((labels) => labels !== undefined)
    return rest.every((labels) => isDeepStrictEqual(labels, first)) ? first : undefined
  }
  const port = plan.steps[writer]?.outputs.find((port) => port.slot === slot)
  if (!port) return undefined
  const { servable, labels } = steps[writer]!
  return labels[servable.config.outputs.findIndex(({ name }) => name === port.name)]
}
