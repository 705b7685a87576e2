// Waits that are very long, or very many. The simulation covers the ordinary ones.
import t from 'tap'
import { drain, rows, step, World } from './support.ts'

const STATEFUL = { maxBatchSize: 1, sequenceBatching: {} }
const at = (id, start = false, end = false) => ({ sequence: { id, start, end } })

t.test('the search for deadlocks looks at each wait once, however long the line', async (t) => {
  const { clock, deadlocks } = new World()
  let [looks, ahead] = [0, []]
  for (let count = 0; count < 1000; count++) {
    const on = ahead
    const wait = {
      need: 'all',
      get on() {
        looks++
        return on
      },
    }
    ahead = [{ waitsFor: () => wait, break: () => t.fail('there is no cycle') }]
    deadlocks.add(ahead[0])
  }
  clock.advance(20_000)
  t.ok(looks >= 1000 && looks <= 3000, `${looks} looks`)
})

t.test('thousands of failed restarts of one id leave nothing behind', async (t) => {
  const world = new World()
  const model = world.model('m', STATEFUL)
  const first = world.call('m', 1, at(7, true, true))
  for (let count = 0; count < 20_000; count++) world.call('m', 2, at(7, true)).cancel()
  const last = world.call('m', 3, at(7, true, true))
  drain(model)
  world.clock.advance(1e6)
  t.same(
    [first.events, last.events, model.batches],
    [
      ['respond', 'end'],
      ['respond', 'end'],
      [[1], [3]],
    ],
  )
  t.ok(world.isClean)
})

t.test('a stream that its model keeps open until END', async (t) => {
  t.test('keeps its sequence from idling out only until the stall limit, and ends when it is cancelled', async (t) => {
    const world = new World()
    const model = world.model('m', { ...STATEFUL, decoupled: true })
    const abandoned = world.call('m', 1, at(1, true))
    model.detach()
    world.call('m', 2, at(2, true, true))
    world.clock.advance(world.stallUs)
    t.same(model.batches, [[1]])
    world.clock.advance(1e6)
    t.same(model.batches, [[1], [2]])
    model.detach().outlet.close()
    abandoned.cancel()
    world.clock.advance(1e6)
    t.same(abandoned.events, ['fail', 'end'])
    t.ok(world.isClean)
  })

  t.test('fails the END that waits for its permit, after the stall limit', async (t) => {
    const world = new World()
    const model = world.model('m', { ...STATEFUL, decoupled: true })
    world.ensemble('e', [step('m', 'X', 'Y')], { maxBatchSize: 1, maxInflightRequests: 1 })
    world.call('e', 1, at(1, true))
    model.detach()
    const end = world.call('e', 2, at(1, false, true))
    world.clock.advance(world.stallUs - 1e6)
    t.same(end.events, [])
    world.clock.advance(2e6)
    t.match(end.failure, { code: 'UNAVAILABLE', message: /deadlock: the call needs a permit of ensemble 'e'/ })
  })
})

t.test('many paused streams leave room for other requests', async (t) => {
  const world = new World(2 ** 24)
  const producer = world.model('producer', { decoupled: true })
  world.model('stuck')
  world.ensemble('e', [step('producer', 'X', 'item'), step('stuck', 'item', 'Y')])
  for (let streams = 0; streams < 30; streams++) {
    world.call('e', 1)
    const stream = producer.detach()
    for (let sent = 0; sent === stream.credits; sent++) stream.outlet.send([world.tensor(rows(1, 1, 8192))], false)
  }
  t.ok(world.budget.usedBytes > 2 ** 21, 'they did run ahead')
  t.equal(world.budget.refusal(4096), undefined)
})
