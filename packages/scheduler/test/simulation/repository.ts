// A random repository, as plain data. Each model may use only those before it.
import { times } from './chance.ts'
import { randomEnsemble } from './graph.ts'
import { BULK, FIXED, FLAG, TOKENS, VARIABLE } from './tensors.ts'

function randomFeatures(chance) {
  const rows = chance.oneIn(2)
  const has = {
    rows,
    conditions: rows && !chance.oneIn(3),
    padding: rows && chance.oneIn(3),
    streams: !chance.oneIn(rows ? 2 : 4),
    sequences: chance.oneIn(rows ? 4 : 2),
    scripts: chance.oneIn(3),
    errors: chance.oneIn(3),
    queueLimits: chance.oneIn(rows ? 3 : 5),
    cancellations: chance.oneIn(3),
    deaths: chance.oneIn(5),
    tightBudget: chance.oneIn(5),
    timeouts: chance.oneIn(10),
  }
  // In solitude there is one request at a time, so a full queue is its own doing.
  return { ...has, solitude: rows && has.queueLimits && !has.sequences && chance.oneIn(2) }
}

export function randomRepository(chance) {
  const has = randomFeatures(chance)
  const { rows } = has
  // Few types, so that most outputs fit some input.
  const types = rows ? [chance.pick(FIXED), chance.pick(FIXED), chance.pick(VARIABLE)] : []
  if (!rows || has.tightBudget) types.push(BULK, BULK)

  const models = []
  const add = (make) => {
    const name = `m${models.length}`
    models.push({ name, ...make(chance, { ...has, name, types }, models) })
  }
  for (let left = chance.between(2, 6); left > 0; left--) add(randomLeaf)
  for (let left = chance.between(1, 4); left > 0; left--) {
    add(randomEnsemble)
    if (has.scripts && chance.oneIn(2)) add(randomLeaf)
  }
  return { has, models, idleUs: chance.pick([2000, 1e6]), budgetBytes: has.tightBudget ? 2 ** 20 : 2 ** 26 }
}

function randomLeaf(chance, has, earlier) {
  const isFirst = earlier.length === 0
  const decoupled = has.streams && !isFirst && chance.oneIn(has.rows ? 3 : 2)
  const isStateful = has.sequences && !isFirst && chance.oneIn(3)
  // A model that forgets may serve several steps of one request, whose order is not defined.
  const memory = isStateful && chance.pick(decoupled ? ['own', 'none'] : ['own', 'implicit', 'none'])
  const callee = has.scripts && chance.oneIn(2) && chance.pick(earlier.filter((model) => !model.isStateful))
  const fanOut = decoupled ? chance.pick([2, 3, 5, 5, 150]) : 1
  const maxBatchSize = isStateful ? chance.between(1, 3) : has.rows && !isFirst ? chance.pick([0, 1, 2, 4, 8]) : 4
  const some = (types) => times(chance.between(1, 2), () => chance.pick(types))
  const leaf = {
    decoupled,
    isStateful,
    memory,
    callee,
    /** Opens two calls and reads the second first, which the paused first may block. */
    callsTwice: chance.oneIn(3),
    inputs: some(has.types),
    outputs: some(has.conditions ? [...has.types, FLAG] : has.types),
    salt: chance.below(2 ** 24),
    width: has.tightBudget ? chance.pick([1, 500, 8000]) : 1,
    count: chance.between(1, 3),
    slowness: chance.pick([0, 2, 12]),
    failOneIn: has.errors && chance.oneIn(2) ? 30 : 0,
    /** Some rows get outputs of another length. */
    isFickle: has.errors && maxBatchSize <= 1 && chance.oneIn(2),
    fanOut,
    cost: fanOut + 2 * (callee?.cost ?? 0),
    sendsFrom: chance.pick(['execute', 'a thread each', 'one thread']),
    maxBatchSize,
    batches: has.solitude || chance.oneIn(2),
    delayUs: chance.pick([0, 0, 300]),
    queueSize: has.queueLimits ? chance.pick([0, 1, 4]) : 0,
    strategy: chance.pick(['direct', 'oldest']),
    memories: [],
  }
  if (memory && memory !== 'none') leaf.memories.push(leaf.salt)
  if (!has.padding || decoupled || isStateful || maxBatchSize < 2 || chance.oneIn(3)) return leaf
  const withTokens = () => [TOKENS, ...times(chance.below(2), () => chance.pick([TOKENS, ...FIXED]))]
  return {
    ...leaf,
    inputs: withTokens(),
    outputs: withTokens(),
    batches: true,
    maxPadding: chance.pick([0.2, 0.2, 0.5]),
  }
}
