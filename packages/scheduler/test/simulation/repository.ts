// A random repository, as plain data. Each model may use only those before it.
import { times } from './chance.ts'

export function randomRepository(chance) {
  const has = {
    streams: !chance.oneIn(4),
    sequences: chance.oneIn(2),
    scripts: chance.oneIn(3),
    errors: chance.oneIn(3),
    queueLimits: chance.oneIn(5),
    cancellations: chance.oneIn(3),
    deaths: chance.oneIn(5),
    tightBudget: chance.oneIn(5),
    timeouts: chance.oneIn(10),
  }
  const models = []
  const add = (make) => models.push({ name: `m${models.length}`, ...make(chance, has, models) })
  for (let left = chance.between(2, 6); left > 0; left--) add(randomLeaf)
  for (let left = chance.between(1, 4); left > 0; left--) {
    add(randomEnsemble)
    if (has.scripts && chance.oneIn(2)) add(randomLeaf)
  }
  return { has, models, idleUs: chance.pick([2000, 1e6]), budgetBytes: has.tightBudget ? 2 ** 20 : 2 ** 26 }
}

function randomLeaf(chance, has, earlier) {
  const decoupled = has.streams && earlier.length > 0 && chance.oneIn(2)
  const isStateful = has.sequences && earlier.length > 0 && chance.oneIn(3)
  // A model that forgets may serve several steps of one request, whose order is not defined.
  const memory = isStateful && chance.pick(decoupled ? ['own', 'none'] : ['own', 'implicit', 'none'])
  const callee = has.scripts && chance.oneIn(2) && chance.pick(earlier.filter((model) => !model.isStateful))
  const fanOut = decoupled ? chance.pick([2, 3, 5, 5, 150]) : 1
  const leaf = {
    decoupled,
    isStateful,
    memory,
    callee,
    /** Opens two calls and reads the second first, which the paused first may block. */
    callsTwice: chance.oneIn(3),
    inputs: chance.between(1, 2),
    outputs: chance.between(1, 2),
    salt: chance.below(2 ** 24),
    width: has.tightBudget ? chance.pick([1, 500, 8000]) : 1,
    count: chance.between(1, 3),
    slowness: chance.pick([0, 2, 12]),
    failOneIn: has.errors && chance.oneIn(2) ? 30 : 0,
    fanOut,
    cost: fanOut + 2 * (callee?.cost ?? 0),
    sendsFrom: chance.pick(['execute', 'a thread each', 'one thread']),
    batches: chance.oneIn(2),
    delayUs: chance.pick([0, 0, 300]),
    queueSize: has.queueLimits ? chance.pick([0, 1, 4]) : 0,
    strategy: chance.pick(['direct', 'oldest']),
    slots: chance.between(1, 3),
  }
  return { ...leaf, memories: memory && memory !== 'none' ? [leaf.salt] : [] }
}

/** Tensors of one stream feed any later step, until a decoupled step starts the next stream. */
function randomEnsemble(chance, has, earlier) {
  const steps = []
  const memories = []
  let tensors = times(chance.between(1, 2), (at) => `IN${at}`)
  let [fanOut, cost] = [1, 0]
  for (let left = chance.between(1, 6); left > 0; left--) {
    const fits = (model) => cost + fanOut * model.cost <= 500 && !model.memories.some((id) => memories.includes(id))
    const model = chance.pick(earlier.filter(fits))
    if (!model) break
    const inputs = times(model.inputs, () => chance.pick(chance.oneIn(2) ? tensors.slice(-2) : tensors))
    const outputs = times(model.outputs, (at) => `t${steps.length}_${at}`)
    steps.push({ model, inputs, outputs })
    memories.push(...model.memories)
    cost += fanOut * model.cost
    fanOut *= model.fanOut
    tensors = model.decoupled ? outputs : [...tensors, ...outputs]
  }
  const written = tensors.filter((name) => !name.startsWith('IN'))
  const outputNames = [...new Set([written.at(-1), chance.pick(written)])]
  const kept = stepsFor(steps, outputNames)
  const inputNames = [...new Set(kept.flatMap(({ inputs }) => inputs).filter((name) => name.startsWith('IN')))]
  return {
    steps: kept,
    inputNames,
    outputNames,
    inputs: inputNames.length,
    outputs: outputNames.length,
    decoupled: kept.some(({ model }) => model.decoupled),
    isStateful: kept.some(({ model }) => model.isStateful),
    limit: chance.pick([0, 0, 1, 2, 4]),
    memories,
    fanOut,
    cost,
  }
}

/** The steps that lead to `names`, in order, each with the indices of its outputs that are `wanted`. */
export function stepsFor(steps, names) {
  const needed = new Set(names)
  const kept = []
  for (const step of steps.toReversed()) {
    const wanted = [...step.outputs.keys()].filter((at) => needed.has(step.outputs[at]))
    if (wanted.length === 0) continue
    kept.unshift({ ...step, wanted })
    for (const name of step.inputs) needed.add(name)
  }
  return kept
}
