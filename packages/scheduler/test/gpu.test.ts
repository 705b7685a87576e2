import { ModelQueue, NO_COMPUTE } from '@consort/scheduler'
import t from 'tap'
import { TwoGpus, valueOf } from './gpu-support.ts'
import { OPTIONS, World } from './support.ts'

const OVERDUE_US = 6000

/** A model with instances on both GPUs, for which the test takes work by hand. */
function setUp(spec = {}) {
  const world = new World()
  const gpus = new TwoGpus(world)
  const backend = {
    capacity: 2,
    asked: 0,
    readsGpu: () => ++backend.asked > 0,
    isReady: () => true,
    wake() {},
    interrupt() {},
  }
  world.model('m', spec)
  const queue = new ModelQueue(world.models.get('m').config, backend, world)
  world.models.set('m', queue)
  const take = (gpu) => queue.take([gpu])?.calls.map(({ inputs }) => valueOf(inputs[0]))
  return { world, gpus, backend, queue, take }
}

t.test('a GPU takes last the call that is being downloaded for an idle one', async (t) => {
  const { world, gpus, take } = setUp()
  for (const value of [1, 2, 3, 4]) gpus.call('m', 0, value)
  world.clock.advance(OVERDUE_US)
  t.notOk(take(1))
  t.same(take(0), [2])
  gpus.finishCopy()
  t.same(take(1), [1])
  t.notOk(take(1))
  t.same([take(0), take(0)], [[4], [3]], 'but it does not idle for that')
})

t.test('an idle GPU runs what is left of the batch that was downloaded for it', async (t) => {
  const { world, gpus, take } = setUp({ maxBatchSize: 2, extra: 'dynamic_batching {}' })
  for (const value of [1, 2, 3, 4, 5, 6]) gpus.call('m', 0, value)
  world.clock.advance(OVERDUE_US)
  t.notOk(take(1))
  gpus.finishCopy()
  t.same(take(0), [1, 3])
  t.notOk(take(1))
  t.equal(gpus.copies.length, 1)
  gpus.finishCopy()
  t.same(take(1), [2])
})

t.test('a new call of high priority does not keep an overdue one from an idle GPU', async (t) => {
  const { world, gpus, take } = setUp({ extra: 'dynamic_batching { priority_levels: 2 default_priority_level: 2 }' })
  gpus.call('m', 0, 1)
  world.clock.advance(OVERDUE_US)
  gpus.call('m', 0, 2, { options: { priority: 1 } })
  t.notOk(take(1))
  gpus.finishCopy()
  t.same(take(1), [1])
})

t.test('a GPU whose own calls are paused for memory takes an overdue one', async (t) => {
  const { world, gpus, take } = setUp()
  gpus.call('m', 0, 1)
  gpus.call('m', 1, 2, { isFirstStep: true })
  world.budget.charge(world.budget.limitBytes * 0.8)
  world.clock.advance(OVERDUE_US)
  t.notOk(take(1))
  gpus.finishCopy()
  t.same(take(1), [1])
})

t.test('an idle GPU looks at no more calls in a long queue than in a shorter one', async (t) => {
  const [shorter, longer] = [500, 2000].map((count) => {
    const { gpus, backend, take } = setUp()
    for (let value = 0; value < count; value++) gpus.call('m', 0, value)
    backend.asked = 0
    t.notOk(take(1))
    return backend.asked
  })
  t.equal(longer, shorter)
})

t.test('a call that is cancelled while its answer is being downloaded gets no answer', async (t) => {
  const { world, gpus, queue } = setUp()
  const call = gpus.call('m', undefined, 0)
  queue.take([0]).finish([[gpus.tensor(0, 1)]], [NO_COMPUTE])
  call.cancel()
  gpus.finishCopy()
  t.same(call.events, ['CANCELLED', 'end'])
  t.same([gpus.memories[0].liveBytes, world.budget.usedBytes], [0, 0])
})

t.test('a cancelled stream fails at once, and its other responses are not downloaded', async (t) => {
  const { world, gpus, queue } = setUp({ decoupled: true })
  const call = gpus.call('m', undefined, 0)
  const execution = queue.take([0])
  const outlet = execution.open(0, { credit() {}, cancel() {} })
  execution.finish([undefined], [NO_COMPUTE])
  for (const value of [1, 2, 3]) outlet.send([gpus.tensor(0, value)], false)
  call.cancel()
  t.same(call.events, ['CANCELLED'])
  outlet.close()
  gpus.finishCopy()
  t.same(call.events, ['CANCELLED', 'end'])
  t.same([gpus.copies.length, gpus.memories[0].liveBytes, world.budget.usedBytes], [0, 0, 0])
})

t.test('a stream whose response is being downloaded for a script is not taken for a deadlock', async (t) => {
  const { world, gpus, queue } = setUp({ decoupled: true })
  const script = world.model('script')
  world.call('script', 1)
  const call = { inputs: [gpus.tensor(undefined, 1)], outputs: [0], options: OPTIONS, isUnowned: false }
  script.running[0].call(queue, call, { respond() {}, fail() {} })
  let credits = 0
  const outlet = queue.take([0]).open(0, { credit: () => credits++, cancel() {} })
  outlet.send([gpus.tensor(0, 1)], false)
  world.clock.advance(100_000)
  t.equal(credits, 0)
})
