// Requests for outputs that do not need the ensemble's stateful step.
import t from 'tap'
import { drain, rows, step, tensor, World } from './support.ts'

const STATEFUL = { maxBatchSize: 1, sequenceBatching: {} }
const TWO_OUTPUTS = { maxBatchSize: 1, outputs: [tensor('A'), tensor('Y')] }
const forA = (start, end) => ({ outputs: [0], sequence: { id: 1, start, end } })

function setUp() {
  const world = new World()
  const [plain, stateful] = [world.model('plain'), world.model('stateful', STATEFUL)]
  world.ensemble('flat', [step('plain', 'X', 'A'), step('stateful', 'A', 'Y')], TWO_OUTPUTS)
  world.ensemble('nested', [{ model: 'flat', inputs: { X: 'X' }, outputs: { A: 'A', Y: 'Y' } }], TWO_OUTPUTS)
  world.ensemble('inner', [step('stateful', 'X', 'Y')], { maxBatchSize: 1 })
  world.ensemble('beside', [step('plain', 'X', 'A'), step('inner', 'X', 'Y')], TWO_OUTPUTS)
  return { world, plain, stateful }
}

for (const name of ['flat', 'nested', 'beside']) {
  t.test(`${name}: a request of a sequence runs the step, and one of none skips it`, async (t) => {
    const { world, plain, stateful } = setUp()
    const calls = [forA(true, false), { outputs: [0] }, forA(false, true)].map((each, x) => world.call(name, x, each))
    drain(plain, stateful)
    t.same(
      calls.map(({ outputs }) => outputs),
      [0, 1, 2].map((x) => [rows(1, x)]),
    )
    t.same(stateful.batches, [[0], [2]])
    t.equal(world.models.get('stateful').sequences.seated, 0, 'END has freed the slot')
    world.clock.advance(1e6)
    t.ok(world.isClean)
  })

  t.test(`${name}: the step's failure is the request's`, async (t) => {
    const { world, plain, stateful } = setUp()
    const call = world.call(name, 1, forA(true, true))
    drain(plain)
    t.same(call.events, [])
    stateful.finish(0, { code: 'INTERNAL', message: 'broken' })
    t.match(call.failure, { message: /'stateful'.*broken/ })
  })
}

t.test('a stream that only feeds the step gives no responses', async (t) => {
  const { world, plain, stateful } = setUp()
  const producer = world.model('producer', { decoupled: true })
  const steps = [step('plain', 'X', 'A'), step('producer', 'X', 'item'), step('stateful', 'item', 'Y')]
  world.ensemble('e', steps, TWO_OUTPUTS)
  const call = world.call('e', 7, forA(true, true))
  const { outlet } = producer.detach()
  for (const x of [1, 2, 3]) outlet.send([world.tensor(rows(1, x))], x === 3)
  drain(plain, stateful)
  t.same(stateful.batches, [[1], [2], [3]])
  t.match(call.responses, { length: 1, 0: { outputs: [rows(1, 7)], final: true } })
  t.ok(world.isClean)
})
