import { releaseAll } from '@consort/tensor'
import t from 'tap'
import { drain, OPTIONS, rows, step, World } from './support.ts'

const CHECK_US = 20_000

/** The script that runs `execution` calls `name`. */
function callFrom(world, execution, name, options = {}) {
  const record = { outcome: undefined }
  const content = { inputs: [world.tensor(rows(1, 9))], outputs: [0], options: { ...OPTIONS, ...options } }
  execution.call(world.models.get(name), content, {
    respond: ({ outputs }) => ((record.outcome = 'answered'), releaseAll(outputs)),
    fail: ({ code, message }) => (record.outcome = `${code} ${message}`),
  })
  return record
}

function finish(t, world, ...backends) {
  drain(...backends)
  world.clock.advance(CHECK_US)
  t.ok(world.isClean)
}

t.test('a model may call itself while an instance can still come free', async (t) => {
  const world = new World()
  const m = world.model('m', { count: 2 })
  for (const value of [1, 2]) world.call('m', value)
  const first = callFrom(world, m.running[0], 'm')
  world.clock.advance(10 * CHECK_US)
  t.equal(first.outcome, undefined, 'the other instance is merely slow')

  const second = callFrom(world, m.running[1], 'm')
  world.clock.advance(CHECK_US)
  t.match(second.outcome, /^UNAVAILABLE deadlock: .*an instance of model 'm'/, 'the call that closes the cycle fails')
  m.finish(1)
  m.finish(1)
  t.equal(first.outcome, 'answered')
  finish(t, world, m)
})

t.test('two requests that each hold what the other needs', async (t) => {
  const world = new World()
  const [a, b, c] = ['a', 'b', 'c'].map((name) => world.model(name))
  for (const name of ['a', 'b', 'c']) world.call(name, 1)
  const [ab, ba, bystander] = [
    [a, 'b'],
    [b, 'a'],
    [c, 'a'],
  ].map(([from, to]) => callFrom(world, from.running[0], to))
  world.clock.advance(CHECK_US)
  t.match(ba.outcome, /needs an instance of model 'a', .* need an instance of model 'b'/)
  t.same([ab.outcome, bystander.outcome], [undefined, undefined], 'a call that only waits behind the cycle is spared')
  finish(t, world, b, a, c)
  t.same([ab.outcome, bystander.outcome], ['answered', 'answered'])
})

t.test("a cycle through an ensemble's permit", async (t) => {
  const world = new World()
  const [first, script] = ['first', 'script'].map((name) => world.model(name))
  world.ensemble('e', [step('first', 'X', 't'), step('script', 't', 'Y')], { maxInflightRequests: 1 })
  world.call('script', 1)
  const holder = world.call('e', 2)
  const call = callFrom(world, script.running[0], 'e')
  world.clock.advance(CHECK_US)
  t.equal(call.outcome, undefined)
  first.finish()
  world.clock.advance(CHECK_US)
  t.match(call.outcome, /a permit of ensemble 'e', .* an instance of model 'script'/)
  finish(t, world, script)
  t.same(holder.events, ['respond', 'end'])
})

t.test('preserve_ordering does not hold a call back behind its own caller', async (t) => {
  const world = new World()
  const m = world.model('m', { count: 2, extra: 'dynamic_batching { preserve_ordering: true }' })
  world.call('m', 1)
  const call = callFrom(world, m.running[0], 'm')
  m.finish(1)
  t.equal(call.outcome, 'answered')
  finish(t, world, m)
})

t.test('a call inherits priority, what is left of the timeout, and cancellation', async (t) => {
  const world = new World()
  const [script, target] = ['script', 'target'].map((name) => world.model(name))
  const parent = world.call('script', 1, { priority: 3, timeoutUs: 100, id: 'own' })
  world.clock.advance(30)
  const calls = [{}, { timeoutUs: 5 }].map((options) => callFrom(world, script.running[0], 'target', options))
  t.has(target.running[0].calls[0].options, { priority: 3, timeoutUs: 70, id: '' })
  parent.cancel()
  calls.push(callFrom(world, script.running[0], 'target'))
  t.match(
    calls.map(({ outcome }) => outcome),
    [/^CANCELLED/, /^CANCELLED/, undefined],
  )
  finish(t, world, target, script)
  t.equal(calls[2].outcome, 'answered', 'a call that is made after the cancellation runs')
  t.equal(target.batches.length, 2)
})

t.test('in a batch, calls go on until every request is cancelled', async (t) => {
  const world = new World()
  const script = world.model('script', {
    extra: 'dynamic_batching { preferred_batch_size: 2 max_queue_delay_microseconds: 9 }',
  })
  const target = world.model('target')
  const parents = [1, 2].map((value) => world.call('script', value))
  const call = callFrom(world, script.running[0], 'target')
  parents[0].cancel()
  t.equal(call.outcome, undefined)
  parents[1].cancel()
  t.match(call.outcome, /^CANCELLED/)
  finish(t, world, script, target)
})

t.test('a call that its script did not wait for still runs, and keeps the request open', async (t) => {
  const world = new World()
  const [script, target] = ['script', 'target'].map((name) => world.model(name))
  world.call('script', 1)
  const call = callFrom(world, script.running[0], 'target')
  script.finish()
  t.equal(world.budget.openRequests, 1)
  finish(t, world, target)
  t.equal(call.outcome, 'answered')
})

t.test('a call that serves no request counts as one, and shutdown can cancel it', async (t) => {
  const world = new World()
  const [script, target] = ['script', 'target'].map((name) => world.model(name))
  world.call('script', 1, { priority: 3 })
  const [execution] = script.running
  script.finish()
  const calls = [1, 2].map(() => callFrom(world, execution, 'target'))
  t.equal(world.budget.openRequests, 2)
  t.equal(target.running[0].calls[0].options.priority, 0)
  target.finish()
  world.budget.cancelAll()
  t.match(calls, [{ outcome: 'answered' }, { outcome: /^CANCELLED/ }])
  finish(t, world, target)
})
