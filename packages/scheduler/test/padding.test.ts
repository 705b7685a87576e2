import assert from 'node:assert'
import t from 'tap'
import { decidePaddedBatch } from '../dist/queue/padded-batch.js'
import { Chance, times } from './simulation/chance.ts'
import { drain, rows, World } from './support.ts'

/** The batches that a backlog of these lengths makes, each as its requests' places in the backlog, from 1. */
function batchesOf(batcher, lengths, priorities = []) {
  const world = new World()
  const backend = world.model('m', { extra: `dynamic_batching { pad { input: "X" } ${batcher} }` })
  world.call('m', [rows(8, 0)])
  lengths.forEach((length, at) => world.call('m', [rows(1, at + 1, length)], { priority: priorities[at] ?? 0 }))
  drain(backend)
  assert(world.isClean)
  return backend.batches.slice(1).join(' | ')
}

t.test('a backlog is grouped by length', async (t) => {
  const mixed = [10, 40, 6, 9, 38, 10]
  t.equal(batchesOf('', mixed), '1,6,4,3 | 2,5', 'the oldest, then the nearest')
  t.equal(batchesOf('max_padding: 0', mixed), '1,6 | 2 | 3 | 4 | 5')
  t.equal(batchesOf('max_padding: 1', mixed), '1,6,4,3,5,2')
  t.equal(batchesOf('preferred_batch_size: 2', mixed), '1,6 | 2,5 | 3,4')
  t.equal(batchesOf('preserve_ordering: true', mixed), '1 | 2 | 3,4 | 5 | 6')
  const levels = 'priority_levels: 2 default_priority_level: 2'
  t.equal(batchesOf(levels, mixed, [2, 1, 2, 1, 2, 2]), '2 | 4,1,6,3 | 5', 'nobody passes a higher priority')
  t.equal(batchesOf('', [10, 6]), '1,2', 'exactly the share')
})

t.test("a worker's padded inputs count against the budget, and a batch shrinks to fit", async (t) => {
  const world = new World(2 ** 20)
  const backend = world.model('m', {
    extra: 'dynamic_batching { pad { input: "X" } trim { output: "Y" like: "X" } max_padding: 1 }',
    joinsBatches: true,
  })
  world.call('m', [rows(8, 0)])
  for (let at = 1; at <= 8; at++) world.call('m', [rows(1, at, at === 1 ? 40_000 : 1)])
  backend.finish()
  t.equal(backend.batches[1].length, 4)
  t.ok(world.budget.usedBytes > 5 * 160_000 && world.budget.usedBytes <= 2 ** 20)
  drain(backend)
  t.ok(world.isClean)
})

t.test('a group waits for the delay, unless a whole batch is held up behind it', async (t) => {
  const world = new World()
  const batcher = 'pad { input: "X" } preferred_batch_size: 3 max_queue_delay_microseconds: 100'
  const backend = world.model('m', { count: 4, extra: `dynamic_batching { ${batcher} }` })
  const send = (value, length) => world.call('m', [rows(1, value, length)])
  send(1, 5)
  world.clock.advance(50)
  send(2, 50)
  send(3, 6)
  world.clock.advance(49)
  t.same(backend.batches, [])
  world.clock.advance(1)
  t.same(backend.batches, [[1, 3]])
  for (const value of [4, 5, 6]) send(value, 5)
  t.same(backend.batches.slice(1), [[2], [4, 5, 6]])
  drain(backend)
  t.ok(world.isClean)
})

/** Input 0 is padded on two axes, input 1 is padded and optional, and input 2 is not padded. */
function randomCase(chance) {
  const maxBatchSize = chance.between(1, 12)
  const preserveOrdering = chance.oneIn(4)
  const sizes = times(chance.between(1, 2), () => chance.between(1, maxBatchSize)).sort((a, b) => a - b)
  const longest = chance.pick([2, 6, 30])
  let list = {}
  const queue = times(chance.between(1, 24), () => {
    if (!preserveOrdering && chance.oneIn(8)) list = {}
    const rows = chance.oneIn(4) ? chance.between(0, maxBatchSize) : 1
    const shaped = (...dims) => ({ shape: [rows, ...dims] })
    const first = shaped(chance.between(0, longest), 3, chance.between(4, 5))
    const inputs = [first, chance.oneIn(8) ? undefined : shaped(chance.between(1, longest)), shaped(900)]
    return { rows, inputs, arrivalUs: chance.below(100), place: { list } }
  })
  const element = new Uint8Array(1)
  const maxShare = chance.pick([0, 0.1, 0.2, 0.5, 1])
  return {
    queue,
    maxBatchSize,
    policy: { preferredSizes: sizes, maxQueueDelayUs: chance.pick([0, 50, 1000]), preserveOrdering },
    padding: { maxShare, inputs: [true, true, false], elements: [element, element, undefined] },
  }
}

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0)
const count = (shape) => shape.reduce((product, size) => product * size, 1)

function paddedShare(calls) {
  let [real, all] = [0, 0]
  for (const index of calls[0].inputs[1] ? [0, 1] : [0]) {
    const shapes = calls.map(({ inputs }) => inputs[index].shape)
    const along = (axis) => shapes.map((shape) => shape[axis])
    real += sum(shapes.map(count))
    all += count(shapes[0].map((_, axis) => (axis === 0 ? sum(along(0)) : Math.max(...along(axis)))))
  }
  return all && (all - real) / all
}

t.test('every decision keeps the rules', async (t) => {
  const seen = { waits: 0, padded: 0, reordered: 0 }
  for (let seed = 0; seed < 3000; seed++) {
    const { queue, policy, maxBatchSize, padding } = randomCase(new Chance(seed))
    const holds = (condition, rule) => assert(condition, `seed ${seed}: ${rule}`)
    const decide = (nowUs) => decidePaddedBatch(queue, policy, maxBatchSize, nowUs, padding)
    let decision = decide(100)
    if (decision.kind === 'wait') {
      seen.waits++
      const dueUs = Math.min(...queue.map(({ arrivalUs }) => arrivalUs)) + policy.maxQueueDelayUs
      holds(decision.untilUs === dueUs && dueUs > 100, 'it waits until the first is due')
      decision = decide(dueUs)
    }
    const { members } = decision
    const left = queue.filter((call) => !members.includes(call))
    holds(members?.[0] === queue[0], 'the front goes, on time')
    holds(members.length + left.length === queue.length, 'each goes once')
    holds(sum(members.map(({ rows }) => rows)) <= maxBatchSize, 'it fits')
    holds(new Set(members.map(({ inputs }) => !inputs[1])).size === 1, 'all have the same inputs')
    holds(paddedShare(members) <= padding.maxShare, 'the padding is within its share')
    const passes = members.filter((call) => left.length > 0 && queue.indexOf(call) > queue.indexOf(left[0]))
    holds(!policy.preserveOrdering || passes.length === 0, 'the order is preserved')
    holds(
      passes.every(({ place }) => place.list === left[0].place.list),
      'only an equal is passed',
    )
    if (paddedShare(members) > 0) seen.padded++
    if (passes.length > 0) seen.reordered++
  }
  for (const [kind, cases] of Object.entries(seen)) t.ok(cases > 100, `${cases} ${kind}`)
})

t.test('a full batch is the nearest in length, and a backlog is read only so far', async (t) => {
  const policy = { preferredSizes: [8], maxQueueDelayUs: 0, preserveOrdering: false }
  const padding = { maxShare: 1, inputs: [true], elements: [new Uint8Array(1)] }
  for (let seed = 0; seed < 50; seed++) {
    const chance = new Chance(seed)
    const lengths = []
    function* backlog() {
      while (lengths.length < 100_000) {
        lengths.push(chance.between(1, 500))
        yield { rows: 1, arrivalUs: 0, inputs: [{ shape: [1, lengths.at(-1)] }] }
      }
    }
    const { members } = decidePaddedBatch(backlog(), policy, 8, 0, padding)
    const ratio = (length) => Math.max(length, lengths[0]) / Math.min(length, lengths[0])
    const nearest = lengths.map(ratio).sort((a, b) => a - b)
    const chosen = members.map(({ inputs }) => ratio(inputs[0].shape[1]))
    t.same([lengths.length, chosen], [128, nearest.slice(0, 8)], `seed ${seed}`)
  }
})
