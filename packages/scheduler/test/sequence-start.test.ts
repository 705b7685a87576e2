// A START that fails before its model has run it.
import t from 'tap'
import { drain, step, World } from './support.ts'

const at = (id, start = false, end = false) => ({ sequence: { id, start, end } })
const NO_ROOM = { code: 'UNAVAILABLE', message: 'no room' }
const CONFIG = {
  maxBatchSize: 2,
  extra: `sequence_batching {
    control_input { name: "START" control { kind: CONTROL_SEQUENCE_START int32_false_true: [0, 1] } }
  }`,
}

function setUp() {
  const world = new World()
  const model = world.model('m', { ...CONFIG, compute: ([x]) => [x] })
  world.ensemble('e', [step('m', 'X', 'Y')], { maxBatchSize: 1 })
  const { arena } = world
  const failNextWrite = () => {
    arena.write = () => {
      delete arena.write
      throw Object.assign(new Error(NO_ROOM.message), NO_ROOM)
    }
  }
  return { world, model, failNextWrite }
}

for (const name of ['m', 'e']) {
  t.test(`${name}: with no room for its controls, requests are refused until the next START`, async (t) => {
    const { world, model, failNextWrite } = setUp()
    const flags = [at(1, true), at(1, true), at(1), at(1, true), at(1, false, true)]
    const calls = flags.map((options, value) => world.call(name, value, options))
    model.compute = () => (failNextWrite(), [])
    model.finish()
    model.compute = ([x]) => [x]
    drain(model)
    t.match(calls[1].failure, { message: /no room/ })
    t.match(calls[2].failure, { code: 'INVALID_ARG', message: /must specify the START flag/ })
    t.same(model.batches, [[0], [3], [4]])
    t.ok(world.isClean)
  })

  t.test(`${name}: one that its queue fails frees the slot`, async (t) => {
    const { world, model } = setUp()
    const queue = world.models.get('m')
    model.capacity = 0
    const calls = [world.call(name, 1, at(1, true)), world.call(name, 2, at(1))]
    model.capacity = 1
    queue.instances[0].failWaiting({ code: 'UNAVAILABLE', message: 'no instance' })
    drain(model)
    t.match(calls, [{ failure: { message: /no instance/ } }, { failure: { message: /must specify the START flag/ } }])
    t.same([model.batches, queue.sequences.seated], [[], 0])
    t.ok(world.isClean)
  })

  t.test(`${name}: one that is cancelled in the queue ends its sequence`, async (t) => {
    const { world, model } = setUp()
    world.call(name, 0, at(9, true, true))
    const calls = [world.call(name, 1, at(1, true)), world.call(name, 2, at(1))]
    calls[0].cancel()
    drain(model)
    t.match(calls, [{ failure: { code: 'CANCELLED' } }, { failure: { code: 'CANCELLED' } }])
    t.same(model.batches, [[0]])
  })
}
