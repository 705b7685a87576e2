// Remote models whose far side is a second Consort.
import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { Client } from '@consort/client'
import t from 'tap'
import { writeModel } from '../../../scripts/generate.ts'
import {
  addGraph,
  ensemble,
  javascript,
  onnx,
  pipe,
  repository,
  row,
  serve,
  tensor,
  until,
  values,
} from '../../runtime/test/support.ts'
import { DECLARED, loadError, remote, untilReady } from '../../server/test/remote-support.ts'
import { echo, serveHttp } from '../../server/test/support.ts'
import { startCollector } from './collector.ts'
import { COMMAND, startServer } from './support.ts'

const X = { X: row(5) }
const collector = await startCollector(t)
const TRACING = [
  'mode=opentelemetry',
  `opentelemetry,url=${collector.url}`,
  'level=TIMESTAMPS',
  'rate=0',
  'opentelemetry,bsp_schedule_delay=10',
]
const traceFlags = TRACING.flatMap((setting) => ['--trace-config', setting])
const HOLD = `export async function execute({ inputs }) {
  console.error(JSON.stringify({ msg: 'holding' }))
  await new Promise((resolve) => setTimeout(resolve, 60_000))
}`
const TOTAL = `const totals = new Map()
export function execute({ inputs, sequence: { id, start } }) {
  totals.set(id, (start ? 0 : totals.get(id)) + inputs.X.data[0])
  return { Y: { shape: [1, 1], data: [totals.get(id)] } }
}`
const SEQUENCES = 'sequence_batching { max_sequence_idle_microseconds: 60000000 }'
const far = await startServer(
  t,
  repository(t, {
    add: onnx(addGraph()),
    echo,
    hold: javascript(HOLD),
    total: javascript(TOTAL, { extra: SEQUENCES }),
    stream: javascript('export async function* execute() {}', { decoupled: true }),
    words: javascript('export const execute = ({ inputs }) => ({ Y: inputs.X })', {
      inputs: [tensor('X', 'BYTES')],
      outputs: [tensor('Y', 'BYTES')],
    }),
  }),
  traceFlags,
)
const joining = 'dynamic_batching { preferred_batch_size: [3] max_queue_delay_microseconds: 60000000 }'
const folder = repository(t, {
  add: remote(far.url),
  echo: remote(far.url),
  total: remote(far.url),
  hold: remote(far.url),
  words: remote(far.url, {}, joining),
  flat: remote(far.url, { model: 'add' }, DECLARED.replace('dims: [1]', 'dims: [1, 1] reshape { shape: [1] }')),
  local: onnx(addGraph(10)),
  pipeline: ensemble(pipe('local', 'add', 'local', 'add')),
  doomed: ensemble(pipe('local', 'hold')),
})
const near = await startServer(t, folder, ['--debug-tensors', ...traceFlags])
const client = new Client(near.url)
t.teardown(() => client.close())
const fp32 = (tensor) => ({ X: { datatype: 'FP32', ...tensor } })

t.test('it takes its tensors from the far side, and is a step', async (t) => {
  const pick = ({ max_batch_size, input, output }) => ({ max_batch_size, input, output })
  for (const path of ['/v2/models/add/config', '/v2/models/echo/config']) {
    t.same(pick(await near.get(path)), pick(await far.get(path)))
  }
  const result = await client.infer('pipeline', fp32(row(5)), { parameters: { explain: true } })
  t.same(values(result), [27])
  t.same(
    JSON.parse(result.parameters.explain).calls.map(({ device }) => device),
    ['cpu', far.url, 'cpu', far.url],
  )
  t.same(values(await client.infer('flat', fp32({ shape: [1, 1, 1], data: [5] }))), [6])
  const half = { datatype: 'FP16', shape: [2], data: Uint16Array.of(1, 0x7e01) }
  t.same((await client.infer('echo', { FP16: half })).outputs, { FP16_OUT: half }, 'in binary')
})

t.test('rows of any length are joined, and parted again', async (t) => {
  const words = ['a', '', 'a longer one']
  const results = await Promise.all(
    words.map((word) => client.infer('words', { X: { datatype: 'BYTES', ...row(word) } })),
  )
  t.same(
    results.map((result) => Buffer.from(values(result)[0]).toString()),
    words,
  )
  t.match((await far.get('/v2/models/words/stats')).model_stats, [{ inference_count: 3, execution_count: 1 }])
})

t.test('a stateful far model makes it stateful', async (t) => {
  const add = async (id, flags) => values(await client.infer('total', fp32(row(id)), { sequence: { id, ...flags } }))[0]
  for (const [at, flags] of [{ start: true }, {}, { end: true }].entries()) {
    t.same(await Promise.all([add(1, flags), add(10, flags)]), [at + 1, 10 * (at + 1)])
  }
})

t.test('the far request is a child of its step in a trace', async (t) => {
  const traced = new Client(near.url, { headers: { traceparent: `00-${'a'.repeat(32)}-${'b'.repeat(16)}-01` } })
  await traced.infer('pipeline', fp32(row(5))).finally(() => traced.close())
  const named = (wanted) => collector.spans.filter(({ name }) => name === wanted)
  await until(() => named('InferRequest').length === 3)
  const parents = named('InferRequest').map(({ parent }) => parent)
  t.same(parents.sort(), ['b'.repeat(16), ...named('add').map(({ id }) => id)].sort())
})

t.test('a config that disagrees with the far side does not load', async (t) => {
  const add = (from, to) => remote(far.url, { model: 'add' }, DECLARED.replace(from, to))
  const cases = {
    type: [add('FP32', 'INT32'), /input 'X' is INT32 here, and FP32 there/],
    shape: [add('[1]', '[2]'), /input 'X' is \[-1,2\] here, with its batch axis, and \[-1,1\] there/],
    name: [add('"X"', '"Z"'), /it has no input 'Z', only 'X'; input 'X' is required there/],
    size: [add('8', '9'), /'max_batch_size' is 9 here, and only 8 there/],
    total: [remote(far.url, {}, DECLARED), /it keeps sequences, so the config here needs 'sequence_batching {}'/],
    iterative: [
      remote(far.url, { model: 'add' }, `${DECLARED} sequence_batching { iterative_sequence: true }`),
      /leaves 'iterative_sequence' to the far side/,
    ],
    stream: [remote(far.url, {}, DECLARED), /it is decoupled/],
    echo: [remote(far.url, { encoding: 'json' }), /'FP16' is FP16, which cannot travel as JSON/],
    absent: [remote(far.url), /no address is ready .*absent\/ready gave 40/],
  }
  const models = Object.fromEntries(Object.entries(cases).map(([name, [model]]) => [name, model]))
  const { log } = await serve(t, models, { exitOnError: false })
  for (const [name, [, expected]] of Object.entries(cases)) t.match(loadError(log, name), expected, name)
})

t.test('what a full server turns away goes to another address', async (t) => {
  const full = await serveHttp(t, { add: onnx(addGraph(100)) })
  const { infer } = await serve(t, { add: remote([`127.0.0.1:${full.port}`, far.url]) })
  const { memory } = full.runtime
  memory.charge(memory.limitBytes / 2)
  t.same([values(await infer('add', X)), values(await infer('add', X))], [[6], [6]])
  memory.refund(memory.limitBytes / 2)
})

t.test('a server that points at itself does not loop', async (t) => {
  const own = repository(t, { m: onnx(addGraph()) })
  const { runtime, port } = await serveHttp(t, own, { runtime: { modelControlMode: 'explicit', loadModels: ['m'] } })
  writeModel(own, 'm', remote(`127.0.0.1:${port}`).config)
  await runtime.control.load('m')
  await untilReady(runtime, 'm')
  const itself = new Client(`127.0.0.1:${port}`)
  await t.rejects(itself.infer('m', fp32(X.X)), { code: 'INVALID_ARG', message: /must form a loop/ })
  await itself.close()
})

t.test('the far side is killed during a request', async (t) => {
  const sequence = { id: 3 }
  await client.infer('total', fp32(row(1)), { sequence: { ...sequence, start: true } })
  const outcome = client.infer('doomed', fp32(row(5))).catch((error) => error)
  await far.logged(/holding/)
  process.kill(far.child.pid, 'SIGKILL')
  t.match(await outcome, { code: 'UNAVAILABLE', message: /'doomed'.*remote model 'hold' at .*may have run/ })
  await until(async () => !(await client.isModelReady('pipeline')) && !(await client.isModelReady('total')))
  await t.rejects(client.infer('total', fp32(row(1)), { sequence }), /must specify the START flag/)
  t.same(values(await client.infer('local', fp32(row(5)))), [15])
  t.equal((await near.get('/v2/consort/status')).memory.used_bytes, 0)
  near.child.kill()
  t.equal(await near.status, 0)
})

t.test('check needs no far side, key or certificate', async (t) => {
  const manual = [...readFileSync('docs/remote.md', 'utf8').matchAll(/```protobuf\n# (\w+)\/config.pbtxt\n(.*?)```/gs)]
  const models = {
    ...Object.fromEntries(manual.map(([, name, config]) => [name, { config }])),
    declared: remote(far.url, { api_key_file: 'absent' }, DECLARED),
    above: ensemble(pipe('declared')),
    e_none: remote([]),
    e_password: remote('http://me:secret@127.0.0.1'),
    e_key: remote(far.url, { api_key: 'secret' }, DECLARED),
    e_plain: remote(far.url, { tls_ca_file: 'ca.pem' }),
    e_state: remote(far.url, {}, 'sequence_batching { direct {} }'),
    e_stream: remote(far.url, { protocol: 'openai_embeddings' }, 'model_transaction_policy { decoupled: true }'),
    e_rows: remote(far.url, { protocol: 'openai_chat' }, 'max_batch_size: 4'),
    e_tensor: remote(far.url, { protocol: 'openai_chat' }, 'output { name: "text" }'),
    e_unused: remote(far.url, { protocol: 'openai_chat', encoding: 'json' }),
    e_time: remote(far.url, { timeout_ms: 'soon' }),
  }
  const { stdout } = spawnSync(process.execPath, [COMMAND, 'check', repository(t, models), '--json'], {
    encoding: 'utf8',
  })
  const errors = JSON.parse(stdout).diagnostics.filter(({ severity }) => severity === 'error')
  t.ok(manual.length > 0)
  t.same(
    errors.map(({ model }) => model).sort(),
    Object.keys(models)
      .filter((name) => name.startsWith('e_'))
      .sort(),
  )
  t.notMatch(stdout, 'secret')
})
