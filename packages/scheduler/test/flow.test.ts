import { PAGE_BYTES } from '@consort/tensor'
import t from 'tap'
import { drain, rows, step, tensor, World } from './support.ts'

const FORK = { outputs: [tensor('A'), tensor('B')] }

t.test('max_inflight_requests lets N in, and the others in order', async (t) => {
  const world = new World()
  const [a, b] = ['a', 'b'].map((name) => world.model(name, { count: 9 }))
  world.ensemble('e', [step('a', 'X', 't'), step('b', 't', 'Y')], { maxInflightRequests: 2 })
  const calls = [1, 2, 3, 4, 5, 6].map((value) => world.call('e', value, { timeoutUs: value === 4 ? 50 : 0 }))
  drain(a)
  t.same(a.batches.flat(), [1, 2], 'a permit is held for the whole request')

  calls[2].cancel()
  world.clock.advance(50)
  t.equal(calls[2].failure.code, 'CANCELLED')
  t.match(calls[3].failure, { code: 'UNAVAILABLE', message: /timeout expired .* entrance of ensemble 'e'/ })
  drain(a, b)
  t.same(a.batches.flat(), [1, 2, 5, 6])
  t.ok(world.isClean)
})

t.test('a failed request answers at once, but keeps its permit while a step of it runs', async (t) => {
  const world = new World()
  const [a, b] = ['a', 'b'].map((name) => world.model(name, { count: 9 }))
  world.ensemble('inner', [step('a', 'X', 'A'), step('b', 'X', 'B')], FORK)
  const steps = [{ model: 'inner', inputs: { X: 'X' }, outputs: { A: 'A', B: 'B' } }]
  world.ensemble('outer', steps, { ...FORK, maxInflightRequests: 1 })
  const [first] = [1, 2].map((value) => world.call('outer', value))
  b.finish(0, { code: 'NOT_FOUND', message: 'no such key' })
  t.same(first.failure, {
    code: 'NOT_FOUND',
    message: "in ensemble 'outer', step 1 ('inner'): in ensemble 'inner', step 2 ('b'): no such key",
  })
  t.same(a.batches.flat(), [1])
  drain(a, b)
  t.same(a.batches.flat(), [1, 2])
  t.same(first.events, ['fail', 'end'])
  t.ok(world.isClean)
})

t.test("a step's full queue fails its request at once, and drops the work queued on the other branch", async (t) => {
  const world = new World()
  const a = world.model('a')
  const b = world.model('b', { extra: 'dynamic_batching { default_queue_policy { max_queue_size: 1 } }' })
  world.ensemble('e', [step('a', 'X', 'A'), step('b', 'X', 'B')], FORK)
  const calls = [1, 2, 3].map((value) => world.call('e', value))
  t.same(calls[2].events, ['fail', 'end'])
  t.match(calls[2].failure, { code: 'UNAVAILABLE', message: "step 2 ('b'): Exceeds maximum queue size" })
  drain(a, b)
  t.same(a.batches.flat(), [1, 2])
  t.ok(world.isClean)
})

t.test('a long line of waiters that all fail as they start does not overflow the stack', async (t) => {
  const world = new World(2 ** 30)
  const a = world.model('a', { inputs: [tensor('X', [1])] })
  world.ensemble('e', [step('a', 'X', 'Y')], { maxInflightRequests: 1 })
  world.call('e', 1)
  const calls = Array.from({ length: 20_000 }, () => world.call('e', [rows(1, 1, 2)]))
  drain(a)
  t.match(calls.at(-1).failure, { code: 'INVALID_ARG', message: /step 1 .* unexpected shape/ })
  t.ok(world.isClean)
})

t.test('admission stops at half of the budget', async (t) => {
  const { budget } = new World(2 ** 20)
  t.equal(budget.admit(2 ** 19), undefined)
  t.match(budget.admit(1), { code: 'UNAVAILABLE', message: '--memory-budget' })
  budget.refund(1)
  t.equal(budget.admit(1), undefined)
})

/** Each request to the ensembles `names` grows to `pages` pages, and then waits for a slow step. */
function growing(names, pages, extra = '') {
  const world = new World(1000 * PAGE_BYTES)
  const grow = world.model('grow', { extra, compute: ([{ data }]) => [rows(1, data[0], (pages * PAGE_BYTES) / 4)] })
  const shrink = world.model('shrink', { compute: ([{ data }]) => [rows(1, data[0])] })
  for (const name of names) world.ensemble(name, [step('grow', 'X', 't'), step('shrink', 't', 'Y')])
  return { world, grow, shrink }
}

t.test('at three quarters, first steps pause while later ones go on', async (t) => {
  const { world, grow, shrink } = growing(['e'], 1)
  const calls = [1, 2, 3].map((value) => world.call('e', value))
  grow.finish()
  world.budget.charge(750 * PAGE_BYTES)
  drain(grow)
  shrink.finish()
  t.same(
    [grow.batches.flat(), shrink.batches.flat()],
    [
      [1, 2],
      [1, 2],
    ],
  )
  drain(grow, shrink)
  t.same(
    calls.map(({ outputs }) => outputs[0].data[0]),
    [1, 2, 3],
  )
  world.budget.refund(750 * PAGE_BYTES)
  world.clock.advance(1e6)
  t.ok(world.isClean)
})

t.test("what pipelines' steps make leaves room for other models, and their backlogs are served", async (t) => {
  for (const names of [['a'], ['a', 'b', 'c']]) {
    for (const extra of ['', 'dynamic_batching {}']) {
      const { world, grow, shrink } = growing(names, 40, extra)
      const idle = world.model('idle')
      const calls = Array.from({ length: 30 }, (_, at) => world.call(names[at % names.length], at))
      drain(grow)
      t.ok(grow.batches.flat().length > names.length, 'requests still overlap')
      while (shrink.running.length > 0) {
        t.equal(world.budget.refusal(PAGE_BYTES), undefined)
        const other = world.call('idle', 1)
        drain(idle)
        t.ok(other.outputs)
        shrink.finish()
        drain(grow)
      }
      t.ok(calls.every(({ outputs }, at) => outputs[0].data[0] === at))
      world.clock.advance(1e6)
      t.ok(world.isClean)
    }
  }
})

t.test("what a model's requests bring leaves room for other models", async (t) => {
  const { budget } = new World(2 ** 26)
  const fill = (name, byteLength, group = budget.addGroup()) => {
    let refusal
    while (!(refusal = budget.refusal(byteLength) ?? budget.refusalIn(group, name, byteLength))) {
      budget.charge(byteLength)
      budget.open({}, group, byteLength)
    }
    return refusal.message
  }
  t.equal(budget.refusalIn(budget.addGroup(), 'alone', 2 ** 25), undefined, 'one request may bring half')
  for (const name of ['a', 'b', 'c']) t.match(fill(name, 2 ** 16), `the requests to model '${name}' hold`)
  t.equal(budget.refusal(2 ** 16), undefined)
})

t.test('the oldest request always moves', async (t) => {
  const world = new World(2 ** 20)
  const a = world.model('a', { count: 9 })
  world.budget.charge(2 ** 20)
  for (const value of [1, 2, 3]) world.call('a', value)
  t.same(a.batches.flat(), [1])
  a.finish()
  t.same(a.batches.flat(), [1, 2])
  world.budget.refund(2 ** 20)
  t.same(a.batches.flat(), [1, 2, 3])
})

t.test('so does a younger one, if it holds the permit that the oldest waits for', async (t) => {
  const world = new World(2 ** 20)
  const [a, b] = ['a', 'b'].map((name) => world.model(name))
  world.ensemble('inner', [step('b', 'X', 'Y')], { maxInflightRequests: 1 })
  world.ensemble('outer', [step('a', 'X', 't'), step('inner', 't', 'Y')])
  world.budget.charge(2 ** 20)
  const calls = [world.call('outer', 1), world.call('inner', 2)]
  t.same(b.batches, [])
  drain(a, b)
  t.same(
    calls.map(({ outputs }) => outputs[0].data[0]),
    [1, 2],
  )
})
