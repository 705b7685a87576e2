// The limits, measured inside real models on real threads. The scheduler's own tests cover the finer points.
import t from 'tap'
import { addGraph, ensemble, gate, javascript, onnx, pipe, row, serve, step, tensor, values } from './support.ts'

const instances = (count) => ({ extra: `instance_group { count: ${count} }` })
const FORK = { outputs: [tensor('A'), tensor('B')] }

t.test('branches run at the same time, and only those that are asked for', async (t) => {
  const [a, b] = [gate(t), gate(t)]
  const { infer } = await serve(t, {
    a: javascript(a.source),
    b: javascript(b.source),
    e: ensemble([step('a', 'X', 'A'), step('b', 'X', 'B')], FORK),
  })
  const both = infer('e', { X: row(1) }, { outputs: ['B', 'A'] })
  await Promise.all([a.holds(1), b.holds(1)])
  for (const model of [a, b]) model.open()
  t.same(Object.keys((await both).outputs), ['B', 'A'])
  t.same(Object.keys((await infer('e', { X: row(2) }, { outputs: ['B'] })).outputs), ['B'])
  t.same([a.batches, b.batches], [[[1]], [[1], [2]]])
})

t.test('count: N is N executions at once, and max_inflight_requests holds an ensemble below it', async (t) => {
  for (const [name, most] of [
    ['m', 4],
    ['e', 2],
  ]) {
    const held = gate(t)
    const { infer, log } = await serve(t, {
      m: javascript(held.source, instances(4)),
      e: ensemble(pipe('m', 'm'), { maxInflightRequests: 2 }),
    })
    const numbers = [1, 2, 3, 4, 5, 6, 7, 8, 9]
    const answers = numbers.map((x) => infer(name, { X: row(x) }))
    await held.holds(most)
    held.open()
    t.same(
      (await Promise.all(answers)).flatMap((result) => values(result)),
      numbers,
    )
    t.equal(held.mostAtOnce, most)
    t.ok(log.some(({ message }) => message === "Ensemble model 'e' configured with max_inflight_requests: 2"))
  }
})

t.test('queue size and timeouts hold while the instance is stuck', async (t) => {
  const held = gate(t)
  const extra = 'dynamic_batching { default_queue_policy { max_queue_size: 2 allow_timeout_override: true } }'
  const { infer } = await serve(t, { m: javascript(held.source, { extra }), e: ensemble(pipe('m')) })
  const [running, impatient, patient, refused] = [0, 20_000, 0, 0].map((timeoutUs, x) =>
    infer('e', { X: row(x) }, { timeoutUs }),
  )
  await t.rejects(refused, { code: 'UNAVAILABLE', message: /Exceeds maximum queue size/ })
  await t.rejects(impatient, { code: 'UNAVAILABLE', message: /Request timeout expired/ })
  held.open()
  await Promise.all([running, patient])
  t.same(held.batches, [[0], [2]])
})

t.test('a batch delay of less than a millisecond ends', async (t) => {
  const { infer } = await serve(t, {
    m: onnx(addGraph(), { extra: 'dynamic_batching { max_queue_delay_microseconds: 200 }' }),
  })
  t.same(values(await infer('m', { X: row(1) })), [2])
})

t.test('a batching model gets its turn among a stream of cheap jobs', async (t) => {
  const { infer } = await serve(t, {
    cheap: onnx(addGraph()),
    batching: onnx(addGraph(), { extra: 'dynamic_batching {}' }),
  })
  let rounds = 0
  let served = false
  const flood = Array.from({ length: 300 }, async () => {
    while (!served && rounds++ < 200_000) await infer('cheap', { X: row(1) })
  })
  for (let request = 0; request < 20; request++) await infer('batching', { X: row(1) })
  served = true
  await Promise.all(flood)
  t.ok(rounds < 200_000)
})

t.test('the byte budget', async (t) => {
  const held = gate(t)
  const wide = { inputs: [tensor('X', 'FP32', [-1])], outputs: [tensor('Y', 'FP32', [-1])] }
  const grow =
    'export const execute = ({ inputs: { X } }) => ({ Y: { shape: [1, X.data[0]], data: new Float32Array(X.data[0]) } })'
  const first =
    'export const execute = async ({ inputs: { X } }) => (await new Promise((go) => setTimeout(go, 2)), { Y: { shape: [1, 1], data: [X.data.length] } })'
  const models = {
    held: javascript(held.source, wide),
    grow: javascript(grow, wide),
    first: javascript(first, wide),
    e: ensemble(pipe('grow', 'first'), wide),
  }
  const { infer } = await serve(t, models, { memoryBudget: 16 * 2 ** 20 })
  const MIB_OF_FLOATS = 2 ** 18

  const answers = Array.from({ length: 10 }, () =>
    infer('held', { X: { shape: [1, MIB_OF_FLOATS], data: new Float32Array(MIB_OF_FLOATS) } }),
  )
  held.open()
  const statuses = (await Promise.allSettled(answers)).map(({ reason }) => reason?.code ?? 'ok')
  t.same(statuses, [...new Array(5).fill('ok'), ...new Array(5).fill('UNAVAILABLE')], "admits a model's share")

  await t.rejects(
    infer('e', { X: row(17 * MIB_OF_FLOATS) }),
    /step 1 \('grow'\): output 'Y' .*--memory-budget/,
    'fails an output that cannot fit',
  )

  const many = await Promise.all(Array.from({ length: 100 }, () => infer('e', { X: row(MIB_OF_FLOATS) })))
  t.ok(
    many.every((result) => values(result)[0] === MIB_OF_FLOATS),
    'and paces requests that together would need six times as much',
  )
})

t.test('closing lets admitted requests finish, even those at the entrance, and refuses new ones', async (t) => {
  const held = gate(t)
  const { runtime, infer } = await serve(t, {
    m: javascript(held.source),
    e: ensemble(pipe('m', 'm'), { maxInflightRequests: 1 }),
  })
  const answers = [1, 2].map((x) => infer('e', { X: row(x) }))
  const closed = runtime.close()
  await t.rejects(infer('e', { X: row(3) }), { code: 'UNAVAILABLE', message: /shutting down/ })
  held.open()
  t.same(
    (await Promise.all(answers)).flatMap((result) => values(result)),
    [1, 2],
  )
  t.equal(await closed, true)
})

t.test('an ensemble output that its step left out is named in the verbose log', async (t) => {
  const spec = { outputs: [tensor('Y'), tensor('Z')] }
  const { infer, log } = await serve(t, {
    omits: javascript('export const execute = ({ inputs }) => ({ Y: inputs.X })', spec),
    partial: ensemble([{ model: 'omits', inputs: { X: 'X' }, outputs: { Y: 'Y', Z: 'Z' } }], spec),
  })
  t.same(Object.keys((await infer('partial', { X: row(1) })).outputs), ['Y'])
  t.ok(log.some(({ message }) => message.includes('Composing models did not output tensor Z')))
})
