import t from 'tap'
import { drain, rows, tensor, World } from './support.ts'

/** A model with this batcher whose one instance is busy with request 0. */
function busyModel(batcher, spec = {}) {
  const world = new World()
  const backend = world.model('m', { extra: `dynamic_batching { ${batcher} }`, ...spec })
  world.call('m', [rows(8, 0)])
  backend.batches.length = 0
  return { world, backend }
}

t.test('a backlog is cut into batches', async (t) => {
  const cases = [
    [
      'up to the maximum, and a request is never split',
      '',
      [3, 3, 3, 2],
      [
        [1, 2],
        [3, 4],
      ],
    ],
    [
      'the largest preferred size that is met',
      'preferred_batch_size: [2, 4]',
      [1, 1, 1, 1, 1, 1, 1],
      [[1, 2, 3, 4], [5, 6], [7]],
    ],
    ['below the preferred size where none is met', 'preferred_batch_size: 4', [3, 3, 6], [[1], [2], [3]]],
  ]
  for (const [name, batcher, sizes, expected] of cases) {
    const { world, backend } = busyModel(batcher)
    const calls = sizes.map((size, at) => world.call('m', [rows(size, at + 1)]))
    drain(backend)
    t.same(backend.batches, expected, name)
    t.same(
      calls.map(({ outputs }) => outputs[0]),
      sizes.map((size, at) => rows(size, at + 1)),
    )
    t.ok(world.isClean)
  }
})

t.test('a batch ends at another shape or another set of inputs', async (t) => {
  const { world, backend } = busyModel('', { inputs: [tensor('X'), tensor('Z', [-1], { optional: true })] })
  for (const inputs of [[rows(1, 1)], [rows(1, 2)], [rows(1, 3, 2)], [rows(1, 4)], [rows(1, 5), rows(1, 0)]]) {
    world.call('m', inputs)
  }
  drain(backend)
  t.same(backend.batches, [[1, 2], [3], [4], [5]])
})

t.test('without a batcher, requests run singly, in order, on `count` instances', async (t) => {
  const world = new World()
  const backend = world.model('m', { count: 2 })
  for (const value of [1, 2, 3]) world.call('m', value)
  t.same(backend.batches, [[1], [2]])
  drain(backend)
  t.same(backend.batches, [[1], [2], [3]])
})

t.test('the delay', async (t) => {
  const { world, backend } = busyModel('preferred_batch_size: 3 max_queue_delay_microseconds: 100')
  drain(backend)
  world.call('m', 1)
  world.clock.advance(60)
  world.call('m', 2)
  world.clock.advance(39)
  t.same(backend.batches, [], 'holds a small batch')
  world.clock.advance(1)
  t.same(backend.batches, [[1, 2]], 'until the oldest has waited it out')

  for (const value of [3, 4, 5, 6]) world.call('m', value)
  world.clock.advance(100)
  drain(backend)
  t.same(backend.batches.at(-1), [3, 4, 5, 6], 'after which all that fits goes')

  for (const value of [7, 8, 9]) world.call('m', value)
  t.same(backend.batches.at(-1), [7, 8, 9], 'but a preferred size goes at once')
  drain(backend)
  world.call('m', 10).cancel()
  t.ok(world.isClean, 'and no timer is left behind')
})

t.test('priorities are strict, and one out of range is the default', async (t) => {
  const { world, backend } = busyModel('priority_levels: 3 default_priority_level: 2')
  for (const [value, priority] of [
    [1, 3],
    [2, 0],
    [3, 99],
    [4, 1],
    [5, 2],
  ])
    world.call('m', value, { priority })
  drain(backend)
  t.same(backend.batches, [[4, 2, 3, 5, 1]])
})

t.test('max_queue_size counts the waiting requests of each level, not the running ones', async (t) => {
  const { world, backend } = busyModel(`priority_levels: 2 default_priority_level: 2
    default_queue_policy { max_queue_size: 2 }
    priority_queue_policy { key: 1 value { max_queue_size: 1 } }`)
  const calls = [0, 0, 0, 1, 1].map((priority, at) => world.call('m', at, { priority }))
  t.same(
    calls.map(({ failure }) => failure?.code),
    [undefined, undefined, 'UNAVAILABLE', undefined, 'UNAVAILABLE'],
  )
  t.match(calls[2].failure.message, "Exceeds maximum queue size of 2 for model 'm'")
  calls[0].cancel()
  t.equal(world.call('m', 5).failure, undefined, 'a cancelled request frees its place')
  drain(backend)
  t.same(backend.batches, [[3, 1, 5]])
  t.ok(world.isClean)
})

t.test('a timeout fires on time while every instance is busy', async (t) => {
  const cases = [
    ['default_timeout_microseconds: 100', 10, 100],
    ['default_timeout_microseconds: 100 allow_timeout_override: true', 10, 10],
    ['default_timeout_microseconds: 100 allow_timeout_override: true', 500, 100],
    ['allow_timeout_override: true', 500, 500],
  ]
  for (const [policy, timeoutUs, expectedUs] of cases) {
    const { world, backend } = busyModel(`default_queue_policy { ${policy} }`)
    const call = world.call('m', 1, { timeoutUs })
    world.clock.advance(expectedUs - 1)
    t.same(call.events, [])
    world.clock.advance(1)
    t.match(call.failure, { code: 'UNAVAILABLE', message: 'Request timeout expired' }, policy)
    drain(backend)
    t.same(backend.batches, [])
    t.ok(world.isClean)
  }
})

t.test('DELAY puts a late request behind the others', async (t) => {
  const { world, backend } = busyModel(
    'default_queue_policy { timeout_action: DELAY default_timeout_microseconds: 100 }',
  )
  world.call('m', 1)
  world.clock.advance(100)
  world.call('m', 2)
  drain(backend)
  t.same(backend.batches, [[2, 1]])
})

t.test('preserve_ordering holds an answer until the earlier ones are out', async (t) => {
  for (const preserve of [true, false]) {
    const world = new World()
    const backend = world.model('m', { count: 2, extra: `dynamic_batching { preserve_ordering: ${preserve} }` })
    const calls = [world.call('m', 1), world.call('m', 2)]
    backend.finish(1)
    t.same(calls[1].events, preserve ? [] : ['respond', 'end'])
    backend.finish(0)
    t.same(calls[1].outputs, [rows(1, 2)])
    t.ok(world.isClean)
  }
})

t.test('cancelling a running request answers at once, and frees its input only when the worker is done', async (t) => {
  const world = new World()
  const backend = world.model('m')
  const call = world.call('m', 1)
  call.cancel()
  t.match(call, { events: ['fail'], failure: { code: 'CANCELLED' } })
  t.equal(world.arena.countBlocks(), 1)
  backend.finish()
  t.same(call.events, ['fail', 'end'])
  t.ok(world.isClean)
})

t.test('work that is given back keeps its place', async (t) => {
  const world = new World()
  const backend = world.model('m')
  for (const value of [1, 2]) {
    world.call('m', value)
    world.clock.advance(1)
  }
  backend.giveBack()
  drain(backend)
  t.same(backend.batches, [[1], [1], [2]])
  t.ok(world.isClean)
})

t.test('statistics count requests, rows and batches', async (t) => {
  const { world, backend } = busyModel('')
  world.call('m', [rows(2, 1)])
  world.call('m', [rows(1, 2)])
  world.call('m', [rows(9, 3)])
  world.clock.advance(5)
  drain(backend)
  t.match(world.models.get('m').statistics.report('m', 1, 1000), {
    last_inference: 1000,
    inference_count: 11,
    execution_count: 2,
    inference_stats: { success: { count: 3, ns: 15000 }, fail: { count: 1 }, queue: { count: 3 } },
    batch_stats: [{ batch_size: 3 }, { batch_size: 8 }],
  })
})
