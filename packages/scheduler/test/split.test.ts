import t from 'tap'
import { drain, numbered, rows, step, tensor, World } from './support.ts'

const queueOf = (size) => `dynamic_batching { default_queue_policy { max_queue_size: ${size} } }`

/** An ensemble that does not batch, whose tensor's first axis is the rows of the model 'a'. */
function over(spec = {}, budgetBytes?) {
  const world = new World(budgetBytes)
  const a = world.model('a', { maxBatchSize: 4, ...spec })
  const ends = { maxBatchSize: 0, inputs: [tensor('X', [-1, -1])], outputs: [tensor('Y', [-1, -1])] }
  world.ensemble('e', [step('a', 'X', 'Y')], ends)
  return { world, a }
}

t.test('pieces are views, fill the instances and no more, and are joined in order', async (t) => {
  const { world, a } = over({ count: 2 })
  const call = world.call('e', [numbered(10, 2)])
  t.same([a.batches, world.arena.countBlocks()], [[[0], [8]], 1])
  a.finish(1)
  a.finish(1)
  t.same([a.batches, call.events], [[[0], [8], [16]], []])
  a.finish()
  t.same([call.events, call.outputs], [['respond', 'end'], [numbered(10, 2)]])
  t.match(world.models.get('a').statistics.totals(), { inference_count: 10, execution_count: 3 })
  t.ok(world.isClean)
})

t.test('zero rows skip the model, and unknown sizes are 0 unless a reader knows them', async (t) => {
  const { world, a } = over()
  const ends = { maxBatchSize: 4, outputs: [tensor('Y', [3])] }
  world.ensemble('known', [step('a', 'X', 'half'), step('a', 'half', 'Y')], ends)
  t.same(world.call('e', [numbered(0, 3)]).outputs, [{ shape: [0, 0], data: [] }])
  t.same(world.call('known', [numbered(0, 3)]).outputs, [{ shape: [0, 3], data: [] }])
  t.same(a.batches, [])
  t.ok(world.isClean)
})

t.test('only the first piece can be refused, and a small request waits for one piece', async (t) => {
  const { world, a } = over({ extra: queueOf(1) })
  const big = world.call('e', [numbered(16)])
  const small = world.call('a', 100)
  t.match(world.call('e', [numbered(16)]).failure, { code: 'UNAVAILABLE', message: /rows 0 to 3: Exceeds maximum/ })
  a.finish()
  const next = world.call('a', 101)
  drain(a)
  t.same(a.batches.flat(), [0, 100, 4, 101, 8, 12])
  t.same([big.outputs, small.failure, next.failure], [[numbered(16)], undefined, undefined])
  t.ok(world.isClean)
})

t.test('pieces of a nested ensemble neither overflow nor crowd an inner queue', async (t) => {
  const world = new World()
  const wide = world.model('wide', { maxBatchSize: 2, count: 6 })
  const narrow = world.model('narrow', { maxBatchSize: 2, extra: queueOf(1) })
  world.ensemble('inner', [step('wide', 'X', 'half'), step('narrow', 'half', 'Y')], { maxBatchSize: 2 })
  const ends = { maxBatchSize: 0, inputs: [tensor('X', [-1, 1])], outputs: [tensor('Y', [-1, 1])] }
  world.ensemble('e', [step('inner', 'X', 'Y')], ends)
  const big = world.call('e', [numbered(14)])
  drain(wide)
  const small = world.call('narrow', 100)
  drain(wide, narrow)
  t.same(narrow.batches.flat(), [0, 2, 100, 4, 6, 8, 10, 12])
  t.same([big.outputs, small.failure], [[numbered(14)], undefined])
  t.ok(world.isClean)
})

t.test("the request's timeout runs once for all pieces", async (t) => {
  const { world, a } = over({ extra: 'dynamic_batching { default_queue_policy { allow_timeout_override: true } }' })
  const big = world.call('e', [numbered(12)], { timeoutUs: 100 })
  world.call('a', [rows(4, 100)])
  world.clock.advance(80)
  a.finish()
  world.clock.advance(21)
  t.match(big.failure, { code: 'UNAVAILABLE', message: /rows 4 to 7: Request timeout expired after 100 micro/ })
  drain(a)
  t.ok(world.isClean)
})

t.test('a failure or a cancellation stops the rest, and the call ends with its last piece', async (t) => {
  const { world, a } = over({ count: 2 })
  const failed = world.call('e', [numbered(40)])
  a.finish(0, { code: 'INTERNAL', message: 'no' })
  t.same([failed.events, failed.failure.message], [['fail'], "in ensemble 'e', step 1 ('a'): rows 0 to 3: no"])
  drain(a)
  const cancelled = world.call('e', [numbered(40)])
  a.finish()
  cancelled.cancel()
  t.same(cancelled.events, ['fail'])
  drain(a)
  t.same([failed.events, cancelled.events, a.batches.length], [['fail', 'end'], ['fail', 'end'], 5])
  t.ok(world.isClean)
})

t.test('outputs that cannot be joined fail the request', async (t) => {
  for (const [compute, message, budgetBytes] of [
    [([x]) => [rows(x.shape[0], 0, x.data[0] === 8 ? 3 : 2)], /'Y' .* is \[3\] for row 8 and \[2\] for row 0/],
    [() => [rows(1, 0)], /'Y' has 1 rows for rows 0 to 3, but needs 4/],
    [([x]) => [rows(x.shape[0], 0, 2 ** 14)], /--memory-budget/, 2 ** 20],
  ]) {
    const { world, a } = over({ compute }, budgetBytes)
    const call = world.call('e', [numbered(10)])
    drain(a)
    t.match(call.failure, { message })
    t.ok(world.isClean)
  }
})
