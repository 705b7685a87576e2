import t from 'tap'
import { drain, numbered, rows, step, tensor, World } from './support.ts'

const each = (model, more = {}) => step(model, 'X', 'Y', { forEach: ['X'], ...more })
const ends = (dims, outDims = dims) => ({
  maxBatchSize: 0,
  inputs: [tensor('X', dims)],
  outputs: [tensor('Y', outDims)],
})

/** Adds each row's K to its X. */
function adding(maxBatchSize) {
  const world = new World()
  const compute = ([x, k]) => [{ shape: x.shape, data: x.data.map((value, at) => value + k.data[at]) }]
  const one = { inputs: [tensor('X', [1]), tensor('K', [1])], outputs: [tensor('Y', [1])] }
  const add = world.model('add', { maxBatchSize, compute, ...one })
  const spec = { inputs: [tensor('X'), tensor('K', [1])], outputs: [tensor('Y', [-1, 1])] }
  world.ensemble('e', [each('add', { inputs: { X: 'X', K: 'K' } })], spec)
  return { world, add }
}

t.test("scalar slices get their own row's other inputs, whether or not the model batches", async (t) => {
  for (const [maxBatchSize, batches] of [
    [4, [0, 4]],
    [0, [0, 1, 2, 3, 4, 5]],
  ]) {
    const { world, add } = adding(maxBatchSize)
    const call = world.call('e', [numbered(2, 3), { shape: [2, 1], data: [10, 20] }])
    drain(add)
    t.same([call.outputs, add.batches.flat()], [[{ shape: [2, 3, 1], data: [10, 11, 12, 23, 24, 25] }], batches])
    t.same(world.call('e', [numbered(2, 0), rows(2, 1)]).outputs, [{ shape: [2, 0, 1], data: [] }])
    t.ok(world.isClean)
  }
})

t.test('slices of unequal number are refused by name', async (t) => {
  const world = new World()
  const inputs = [tensor('X'), tensor('K')]
  world.model('two', { inputs: [tensor('X', [1]), tensor('K', [1])] })
  const both = each('two', { inputs: { X: 'X', K: 'K' }, forEach: ['X', 'K'] })
  world.ensemble('e', [both], { inputs, outputs: [tensor('Y', [-1, -1])] })
  const { failure } = world.call('e', [numbered(1, 3), numbered(1, 2)])
  t.match(failure, { code: 'INVALID_ARG', message: /equally many slices, but tensor 'X' has 3 and 'K' has 2/ })
  t.ok(world.isClean)
})

t.test('the lowest failing slice is named, though it travelled with others', async (t) => {
  const world = new World()
  const a = world.model('a', { maxBatchSize: 4, count: 3 })
  world.ensemble('e', [each('a')], ends([-1, 1]))
  const call = world.call('e', [numbered(40)])
  while (a.running.length > 0) {
    const [x] = a.running.at(-1).calls[0].inputs
    const first = x.block.bytes().readFloatLE()
    const isBad = [6, 7, 9].some((bad) => bad >= first && bad < first + x.shape[0])
    a.finish(a.running.length - 1, isBad ? { code: 'INVALID_ARG', message: 'bad' } : undefined)
  }
  t.same(call.failure, { code: 'INVALID_ARG', message: "in ensemble 'e', step 1 ('a'): slice 6: bad" })
  t.same(call.events, ['fail', 'end'])
  t.ok(world.isClean)
})

t.test('a failure that no single slice repeats still fails the request', async (t) => {
  const { world, add } = adding(4)
  const call = world.call('e', [numbered(2, 3), rows(2, 1)])
  add.finish(0, { code: 'INTERNAL', message: 'once' })
  drain(add)
  t.match(call.failure.message, /slices 0 of row 0 to 0 of row 1: once$/)
  t.ok(world.isClean)
})

t.test('unequal outputs name the slice', async (t) => {
  const world = new World()
  const a = world.model('a', {
    maxBatchSize: 0,
    compute: ([x]) => [x.data[0] === 2 ? { shape: [2], data: [0, 0] } : x],
  })
  world.ensemble('e', [each('a')], ends([-1, -1]))
  const call = world.call('e', [numbered(4)])
  drain(a)
  t.match(call.failure.message, /output 'Y' .* is \[2\] for slice 2 and \[1\] for slice 0/)
  t.ok(world.isClean)
})

t.test("one-slice calls to an ensemble fill its steps' batches", async (t) => {
  const world = new World()
  const a = world.model('a', { maxBatchSize: 4, extra: 'dynamic_batching { max_queue_delay_microseconds: 100 }' })
  world.ensemble('one', [step('a', 'X', 'Y')], ends([1]))
  world.ensemble('e', [each('one')], ends([-1, 1]))
  const call = world.call('e', [numbered(8)])
  drain(a)
  t.same([a.batches.map(({ length }) => length), call.outputs], [[4, 4], [numbered(8)]])
  t.ok(world.isClean)
})

t.test('very many empty slices take turns with other work, and their number is bounded', async (t) => {
  const world = new World()
  world.model('a')
  world.ensemble('none', [step('a', 'X', 'Y')], ends([-1, -1]))
  world.ensemble('e', [each('none')], ends([-1, -1, -1]))
  const call = world.call('e', [{ shape: [20_000, 0, 1], data: [] }])
  t.same([call.events, world.budget.usedBytes < 2 ** 16], [[], true])
  world.clock.advance(0)
  t.same(call.outputs, [{ shape: [20_000, 0, 0], data: [] }])
  t.match(world.call('e', [{ shape: [2 ** 40, 0, 1], data: [] }]).failure.message, /for_each takes 65536 at most/)
  t.ok(world.isClean)
})

t.test('the pieces of nested steps multiply, and are bounded together', async (t) => {
  const world = new World()
  world.limits = { ...world.limits, maxFanOut: 12 }
  const backend = world.model('a', ends([1]))
  world.ensemble('inner', [each('a')], ends([-1, 1]))
  world.ensemble('outer', [each('inner')], ends([-1, -1, 1]))
  const grid = (height, width) => [{ shape: [height, width, 1], data: Array(height * width).fill(1) }]
  const fits = world.call('outer', grid(3, 4))
  drain(backend)
  t.same(fits.outputs, grid(3, 4))
  t.match(world.call('outer', grid(3, 5)).failure.message, /makes 15 calls, and a step may make 12 \(--max-fan-out\)/)
  t.equal(backend.batches.length, 12, 'none of that one ran')
  world.limits = { ...world.limits, maxFanOut: 2 ** 20 }
  world.ensemble('hollow', [each('inner')], ends([-1, -1, 1]))
  t.match(world.call('hollow', [{ shape: [70_000, 0, 1], data: [] }]).failure.message, /70000 empty slices/)
  t.ok(world.isClean)
})
