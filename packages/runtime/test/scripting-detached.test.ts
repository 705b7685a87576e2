// Calls that serve no request, or one that has been cancelled. Each case runs in both languages.
import t from 'tap'
import { script } from './python-support.ts'
import { gate, javascript, row, serve, until, values } from './support.ts'

const ADD_ONE = javascript(
  'export const execute = ({ inputs: { X } }) => ({ Y: { ...X, data: X.data.map((x) => x + 1) } })',
)
const WARMUP = `model_warmup { name: "w" batch_size: 1 inputs { key: "X" value { data_type: TYPE_FP32 dims: [1] zero_data: true } } }`
const CALL = 'const call = async (infer, model, X) => (await infer(model, { X })).outputs.Y\n'

const MODELS = {
  Python: {
    /** A request starts work that outlives it, and a later one reads the result. */
    background: script(
      `import threading
      | if x[0, 0] > 0: threading.Thread(target=lambda: (time.sleep(0.1), self.got.append(call("add", call("add", x))))).start()
      | return self.got[0] if self.got else x * 0`,
      { setup: 'self.got = []' },
    ),
    warmed: script('self.first = self.first or call("add", x)\n| return self.first', {
      setup: 'self.first = None',
      extra: WARMUP,
    }),
    stubborn: script('ask("held", x).exec()\n| return call("add", x)'),
  },
  JavaScript: {
    background: javascript(`${CALL} let got
      export function execute({ inputs: { X } }, { infer, stream }) {
        const kept = structuredClone(X)
        const work = async () => { for await (const { outputs } of stream('add', { X: await call(infer, 'add', kept) })) got = outputs.Y }
        if (X.data[0] > 0) setTimeout(work, 100)
        return { Y: got ?? { ...X, data: [0] } }
      }`),
    warmed: javascript(
      `${CALL} let first
      export const execute = async ({ inputs }, { infer }) => ({ Y: (first ??= await call(infer, 'add', inputs.X)) })`,
      { extra: WARMUP },
    ),
    stubborn: javascript(`${CALL}
      export async function execute({ inputs: { X } }, { infer }) {
        await call(infer, 'held', X).catch(() => {})
        return { Y: await call(infer, 'add', X) }
      }`),
  },
}

for (const [language, { background, warmed, stubborn }] of Object.entries(MODELS)) {
  t.test(`${language} calls a model while no request is open`, async (t) => {
    const { runtime, infer, statistics } = await serve(t, { add: ADD_ONE, background })
    await infer('background', { X: row(5) })
    await until(() => statistics('add').inference_count === 2 && runtime.memoryStatus().used_bytes === 0)
    t.same(values(await infer('background', { X: row(0) })), [7])
  })

  t.test(`${language} calls a loaded model during its warm-up`, async (t) => {
    const { runtime, infer } = await serve(
      t,
      { add: ADD_ONE, warmed },
      { modelControlMode: 'explicit', loadModels: ['add'] },
    )
    await runtime.control.load('warmed')
    t.same(values(await infer('warmed', { X: row(5) })), [1], "it kept the answer to the warm-up's zero")
  })

  t.test(`${language} goes on calling after its request is cancelled`, async (t) => {
    const held = gate(t)
    const { runtime, infer, statistics } = await serve(t, { add: ADD_ONE, held: javascript(held.source), stubborn })
    const answer = infer('stubborn', { X: row(1) })
    await held.holds(1)
    answer.cancel()
    await until(() => statistics('add').inference_count === 1)
    t.equal(statistics('held').inference_stats.fail.count, 1, 'the call that was running is cancelled')
    held.open()
    await until(() => runtime.memoryStatus().requests === 0)
  })
}

t.test("a JavaScript generator's cleanup can call a model", async (t) => {
  const held = gate(t)
  const source = `export async function* execute({ inputs }, { infer }) {
    try { yield (await infer('held', inputs)).outputs } finally { await infer('add', inputs) }
  }`
  const m = javascript(source, { extra: 'model_transaction_policy { decoupled: true }' })
  const relay = javascript(
    `export async function execute({ inputs }, { stream }) { for await (const { outputs } of stream('m', inputs)) return outputs }`,
  )
  const { infer, statistics } = await serve(t, { add: ADD_ONE, held: javascript(held.source), m, relay })
  const answer = infer('relay', { X: row(1) })
  await held.holds(1)
  answer.cancel()
  await until(() => statistics('add').inference_count === 1)
  t.equal(statistics('held').inference_stats.fail.count, 1)
  held.open()
})
