import t from 'tap'
import { Overload } from '@consort/scheduler'
import { step, tensor, World } from './support.ts'

const SECOND_US = 1e6
const BATCH = 8
const FORK = { outputs: [tensor('A'), tensor('B')] }

/** Each makes the model 'm', and gives its backends with the time of an execution, in requests at the model's rate. */
const SHAPES = {
  'a model': (world, spec = {}) => [[world.model('m', spec), 1]],
  'a model with two instances': (world) => [[world.model('m', { count: 2 }), 2]],
  'a model that batches': (world) => [[world.model('m', { extra: 'dynamic_batching {}' }), BATCH]],
  'a quick step with large batches before a slow one'(world, spec = {}) {
    const quick = world.model('quick', { maxBatchSize: 256, extra: 'dynamic_batching {}' })
    const slow = world.model('slow')
    world.ensemble('m', [step('quick', 'X', 't'), step('slow', 't', 'Y')], spec)
    return [
      [quick, 0.05],
      [slow, 1],
    ]
  },
  'an ensemble with max_inflight_requests': (world) =>
    SHAPES['a quick step with large batches before a slow one'](world, { maxInflightRequests: 2 }),
  'two slow branches'(world) {
    const [a, b] = ['a', 'b'].map((name) => world.model(name))
    world.ensemble('m', [step('a', 'X', 'A'), step('b', 'X', 'B')], FORK)
    return [
      [a, 1],
      [b, 0.7],
    ]
  },
}

/** Clients of the model 'm', which serves `rate` requests a second. */
class Load {
  world = new World(2 ** 31)
  states = []
  /** In the order in which they ended. */
  ended = []
  onEnd = () => {}
  #sent = 0
  #seed = 1

  constructor(rate, shape = SHAPES['a model']) {
    const { world } = this
    for (const [backend, requests] of shape(world)) this.#finishAfter(backend, (requests * SECOND_US) / rate)
    const onChange = (state) => this.states.push(state)
    this.overload = Overload.of(world.models.get('m'), { clock: world.clock, shedAfterUs: 10 * SECOND_US, onChange })
  }

  get seconds() {
    return this.world.clock.nowUs() / SECOND_US
  }

  /** As the runtime does it. */
  send() {
    const request = { number: this.#sent++, sentSecs: this.seconds, outcome: undefined, cancel() {} }
    const end = (outcome) => {
      this.ended.push(Object.assign(request, { outcome, endSecs: this.seconds }))
      this.onEnd()
    }
    if (this.overload.refuse()) return (end('refused'), request)
    let place
    request.cancel = this.world.call('m', 1, {
      onTicket: (ticket) => (place = this.overload.enter(ticket)),
      onOutcome: (failure) => {
        this.overload.leave(place, !failure)
        end(!failure ? 'served' : /is overloaded/.test(failure.message) ? 'refused' : failure.code)
      },
    }).cancel
    return request
  }

  /** Sends at random moments. Clients cancel after `timeoutSecs`. */
  offer(perSecond, seconds, timeoutSecs = Infinity) {
    const sent = []
    for (let oldest = 0, endSecs = this.seconds + seconds; this.seconds < endSecs;) {
      sent.push(this.send())
      this.#seed = (this.#seed * 48271) % (2 ** 31 - 1)
      this.wait(-Math.log(this.#seed / 2 ** 31) / perSecond)
      for (; sent[oldest]?.sentSecs + timeoutSecs <= this.seconds; oldest++) sent[oldest].cancel()
    }
  }

  wait(seconds) {
    this.world.clock.advance(seconds * SECOND_US)
  }

  count(outcome) {
    return this.ended.filter((request) => request.outcome === outcome).length
  }

  /** How many a second were answered within 2 s, from `fromSecs` until now. */
  goodput(fromSecs) {
    const isGood = ({ outcome, sentSecs, endSecs }) =>
      outcome === 'served' && endSecs > fromSecs && endSecs - sentSecs <= 2
    return this.ended.filter(isGood).length / (this.seconds - fromSecs)
  }

  #finishAfter(backend, us) {
    const { clock } = this.world
    backend.onStart = () => clock.at(clock.nowUs() + us, () => backend.finish())
  }
}

for (const [name, shape] of Object.entries(SHAPES)) {
  t.test(`clients that give up after 2 s get most of the rate of ${name}`, async (t) => {
    // Four requests a second in batches of eight would take 2 s each.
    const rates = name === 'a model' ? [4, 40, 400, 4000] : name === 'a model that batches' ? [40, 400] : [4, 40]
    for (const rate of rates) {
      for (const factor of [2, 10]) {
        // Some clients cannot cancel, or a proxy does not pass that on.
        for (const timeoutSecs of rate < 400 ? [2, Infinity] : [2]) {
          const load = new Load(rate, shape)
          const label = `${factor} times ${rate} a second${timeoutSecs === 2 ? '' : ', never cancelled'}`
          load.offer(factor * rate, 7, timeoutSecs)
          t.ok(load.goodput(5) >= 0.75 * rate, `${label}: ${load.goodput(5)} from 5 s`)
          if (rate > 4) continue
          load.offer(factor * rate, 60, timeoutSecs)
          t.ok(load.goodput(7) >= 0.75 * rate, `${label}: ${load.goodput(7)} for a minute`)
        }
      }
    }
  })

  t.test(`a burst at ${name} is served`, async (t) => {
    const load = new Load(40, shape)
    load.offer(400, 6)
    load.offer(4, 20)
    load.wait(60)
    t.same(load.states, ['deferring', 'normal'])
    t.equal(load.count('served'), load.ended.length)
    t.ok(load.world.isClean)
  })

  t.test(`lasting overload of ${name} is refused at once, until it passes`, async (t) => {
    const load = new Load(40, shape)
    load.offer(400, 9.9)
    t.equal(load.count('refused'), 0)
    load.offer(400, 2)
    t.ok(load.world.budget.openRequests < 50, 'the deferred requests have been refused')
    load.ended = []
    load.offer(400, 5)
    t.ok(load.ended.every(({ outcome, sentSecs, endSecs }) => outcome === 'served' || sentSecs === endSecs))
    t.ok(load.goodput(load.seconds - 5) > 38)
    load.offer(4, 5)
    load.wait(5)
    t.same(load.states, ['deferring', 'shedding', 'normal'])
    t.ok(load.world.isClean)
  })
}

const isInOrder = ({ ended }) => ended.every(({ number, outcome }, at) => number === at && outcome === 'served')

t.test('a queue that is only long keeps its order', async (t) => {
  const load = new Load(10)
  load.onEnd = () => load.seconds < 300 && load.send()
  for (let count = 0; count < 1000; count++) load.send()
  load.wait(500)
  t.same(load.states, [])
  t.ok(isInOrder(load))
})

t.test('deferred requests get their places back when the growth stops', async (t) => {
  const load = new Load(10)
  load.onEnd = () => load.seconds < 30 && load.send()
  load.offer(50, 4)
  load.wait(60)
  t.same(load.states, ['deferring', 'normal'])
  t.ok(load.ended.every(({ sentSecs, endSecs }) => sentSecs > 4 || endSecs < 30))
})

t.test('a small job that is fed slowly is served', async (t) => {
  const load = new Load(0.5)
  load.offer(2, 60)
  load.wait(300)
  t.equal(load.count('served'), load.ended.length)
  t.ok(load.world.isClean)
})

t.test('a config that bounds its queue, or preserves order, is obeyed', async (t) => {
  for (const [policy, seconds] of [
    ['default_queue_policy { max_queue_size: 100000 }', 15],
    ['preserve_ordering: true', 8],
  ]) {
    const load = new Load(10, (world) =>
      SHAPES['a model'](world, { maxBatchSize: 1, extra: `dynamic_batching { ${policy} }` }),
    )
    load.offer(100, seconds)
    load.wait(200)
    t.ok(isInOrder(load), policy)
  }
})

t.test("the other callers of a shared step do not wait behind an ensemble's backlog", async (t) => {
  const load = new Load(10, SHAPES['a quick step with large batches before a slow one'])
  load.offer(100, 5)
  const direct = load.world.call('slow', 1)
  load.offer(100, 1)
  t.same(direct.events, ['respond', 'end'])
})

t.test('cache hits do not hide that the misses are overloaded', async (t) => {
  const load = new Load(4)
  const { clock } = load.world
  const hit = () => {
    load.overload.forget(load.overload.enter({ isDeferred: false }))
    clock.at(clock.nowUs() + 10_000, hit)
  }
  hit()
  load.offer(8, 20, 2)
  t.ok(load.goodput(5) >= 3, `${load.goodput(5)} a second`)
})
