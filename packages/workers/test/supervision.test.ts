import t from 'tap'
import { GRACE_US } from '../dist/pool/worker.js'
import { outcomeOf, PoolWorld } from './support.ts'

const DIED = "the worker that ran model 'm' died: it crashed"
const SCRIPT = { runsOn: 'own process', replicas: [['cpu', 1]] }

async function loaded(models) {
  const world = new PoolWorld()
  for (const [name, spec] of Object.entries(models)) await world.load(name, spec)
  return world
}

t.test('a job that was alone fails with its process, and what waited goes to the replacement', async (t) => {
  for (const spec of [{ replicas: [['cpu', 1]] }, SCRIPT]) {
    const world = await loaded({ m: spec })
    await world.measure(10, 'm')
    const calls = await world.send('m', 1, 2)
    await world.processes[0].kill()
    t.equal(await world.models.get('m').isReady(), false)
    await world.advance(0)
    t.equal(await world.models.get('m').isReady(), true)
    await world.drain()
    t.same(calls.map(outcomeOf), [DIED, 2])
  }
})

t.test('calls that ran side by side go again one at a time, and only the culprit fails', async (t) => {
  const batcher = 'dynamic_batching { preferred_batch_size: 2 max_queue_delay_microseconds: 1000000000 }'
  const world = await loaded({ m: { extra: batcher }, other: {} })
  const calls = [...(await world.send('m', 1, 2)), ...(await world.send('other', 3))]
  await world.crash()
  t.same(world.queues.flat(), ['m 1'])
  await world.crash()
  t.same(world.queues.flat(), ['m 2'])
  await world.drain()
  t.same(calls.map(outcomeOf), [DIED, 2, 3])
})

t.test('the latest job runs again first, and holds up the next only for a while', async (t) => {
  const world = await loaded({ m: {}, other: {} })
  await world.send('m', 1)
  await world.advance(1)
  await world.send('other', 2)
  await world.crash()
  t.same(world.queues.flat(), ['other 2'])
  await world.advance(10_000_000)
  t.same(world.queues.flat(), ['other 2', 'm 1'])
})

t.test("a script's executions never run twice", async (t) => {
  const world = await loaded({ m: { ...SCRIPT, settings: { concurrency: 2 } } })
  const calls = await world.send('m', 1, 2)
  world.threads[0].jobs[1].started = 1
  await world.crash()
  t.same(calls.map(outcomeOf), [DIED, DIED])
})

t.test('a model that ends its host twice gets one of its own', async (t) => {
  const world = await loaded({ m: {}, other: {} })
  const hostOf = (name) => world.workers.status().find(({ models }) => models.includes(`${name}:1`)).id
  for (const isShared of [true, false]) {
    await world.send('m', 1)
    await world.crash()
    t.equal(hostOf('m') === hostOf('other'), isShared)
  }
  t.match(world.warnings, [/model m:1 keeps ending its host/])
  const [bystander] = await world.send('other', 2)
  await world.send('m', 1)
  await world.crash(world.processes[hostOf('m') - 1])
  t.same(world.queues.flat(), ['other 2'])
  await world.drain()
  t.equal(outcomeOf(bystander), 2)
})

t.test('replacements that serve nothing come ever later, and then requests stop waiting for them', async (t) => {
  const world = await loaded({ m: SCRIPT })
  const startsMs = []
  world.onLoad = (_name, process) => (startsMs.push(world.clock.nowUs() / 1000), process.kill('it ran out of memory'))
  await world.processes[0].kill()
  const [call] = await world.send('m', 1)
  for (let round = 0; round < 16; round++) await world.advance(round === 0 ? 0 : 100_000)
  t.same(startsMs, [0, 100, 300, 700, 1500])
  t.match(outcomeOf(call), /model 'm' has no live instance: .*out of memory/)
  t.match(world.opened.get('m').outage(), { isTotal: true })

  world.onLoad = () => {}
  await world.advance(10_000_000)
  t.equal(world.opened.get('m').outage(), undefined)
})

t.test('a model that cannot be loaded again does not keep the others of its host down', async (t) => {
  const world = await loaded({ m: {}, other: {} })
  world.onLoad = (name) => name === 'm' && Promise.reject(new Error('its file has changed'))
  await world.crash()
  const calls = [...(await world.send('m', 1)), ...(await world.send('other', 2))]
  await world.drain()
  t.same(calls.map(outcomeOf), ["model 'm' has no live instance: its file has changed", 2])
})

t.test('a first load that dies with a shared host is tried once more, where it harms nobody', async (t) => {
  const world = await loaded({ other: {} })
  world.onLoad = (name, process) => name === 'm' && process.kill()
  await t.rejects(world.load('m'), /it crashed/)
  await world.advance(0)
  t.same(
    world.workers.status().map(({ models, state, restarts }) => `${models} ${state} ${restarts}`),
    ['other:1 idle 1', 'other:1 idle 1'],
  )
})

t.test('a host that dies before any model has started on it is not used again', async (t) => {
  const world = new PoolWorld()
  world.onLoad = (_name, process) => process.pid === 1 && process.kill()
  await Promise.all([world.load('m'), world.load('other')])
  await world.load('later')
  const calls = (await Promise.all(['m', 'other', 'later'].map((name) => world.send(name, 1)))).flat()
  await world.drain()
  t.same(calls.map(outcomeOf), [1, 1, 1])
})

t.test('an abandoned run is interrupted, and ends its host only after the grace', async (t) => {
  const world = await loaded({ m: {}, other: {} })
  const [[stopped, stuck], [host]] = [await world.send('m', 1, 2), world.processes]
  stopped.cancel()
  t.same(host.notices, ['interrupt'])
  await world.threads[0].finish()
  await world.advance(2 * GRACE_US)
  t.notOk(host.hasEnded, 'a run that is wanted may take any time')

  const [bystander] = await world.send('other', 3)
  stuck.cancel()
  await world.advance(GRACE_US - 1)
  t.notOk(host.hasEnded)
  await world.advance(1)
  t.match(host.cause, /a cancelled execution went on for 30 s/)
  await world.advance(0)
  await world.drain()
  t.equal(outcomeOf(bystander), 3)
})

t.test('so do a job that a blocked thread never starts, and overlapping ones that leave no room', async (t) => {
  for (const [concurrency, started, cancelled, hasEnded] of [
    [1, 0, 1, true],
    [2, 1, 1, false],
    [2, 1, 2, true],
  ]) {
    const world = await loaded({ m: { ...SCRIPT, settings: { concurrency } } })
    const calls = await world.send('m', 1, 2)
    for (const job of world.threads[0].jobs) job.started = started
    for (const call of calls.slice(0, cancelled)) call.cancel()
    for (let round = 0; round < 3; round++) await world.advance(GRACE_US / 2)
    t.equal(world.processes[0].hasEnded, hasEnded)
  }
})

t.test('an execution that takes over its limit ends its process', async (t) => {
  const world = await loaded({ m: { ...SCRIPT, settings: { timeoutMs: 5 } } })
  const calls = await world.send('m', 1, 2)
  await world.advance(4999)
  await world.threads[0].finish()
  await world.advance(5000)
  t.match(calls.map(outcomeOf), [1, /took over 5 ms/])
})
