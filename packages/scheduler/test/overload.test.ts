import t from 'tap'
import { Overload } from '@consort/scheduler'
import { drain, step, World } from './support.ts'

const TICK_US = 100_000

/**
 * A model that serves ten requests a second. `offer(second, open)` gives how many arrive in a tenth of a second.
 * The result has the counts of each second.
 */
function play(seconds, offer, { timeoutSecs = Infinity, target = 'm', extra = '' } = {}) {
  const world = new World()
  const backend = world.model('m', { maxBatchSize: 1, extra })
  world.ensemble('e', [step('m', 'X', 'Y')], { maxBatchSize: 1 })
  const changes = []
  const overload = Overload.of(world.models.get(target), world.clock, 10e6, (refusal) => changes.push(refusal?.message))
  const counts = Array.from({ length: seconds }, () => ({ served: 0, refused: 0, waitSecs: 0 }))
  let open = []
  for (let tick = 0; tick < 10 * seconds; tick++) {
    const now = counts[Math.floor(tick / 10)]
    for (let count = offer(tick / 10, open.length); count > 0; count--) {
      if (overload.refuse()) {
        now.refused++
      } else {
        overload.entered()
        open.push(Object.assign(world.call(target, 1), { tick }))
      }
    }
    world.clock.advance(TICK_US)
    for (const call of open) if (tick + 1 - call.tick >= 10 * timeoutSecs) call.cancel()
    if (backend.running.length > 0) backend.finish()
    for (const call of open.filter(({ events }) => events.length > 0)) {
      overload.left(!call.outputs)
      if (call.outputs) Object.assign(now, { served: now.served + 1, waitSecs: (tick + 1 - call.tick) / 10 })
    }
    open = open.filter(({ events }) => events.length === 0)
  }
  drain(backend)
  return { counts, changes, firstRefusal: counts.findIndex(({ refused }) => refused > 0) }
}

for (const target of ['m', 'e']) {
  t.test(`ten times the load on '${target}' is shed at the full rate, until it passes`, async (t) => {
    const { counts, changes, firstRefusal } = play(140, (second) => (second < 120 ? 10 : 1 * +(second % 1 === 0)), {
      target,
    })
    t.equal(firstRefusal, 10)
    t.ok(counts.slice(0, 120).every(({ served }) => served === 10))
    t.match(counts[119], { refused: 90, waitSecs: 0.4 })
    t.same(changes, [`model '${target}' is overloaded: its queue kept growing for 10 s (--overload-secs)`, undefined])
  })
}

t.test('clients that time out stop the growth, and are still seen', async (t) => {
  const { counts } = play(20, () => 10, { timeoutSecs: 2 })
  t.equal(counts[8].served, 0, 'each expires as it runs')
  t.match(counts[19], { served: 10, refused: 90 })
})

t.test('even if they come in waves, each of which has expired before the next', async (t) => {
  t.not(play(30, (second) => (second % 3 === 0 ? 300 : 0), { timeoutSecs: 1 }).firstRefusal, -1)
})

t.test('those who queue on purpose are left alone', async (t) => {
  const cases = {
    'a burst, and a trickle behind it': (second) => (second < 3 ? 50 : +(second % 1 === 0)),
    'a steady thousand': (_, open) => 1000 - open,
    'a small job that is fed slowly': (second) => (second < 20 ? 2 : 0),
  }
  for (const [name, offer] of Object.entries(cases)) t.equal(play(40, offer).firstRefusal, -1, name)
  const extra = 'dynamic_batching { default_queue_policy { max_queue_size: 100000 } }'
  t.equal(play(15, () => 10, { extra, target: 'e' }).firstRefusal, -1, 'a queue with its own bound')
})
