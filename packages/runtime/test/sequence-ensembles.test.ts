// Sequences through ensembles.
import { Consort } from '@consort/runtime'
import t from 'tap'
import { digits, END, sequenceOf, START, WHOLE, ys } from './sequence-support.ts'
import {
  addGraph,
  ensemble,
  gate,
  javascript,
  onnx,
  pipe,
  python,
  repository,
  row,
  serve,
  step,
  values,
} from './support.ts'

const NO_START = { code: 'INVALID_ARG', message: /must specify the START flag/ }
const copy = onnx(addGraph(0))

t.test('ids and flags reach a stateful step, however deep, and come back', async (t) => {
  const server = await serve(t, {
    copy,
    direct: digits(),
    oldest: digits({ oldest: { maxCandidateSequences: 8 }, instances: 2 }),
    flat: ensemble(pipe('copy', 'direct', 'copy')),
    inner: ensemble(pipe('copy', 'oldest')),
    middle: ensemble(pipe('inner')),
    nested: ensemble(pipe('copy', 'middle'), { maxInflightRequests: 2 }),
  })
  for (const model of ['flat', 'nested']) {
    const ids = [7, '7', 2n ** 64n - 1n, 2n ** 64n - 2n]
    const sequences = ids.map((id, at) => {
      const send = sequenceOf(server, model, id)
      return Promise.all([send(at + 1, START), send(5), send(6, END)])
    })
    for (const [at, answers] of (await Promise.all(sequences)).entries()) {
      t.strictSame(await ys(...answers), [`${at + 1}`, `${at + 1}5`, `${at + 1}56`].map(Number))
      t.strictSame(
        answers.map(({ parameters }) => ({ ...parameters })),
        [0, 1, 2].map((place) => ({ sequence_id: ids[at], sequence_start: place === 0, sequence_end: place === 2 })),
      )
    }
    await t.rejects(sequenceOf(server, model, 7)(1), NO_START)
    await t.rejects(server.infer(model, { X: row(1) }), { code: 'INVALID_ARG', message: /non-zero or non-empty/ })
  }
})

t.test('a sequence keeps its order behind a step with several instances', async (t) => {
  const held = gate(t)
  const server = await serve(t, {
    gate: javascript(held.source, { extra: 'instance_group { count: 3 }' }),
    digits: digits(),
    inner: ensemble(pipe('digits')),
    flat: ensemble(pipe('gate', 'digits')),
    nested: ensemble(pipe('gate', 'inner')),
  })
  for (const model of ['flat', 'nested']) {
    const send = sequenceOf(server, model, 1)
    const answers = [send(1, START), send(2), send(3, END)]
    await held.holds(3)
    held.release(3)
    // Its instance is free for another sequence only once the last request has passed the gate.
    const other = sequenceOf(server, model, 2)(9, WHOLE)
    await held.holds(3)
    for (const value of [9, 2]) held.release(value)
    t.strictSame(await ys(other), [9], 'another sequence is not held up')
    held.release(1)
    t.strictSame(await ys(...answers), [1, 12, 123], model)
  }
})

t.test('a request that fails before the stateful step does not hold up those behind it', async (t) => {
  const picky = `export function execute({ inputs: { X } }) {
    if (X.data[0] < 0) throw new Error('negative')
    return { Y: X }
  }`
  const server = await serve(t, {
    picky: javascript(picky),
    digits: digits({ maxBatchSize: 1 }),
    m: ensemble(pipe('picky', 'digits'), { maxBatchSize: 1 }),
  })
  const [a, b, c] = [1, 2, 3].map((id) => sequenceOf(server, 'm', id))
  const [first, bad, last] = [a(1, START), a(-1), a(2, END)]
  await t.rejects(bad, { message: /negative/ })
  t.strictSame(await ys(first, last), [1, 12])

  await b(1, START)
  await t.rejects(b(-1, END), { message: /negative/ })
  t.strictSame(await ys(c(3, WHOLE)), [3], 'an END that never came to the step still frees its slot')
})

t.test('sequences that wait for a slot hold no permit, and no slot of another step', async (t) => {
  const one = { maxBatchSize: 1 }
  const limited = { ...one, maxInflightRequests: 1 }
  const server = await serve(t, {
    p: digits(one),
    q: digits(one),
    forth: ensemble(pipe('p', 'q'), limited),
    back: ensemble(pipe('q', 'p'), limited),
  })
  const senders = ['forth', 'back', 'forth', 'back'].map((model, at) => sequenceOf(server, model, at + 1))
  const starts = senders.map((send) => send(1, START))
  const ends = senders.map((send) => send(2, END))
  t.strictSame(await ys(...starts, ...ends), [1, 1, 1, 1, 22, 22, 22, 22])
})

t.test('a sequence does not idle out while a request of it is in an earlier step', async (t) => {
  const held = gate(t)
  const server = await serve(t, {
    gate: javascript(held.source),
    brief: digits({ maxBatchSize: 2, idleUs: 10_000 }),
    m: ensemble(pipe('gate', 'brief'), { maxBatchSize: 1 }),
  })
  const send = sequenceOf(server, 'm', 1)
  const [first, last] = [send(1, START), send(2, END)]
  await held.holds(1)
  held.release()
  await first
  // The other slot passes from the one to the other only after a whole idle time.
  await ys(sequenceOf(server, 'brief', 2)(1, START), sequenceOf(server, 'brief', 3)(1, WHOLE))
  held.open()
  t.strictSame(await ys(last), [12])
})

t.test("a step's response parameters move its consumers to another sequence", async (t) => {
  const rename = `
import triton_python_backend_utils as pb

def answer(request):
    x = pb.get_input_tensor_by_name(request, "X").as_numpy()
    parameters = {"sequence_id": "renamed", **{1: {"sequence_start": True}, 3: {"sequence_end": True}}.get(x[0, 0], {})}
    return pb.InferenceResponse([pb.Tensor("Y", x)], parameters=parameters)

class TritonPythonModel:
    def execute(self, requests):
        return [answer(request) for request in requests]
`
  const server = await serve(t, {
    rename: python(rename),
    wide: digits(),
    m: ensemble([step('rename', 'X', 't'), step('wide', 't', 'Y')]),
  })
  t.strictSame(await ys(server.infer('m', { X: row(1) })), [1], 'the request itself needs no sequence')
  t.strictSame(await ys(sequenceOf(server, 'm', 5)(2, WHOLE)), [12])
  t.strictSame(await ys(sequenceOf(server, 'wide', 'renamed')(7)), [127])
  t.strictSame(await ys(server.infer('m', { X: row(3) })), [1273])
})

t.test('a script can hold a sequence with a stateful model', async (t) => {
  const source = `export async function execute({ inputs }, { infer }) {
    const send = (flags) => infer('digits', inputs, { sequence: { id: inputs.X.data[0], ...flags } })
    return (await Promise.all([send({ start: true }), send({}), send({ end: true })]))[2].outputs
  }`
  const { infer } = await serve(t, {
    digits: digits({ maxBatchSize: 1 }),
    m: javascript(source, { extra: 'instance_group { count: 2 }' }),
  })
  t.strictSame(await ys(...[1, 2, 3].map((x) => infer('m', { X: row(x) }))), [111, 222, 333])
})

t.test('behind a decoupled step, START goes with the first item and END with the last', async (t) => {
  const count = `export async function* execute({ inputs }) {
    for (let item = 1; item <= inputs.X.data[0]; item++) yield { Y: { shape: [1, 1], data: [item] } }
  }`
  const one = { maxBatchSize: 1 }
  const models = {
    count: javascript(count, { decoupled: true }),
    digits: digits(one),
    m: ensemble(pipe('count', 'digits'), one),
    limited: ensemble(pipe('count', 'digits'), { ...one, maxInflightRequests: 1 }),
  }
  const consort = await Consort.open({ modelRepository: repository(t, models) })
  t.teardown(() => consort.close())
  for (const model of ['m', 'limited']) {
    const send = async (id, x, flags) => {
      const items = []
      for await (const item of consort.stream(model, { X: row(x) }, { sequence: { id, ...flags } }))
        items.push(...values(item))
      return items
    }
    const answers = [
      send(1, 2, START),
      send(1, 0),
      send(1, 3, END),
      send(2, 1, START),
      send(2, 0, END),
      send(3, 2, WHOLE),
    ]
    t.strictSame(await Promise.all(answers), [[1, 12], [], [121, 1212, 12123], [1], [], [1, 12]], model)
    await t.rejects(send(1, 1), NO_START)
  }
})
