import { Consort } from '@consort/runtime'
import t from 'tap'
import { counter, END, START } from '../../runtime/test/debug-models.ts'
import { BATCH_OF_TWO, decoupled, ordinary } from '../../runtime/test/javascript-stream-support.ts'
import { addGraph, ensemble, onnx, pipe, repository, row, step, tensor } from '../../runtime/test/support.ts'
import { serveHttp } from './support.ts'

const list = (name) => tensor(name, 'FP32', [-1, 1])
const MODELS = {
  add: onnx(addGraph()),
  paired: onnx(addGraph(), { extra: BATCH_OF_TWO }),
  kept: onnx(addGraph(), { extra: 'response_cache { enable: true }' }),
  bad: ordinary(`export function execute() { throw new Error('no good '.repeat(1000)) }`),
  sees: ordinary(`export const execute = ({ parameters }) => y(Object.keys(parameters).length)`),
  script: ordinary(`export const execute = async ({ inputs }, { infer }) => (await infer('inner', inputs)).outputs`),
  count: decoupled(`export function* execute(request) { for (let at = 0; at < x(request); at++) yield y(at) }`),
  counter,
  inner: ensemble(pipe('add', 'add')),
  outer: ensemble(pipe('inner', 'script')),
  failing: ensemble(pipe('add', 'bad')),
  streaming: ensemble(pipe('count', 'add')),
  broken_stream: ensemble(pipe('count', 'bad')),
  stateful: ensemble(pipe('add', 'counter')),
  sliced: ensemble([step('add', 'X', 'Y', { forEach: ['X'], when: 'FLAG', otherwise: { Y: 'X' } })], {
    inputs: [list('X'), tensor('FLAG', 'BOOL')],
    outputs: [list('Y')],
  }),
}
const X = { X: { ...row(1), datatype: 'FP32' } }
const ASK = { parameters: { explain: true } }

const outline = ({ model, step, note, error, calls }) =>
  [step, model, note, error && '!', calls.length > 0 && `(${calls.map(outline).join(', ')})`].filter(Boolean).join(' ')
const all = (call) => [call, ...call.calls.flatMap(all)]
const collect = async (items) => {
  const taken = []
  for await (const item of items) taken.push(item)
  return taken
}

t.test('with the flag', async (t) => {
  const { client } = await serveHttp(t, MODELS, { runtime: { debugTensors: true, responseCacheSize: 1 << 20 } })
  const explain = async (model, inputs = X, options = {}) =>
    JSON.parse((await client.infer(model, inputs, { ...ASK, ...options })).parameters.explain)

  t.test("nested ensembles and a script's calls", async (t) => {
    const whole = await explain('outer')
    t.equal(outline(whole), 'outer (1 inner (1 add, 2 add), 2 script (inner (1 add, 2 add)))')
    t.match(whole, { version: 1, start_us: 0, omitted_calls: 0, responses: 1 })
    for (const { model, device, batch_size, start_us, end_us, queue_us, compute_us, calls } of all(whole)) {
      t.same([device, batch_size], ['add', 'script'].includes(model) ? ['cpu', 1] : [undefined, undefined])
      t.ok(queue_us >= 0 && compute_us > 0 && queue_us + compute_us <= end_us - start_us, `${model} fits its time`)
      t.ok(calls.every((call) => call.start_us >= start_us && call.end_us <= end_us))
    }
  })

  t.test("a batch counts others' rows", async (t) => {
    const [mine, other] = await Promise.all([explain('paired'), client.infer('paired', X)])
    t.equal(mine.batch_size, 2)
    t.notOk(other.parameters.explain)
  })

  t.test('the model and the cache do not see the parameter', async (t) => {
    t.same([...(await client.infer('sees', X, ASK)).outputs.Y.data], [0])
    t.equal(outline(await explain('kept')), 'kept')
    t.same((await client.infer('kept', X)).parameters, {})
    t.equal(outline(await explain('kept')), 'kept cached')
  })

  t.test('slices, and a step with no rows', async (t) => {
    const inputs = (flag) => ({
      X: { datatype: 'FP32', shape: [1, 20, 1], data: Array(20).fill(1) },
      FLAG: { datatype: 'BOOL', shape: [1, 1], data: [flag] },
    })
    const { calls } = await explain('sliced', inputs(true))
    t.same(new Set(calls.map(outline)), new Set(['1 add']))
    t.equal(
      calls.reduce((sum, call) => sum + call.batch_size, 0),
      20,
    )
    t.equal(outline(await explain('sliced', inputs(false))), 'sliced (1 add skipped)')
  })

  t.test('a sequence', async (t) => {
    for (const sequence of [START, END])
      t.equal(outline(await explain('stateful', X, { sequence })), 'stateful (1 add, 2 counter)')
  })

  t.test('a stream has it once, at its end, and bounded', async (t) => {
    const events = await collect(client.generateStream('streaming', { X: 100, explain: true }))
    t.equal(events.filter(({ Y }) => Y !== undefined).length, 100)
    t.same(
      events.filter(({ explain }) => explain),
      [events.at(-1)],
    )
    const whole = JSON.parse(events.at(-1).explain)
    t.same([whole.responses, whole.calls.length, whole.omitted_calls, whole.calls[0].responses], [100, 65, 36, 100])
  })

  t.test('generate, also where the final flag comes alone', async (t) => {
    for (const model of ['add', 'count']) {
      const { Y, explain } = await client.generate(model, { X: 1, explain: true })
      t.same([typeof Y, outline(JSON.parse(explain))], ['number', model])
    }
  })

  t.test('a failure', async (t) => {
    const { explain: text } = await client.infer('failing', X, ASK).catch((error) => error)
    t.equal(outline(JSON.parse(text)), 'failing ! (1 add, 2 bad !)')
    t.ok(text.length < 2000, 'errors are cut')
    const error = await collect(client.generateStream('broken_stream', { X: 1, explain: true })).catch((error) => error)
    t.match(outline(JSON.parse(error.explain)), /^broken_stream ! \(1 count.*, 2 bad !\)$/)
  })
})

t.test('without the flag it is an ordinary parameter', async (t) => {
  const { client } = await serveHttp(t, { sees: MODELS.sees, bad: MODELS.bad })
  const { outputs, parameters } = await client.infer('sees', X, ASK)
  t.same([[...outputs.Y.data], parameters], [[1], {}])
  t.notOk('explain' in (await client.infer('bad', X, ASK).catch((error) => error)))
})

t.test('the embedding API', async (t) => {
  const { count, bad } = MODELS
  const consort = await Consort.open({ modelRepository: repository(t, { count, bad }), debugTensors: true })
  t.teardown(() => consort.close())
  const [item, last] = await collect(consort.stream('count', X, ASK))
  t.same([item.parameters, last.outputs, outline(JSON.parse(last.parameters.explain))], [{}, {}, 'count'])
  t.equal(outline(JSON.parse((await consort.infer('bad', X, ASK).catch((error) => error)).explain)), 'bad !')
})
