import t from 'tap'
import { drain, rows, step, tensor, World } from './support.ts'

const NO = { code: 'INTERNAL', message: 'no' }
const join = (item, once, to) => ({ model: 'add', inputs: { X: item, K: once }, outputs: { Y: to } })
const JOINED = [step('source', 'X', 'item'), step('once', 'X', 'K'), join('item', 'K', 'Y')]
const BESIDE = [[step('source', 'X', 'Y'), step('once', 'X', 'Z')], { outputs: [tensor('Y'), tensor('Z')] }]

const nested = (from, outputs) => ({ model: 'nested', inputs: { X: from }, outputs })

function start(steps, spec = {}, first = 'source') {
  const world = new World()
  const compute = ([x, k]) => [rows(1, x.data[0] + k.data[0])]
  const models = {
    source: world.model('source', { decoupled: true }),
    inner: world.model('inner', { decoupled: true }),
    once: world.model('once'),
    add: world.model('add', { inputs: [tensor('X'), tensor('K')], compute }),
  }
  world.ensemble('nested', BESIDE[0], { decoupled: true, ...BESIDE[1] })
  world.ensemble('e', steps, { decoupled: true, ...spec })
  const call = world.call('e', 100)
  const send = ({ outlet }, value, final = false) => outlet.send([world.tensor(rows(1, value))], final)
  const heard = () => call.responses.map(({ outputs, final }) => [...outputs.map((output) => output?.data[0]), final])
  return { world, call, send, heard, stream: models[first].detach(), ...models }
}

t.test('items wait for a late value, and later ones find it there', async (t) => {
  const { world, send, heard, stream, once, add } = start(JOINED)
  send(stream, 1)
  send(stream, 2)
  t.same(add.batches, [])
  drain(once, add)
  send(stream, 3, true)
  drain(add)
  t.same(heard(), [
    [101, false],
    [102, false],
    [103, true],
  ])
  t.ok(world.isClean)
})

t.test('the producer is paused while its items wait', async (t) => {
  const { world, call, send, stream, once, add } = start(JOINED)
  let sent = 0
  while (sent === stream.credits && sent < 1000) send(stream, sent++)
  t.equal(sent, 64)
  drain(once, add)
  t.equal(stream.credits, 64)
  stream.outlet.close()
  world.clock.advance(1e6)
  t.same([call.responses.length, world.isClean], [65, true])
})

t.test('a one-shot output goes with the first response, or alone if no item comes', async (t) => {
  const some = start(...BESIDE)
  some.send(some.stream, 1)
  some.send(some.stream, 2, true)
  t.same(some.heard(), [])
  drain(some.once)
  t.same(some.heard(), [
    [1, 100, false],
    [2, true],
  ])

  const none = start(...BESIDE)
  none.stream.outlet.close()
  drain(none.once)
  t.same([none.heard(), none.call.responses[0].flagsOnly], [[[undefined, 100, true]], undefined])
  t.ok(some.world.isClean && none.world.isClean)
})

t.test('a failure of the one-shot branch ends the request, with or without items', async (t) => {
  for (const [plan, items] of [
    [[JOINED], 2],
    [[JOINED], 0],
    [BESIDE, 2],
  ]) {
    const { world, call, send, stream, once } = start(...plan)
    for (let item = 0; item < items; item++) send(stream, item)
    once.finish(0, NO)
    t.match(call.failure.message, /step 2 \('once'\): no$/)
    stream.outlet.close()
    t.same([call.events, world.isClean], [['fail', 'end'], true])
  }
})

t.test("an inner stream's items get the values of their own outer item, and of the request", async (t) => {
  const { world, call, send, heard, stream, inner, once, add } = start([
    step('source', 'X', 'outer'),
    step('inner', 'outer', 'item'),
    step('once', 'outer', 'K'),
    join('item', 'K', 'sum'),
    join('sum', 'X', 'Y'),
  ])
  for (const value of [10, 20, 30]) send(stream, value)
  stream.outlet.close()
  for (const outcome of [undefined, undefined, NO]) {
    const items = inner.detach()
    send(items, 1)
    send(items, 2, true)
    once.finish(0, outcome)
  }
  drain(add)
  t.same(
    heard().map(([value]) => value),
    [111, 112, 121, 122],
  )
  t.match(call.failure.message, /step 3 \('once'\): no$/)
  t.ok(world.isClean)
})

t.test("a nested ensemble's one-shot output comes once in the outer one too", async (t) => {
  const steps = [nested('X', { Y: 'item', Z: 'K' }), join('item', 'K', 'Y'), join('K', 'K', 'Z')]
  for (const [items, expected] of [
    [[], [[undefined, 200, true]]],
    [
      [1, 2],
      [
        [101, 200, false],
        [102, true],
      ],
    ],
  ]) {
    const { world, send, heard, stream, once, add } = start(steps, BESIDE[1])
    for (const item of items) send(stream, item)
    stream.outlet.close()
    drain(once, add)
    t.same(heard(), expected)
    t.ok(world.isClean)
  }
})

t.test('within a stream, it comes once for each item that the nested ensemble reads', async (t) => {
  const steps = [step('inner', 'X', 'outer'), nested('outer', { Y: 'item', Z: 'K' }), join('item', 'K', 'Y')]
  const { world, send, heard, stream, source, once, add } = start(steps, {}, 'inner')
  for (const value of [10, 20, 30]) send(stream, value)
  stream.outlet.close()
  for (const values of [[1, 2], [], [3]]) {
    const items = source.detach()
    for (const value of values) send(items, value)
    items.outlet.close()
    drain(once)
  }
  drain(add)
  t.same(heard().flat(), [11, false, 12, false, 33, true])
  t.ok(world.isClean)
})

t.test('a nested ensemble that is asked for nothing else starts no stream, and so joins another', async (t) => {
  const steps = [step('inner', 'X', 'item'), nested('X', { Z: 'K' }), join('item', 'K', 'Y')]
  const { world, send, heard, stream, source, once, add } = start(steps, {}, 'inner')
  send(stream, 1)
  send(stream, 2, true)
  drain(once, add)
  t.same([heard().flat(), source.batches], [[101, false, 102, true], []])
  t.ok(world.isClean)
})

t.test('if the nested ensemble fails before its first response, nothing waits for that output', async (t) => {
  const { world, call, send, stream, once } = start([nested('X', { Y: 'item', Z: 'K' }), join('item', 'K', 'Y')])
  send(stream, 1)
  once.finish(0, NO)
  t.match(call.failure.message, /step 1 \('nested'\): .*step 2 \('once'\): no$/)
  stream.outlet.close()
  t.same([call.events, world.isClean], [['fail', 'end'], true])
})
