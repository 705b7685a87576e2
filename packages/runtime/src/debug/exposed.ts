// Inner tensors are the outputs of an ensemble's twin, so the ensemble itself knows nothing of them.
import { exposeTensors } from '@consort/config'
import { Ensemble, type Servable } from '@consort/scheduler'
import type { LoadedVersion } from '../model-version.ts'
import { finderOf, inheritedLabels } from '../repository/load-ensemble.ts'

/** Made on first use. A reload makes another version, and so another twin. */
const twins = new WeakMap<LoadedVersion, LoadedVersion>()

/**
 * The version with all its tensors as outputs. It shares the original's holds, permits and statistics, and is added to
 * `versions`. A model that is no ensemble stays as it is.
 */
export function exposed(loaded: LoadedVersion, versions: WeakMap<Servable, number>): LoadedVersion {
  const ensemble = loaded.servable
  if (!(ensemble instanceof Ensemble)) return loaded
  const known = twins.get(loaded)
  if (known) return known

  const steps = loaded.steps.map((step) => exposed(step, versions))
  const models = steps.map(({ servable }) => servable.config)
  const { config, plan } = exposeTensors(ensemble.config, ensemble.plan, models)
  const original = { ensemble, keepsStatistics: true }
  const servable = new Ensemble(config, plan, finderOf(plan, steps), ensemble.context, original)
  const labels = plan.outputSlots.map((slot, output) => loaded.labels[output] ?? inheritedLabels(plan, slot, steps))
  const twin = { ...loaded, servable, steps, labels }
  twins.set(loaded, twin)
  versions.set(servable, loaded.version)
  return twin
}
