import t from 'tap'
import { TwoGpus } from '../../scheduler/test/gpu-support.ts'
import { step } from '../../scheduler/test/support.ts'
import { STALL_US, TRIM_US } from '../dist/pool/pool.js'
import { outcomeOf, PoolWorld, settle } from './support.ts'

const SLOW_US = 50_000

t.test('a device has one host for its stateless models, and a script has its own', async (t) => {
  const world = new PoolWorld()
  await world.load('a', {
    replicas: [
      ['cpu', 2],
      ['gpu:1', 1],
      ['gpu:1', 1],
    ],
  })
  await world.load('b', {
    replicas: [
      ['cpu', 1],
      ['gpu:0', 1],
    ],
  })
  await world.load('text', { replicas: [['cpu', 1]], runsOn: 'own thread' })
  await world.load('script', {
    replicas: [
      ['cpu', 1],
      ['cpu', 1],
    ],
    runsOn: 'own process',
  })
  const status = () =>
    world.workers.status().map(({ id, thread, device, models }) => `${id}/${thread} ${device} ${models}`)
  // prettier-ignore
  t.same(status(), [
    '1/0 cpu a:1,b:1', '1/1 cpu a:1,b:1', '1/2 cpu text:1', '2/0 gpu:1 a:1', '2/1 gpu:1 a:1', '3/0 gpu:0 b:1',
    '4/0 cpu script:1', '5/0 cpu script:1',
  ])
  for (const name of ['a', 'text', 'script']) await world.opened.get(name).close()
  t.same(status(), ['1/0 cpu b:1', '1/1 cpu b:1', '3/0 gpu:0 b:1'], 'a host ends with its last model')
  t.same(
    world.processes.map(({ hasEnded }) => hasEnded),
    [false, true, false, true, true],
  )
})

t.test('a count of N means N executions at once, on any number of threads', async (t) => {
  for (const counts of [[1], [2], [5], [1, 1, 1]]) {
    const world = new PoolWorld()
    await world.load('other')
    await world.load('m', { replicas: counts.map((count) => ['cpu', count]) })
    await world.send('m', 1, 2, 3, 4, 5, 6)
    t.equal(world.queues.flat().length, counts.length * counts[0])
  }
})

t.test('only a model that has been measured as quick, and has no batcher, is sent ahead', async (t) => {
  for (const [us, spec, expected] of [
    [10, {}, ['m 1', 'm 2', 'm 3']],
    [SLOW_US, {}, ['m 1']],
    [10, { extra: 'dynamic_batching {}' }, ['m 1']],
    [10, { settings: { timeoutMs: 1000 } }, ['m 1']],
  ]) {
    const world = new PoolWorld()
    await world.load('m', { replicas: [['cpu', 1]], ...spec })
    await world.measure(us, 'm')
    const calls = await world.send('m', 1, 2, 3)
    t.same(world.queues, [expected])
    t.equal(world.threads[0].flushes, 2, 'in one write')
    await world.drain()
    t.same(calls.map(outcomeOf), [1, 2, 3])
  }
})

t.test('what waits behind a job that turns out slow is recalled, and runs once elsewhere', async (t) => {
  const world = new PoolWorld()
  await world.load('m')
  await world.measure(10, 'm')
  await world.advance(STALL_US)
  const calls = await world.send('m', 1, 2, 3)
  t.same(world.queues, [['m 1', 'm 2', 'm 3'], []])
  await world.advance(STALL_US)
  t.same(
    world.queues.map((queue) => queue.toSorted()),
    [['m 1'], ['m 2', 'm 3']],
  )
  await world.drain()
  t.same(calls.map(outcomeOf), [1, 2, 3])
  t.equal(world.models.get('m').statistics.totals().execution_count, 4)
})

t.test('a cancelled job that was sent ahead never starts', async (t) => {
  const world = new PoolWorld()
  await world.load('m', { replicas: [['cpu', 1]] })
  await world.measure(10, 'm')
  const [, second] = await world.send('m', 1, 2, 3)
  second.cancel()
  t.same(world.queues, [['m 1', 'm 3']])
  t.same(second.events, ['fail', 'end'], 'its inputs are freed at once')
})

t.test('quick steps run as a chain, unless something needs a say', async (t) => {
  const off = 'parameters { key: "merge_steps" value { string_value: "false" } }'
  for (const [why, expected, { b = {}, us = 10, pool, extra }] of [
    ['all are quick', 'a>b>c 1', {}],
    ['one is slow', 'a 1', { us: SLOW_US }],
    ['one has a batcher', 'a 1', { b: { extra: 'dynamic_batching {}' } }],
    ['one is on another device', 'a 1', { b: { replicas: [['gpu:0', 1]] } }],
    ['the server says no', 'a 1', { pool: { chains: false } }],
    ['the ensemble says no', 'a 1', { extra: off }],
  ]) {
    const world = new PoolWorld(pool)
    for (const name of ['a', 'b', 'c']) await world.load(name, name === 'b' ? b : {})
    world.ensemble('e', [step('a', 'X', 's'), step('b', 's', 't'), step('c', 't', 'Y')], { extra })
    await world.measure(10, 'a', 'c')
    await world.measure(us, 'b')
    const calls = await world.send('e', 1)
    t.same(world.queues.flat(), [expected], why)
    await world.drain()
    t.same(calls.map(outcomeOf), [1])
  }
})

t.test('slow runs hold up no other model: the host gains a thread, and later ends it', async (t) => {
  const world = new PoolWorld()
  await world.load('slow')
  await world.load('other')
  await world.send('slow', 1, 2, 3)
  await world.send('other', 4)
  t.same(world.queues, [['slow 1'], ['slow 2']])
  await world.advance(STALL_US)
  t.same(world.queues, [['slow 1'], ['slow 2'], ['other 4']])
  await world.drain()
  for (let round = 0; round < 2; round++) await world.advance(TRIM_US)
  t.equal(world.threads.length, 2)
  t.ok(world.processes[0].notices.includes('trim'))
  t.ok(world.isClean, 'an idle pool has no timer')
})

t.test('a host gains no thread that nothing waits for', async (t) => {
  const world = new PoolWorld()
  for (const name of ['a', 'b']) await world.load(name)
  for (const name of ['a', 'b']) await world.send(name, 1)
  await world.advance(STALL_US)
  t.same(world.queues, [['a 1'], ['b 1']])
})

t.test('models that wait for a thread take turns', async (t) => {
  const world = new PoolWorld({ sharedThreads: 1 })
  for (const name of ['a', 'b']) await world.load(name, { replicas: [['cpu', 1]] })
  await world.send('a', 1, 2, 3)
  await world.send('b', 4, 5)
  const order = []
  for (const [thread] = world.threads; thread.jobs.length > 0; await thread.finish(SLOW_US)) order.push(...thread.queue)
  t.same(order, ['a 1', 'a 2', 'b 4', 'a 3', 'b 5'])
})

/** Model `m` has an instance on each GPU, and each GPU's host has one thread. */
async function onTwoGpus(spec = {}) {
  const world = new PoolWorld({ sharedThreads: 1 })
  const gpus = new TwoGpus(world)
  await world.load('m', { replicas: [0, 1].map((gpu) => [`gpu:${gpu}`, 1, [gpu]]), ...spec })
  const send = async (gpu, ...values) => {
    for (const value of values) gpus.call('m', gpu, value)
    await settle()
  }
  return { world, gpus, send }
}

t.test('a call runs on the GPU that holds its input, even if it has to wait a little', async (t) => {
  const { world, gpus, send } = await onTwoGpus()
  await send(1, 1, 2)
  t.same(world.queues, [[], ['m 1']])
  await send(0, 3)
  t.same(world.queues, [['m 3'], ['m 1']], 'the instance that got nothing is asked again for a new call')
  t.equal(gpus.copies.length, 0)
  await world.threads[1].finish(SLOW_US)
  t.same(world.queues, [['m 3'], ['m 2']])
})

t.test('an instance that got nothing holds up no other model on its GPU', async (t) => {
  const { world, send } = await onTwoGpus()
  await world.load('other', { replicas: [['gpu:1', 1, [1]]] })
  await send(0, 1, 2)
  await world.send('other', 3)
  t.same(world.queues, [['m 1'], ['other 3']])
})

t.test('an instance that got nothing is asked again once a call is overdue, and once that is downloaded', async (t) => {
  const { world, gpus, send } = await onTwoGpus()
  await send(0, 1, 2, 3)
  await world.advance(4000)
  t.equal(gpus.copies.length, 0)
  await world.advance(2000)
  t.equal(gpus.copies.length, 1)
  t.same(world.queues, [['m 1'], []])
  gpus.finishCopy()
  await settle()
  t.same(world.queues, [['m 1'], ['m 2']])
})

t.test('each GPU batches its own calls, after their own delay', async (t) => {
  const { world, send } = await onTwoGpus({ extra: 'dynamic_batching { max_queue_delay_microseconds: 1000 }' })
  await send(1, 1)
  await world.advance(600)
  await send(0, 2)
  await send(1, 3)
  await world.advance(400)
  t.same(world.queues, [[], ['m 1,3']])
  await world.advance(600)
  t.same(world.queues, [['m 2'], ['m 1,3']])
})
