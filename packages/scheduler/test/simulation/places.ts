// Where a random repository's instances run.
import { times } from './chance.ts'

/** Gives `repository` GPUs. An instance `reads` some, and dies with its `host`, if that is a GPU's. */
export function addGpus(repository, chance) {
  const { has, models } = repository
  const oneGpu = chance.oneIn(4)
  const gpus = times(oneGpu ? 1 : chance.between(1, 3), (gpu) => gpu)
  const tightGpus = chance.oneIn(2)
  Object.assign(has, { oneGpu, tightGpus, gpuDeaths: chance.oneIn(3), lostAccess: !oneGpu && chance.oneIn(4) })
  const smallBytes = has.tightBudget ? [2 ** 12, 2 ** 18] : [2 ** 5, 2 ** 7, 2 ** 10]
  repository.gpuBytes = gpus.map(() => (tightGpus ? chance.pick(smallBytes) : 2 ** 26))

  const onCpu = () => ({ reads: [] })
  const onGpu = (gpu = chance.pick(gpus)) => ({ reads: [gpu], host: gpu })
  const inPython = () => ({ reads: chance.oneIn(2) ? gpus : [chance.pick(gpus)] })
  for (const model of models.filter(({ steps }) => !steps)) {
    const home = chance.pick(gpus)
    const together = () => onGpu(home)
    const spread = (at) => onGpu((home + at) % gpus.length)
    const mixed = () => chance.pick([onCpu, onGpu, onGpu, inPython])()
    model.places = times(
      model.count,
      oneGpu ? together : chance.pick([onCpu, together, spread, spread, mixed, inPython]),
    )
    model.keepsOnGpu = chance.oneIn(2)
    model.ignoresHints = !oneGpu && chance.oneIn(4)
    /** Some of its executions outlast the time for which a call waits for its GPU. */
    model.lingers = model.count > 1 && chance.oneIn(2)
    model.isCached = !model.decoupled && !model.isStateful && !model.callee && chance.oneIn(6)
  }
}
