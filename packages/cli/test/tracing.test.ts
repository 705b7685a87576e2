import { execFile } from 'node:child_process'
import { randomBytes } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { COUNT, iterative } from '../../runtime/test/iterative-support.ts'
import { script } from '../../runtime/test/python-support.ts'
import { addGraph, ensemble, javascript, onnx, pipe, repository, until } from '../../runtime/test/support.ts'
import { embedder, generator, user } from '../../server/test/openai-support.ts'
import { outline, startCollector } from './collector.ts'
import { launch, startServer } from './support.ts'

const config = (...settings) => settings.flatMap((setting) => ['--trace-config', setting])
const exportTo = ({ url }, ...settings) => config('mode=opentelemetry', `opentelemetry,url=${url}`, ...settings)
const parent = (flags = '01') => `00-${randomBytes(16).toString('hex')}-${randomBytes(8).toString('hex')}-${flags}`
const extended = (model, text) => ({ ...model, config: `${model.config}\n${text}` })
const PAIRS = 'dynamic_batching { preferred_batch_size: [2] max_queue_delay_microseconds: 60000000 }'
const LEAF = '(compute queue)'

const post = (server, path, body, options = {}) =>
  fetch(server.url + path, { method: 'POST', body: JSON.stringify(body), ...options })
const ask = (server, model, id, headers = { traceparent: parent() }, signal?) => {
  const inputs = [{ name: 'X', datatype: 'FP32', shape: [1, 1], data: [1] }]
  return post(server, `/v2/models/${model}/infer`, { id, inputs }, { headers, signal })
}

t.test('a server that traces', async (t) => {
  const opened = join(repository(t), 'opened')
  const folder = repository(t, {
    add: onnx(addGraph()),
    inner: ensemble(pipe('add', 'add')),
    outer: ensemble(pipe('inner', 'add')),
    js: extended(
      javascript(
        `export const execute = async ({ inputs, id }, { infer }) => (await infer(id.split(' ')[1], inputs)).outputs`,
      ),
      PAIRS,
    ),
    py: extended(
      script(`print(request.request_id(), request.trace().get_context())
        | name = request.request_id().split()[1]
        | return y_of(pb.InferenceRequest(model_name=name, inputs=[pb.Tensor("X", x)], trace=request.trace()).exec())`),
      PAIRS,
    ),
    caller: script('return call("add", x)'),
    bad: javascript(`export function execute() { throw new Error('no good') }`),
    failing: ensemble(pipe('add', 'bad')),
    held: javascript(`import { existsSync } from 'node:fs'
      export async function execute({ inputs, id }) {
        console.log('holding ' + id)
        while (!existsSync(${JSON.stringify(opened)})) await new Promise((resolve) => setTimeout(resolve, 2))
        return { Y: inputs.X }
      }`),
    narrow: ensemble(pipe('held'), { maxInflightRequests: 1 }),
    many: extended(
      javascript('export function* execute({ inputs }) { for (let i = 0; i < 200; i++) yield { Y: inputs.X } }'),
      'model_transaction_policy { decoupled: true }',
    ),
    stream: ensemble(pipe('many', 'add')),
    iterative: iterative(`time.sleep(0.02)\n| ${COUNT}`),
    silent: iterative('time.sleep(0.02)\n| return again() if at + 1 < x else item(at)', { decoupled: false }),
    stateful: extended(onnx(addGraph()), 'sequence_batching { }'),
    sequenced: ensemble(pipe('stateful', 'add')),
    embedder: embedder(2),
    generator,
    talk: javascript(`export function execute({ inputs, id }, { log }) {
      for (const level of ['debug', 'info', 'warn']) log[level](level + ' ' + id)
      return { Y: inputs.X }
    }`),
  })
  const collector = await startCollector(t)
  const settings = [
    'level=TIMESTAMPS',
    'rate=0',
    'opentelemetry,bsp_schedule_delay=1',
    'opentelemetry,resource=team=a=b',
  ]
  const server = await startServer(t, folder, ['--python', PYTHON, ...exportTo(collector, ...settings)])
  const admitted = (count) => until(async () => (await server.get('/v2/consort/memory')).requests === count)
  /** Spans are exported in order, so those of earlier requests are in when that of a later one is. */
  const tracedOf = async (prefix) => {
    await ask(server, 'inner', `after ${prefix}`)
    await collector.tree(`after ${prefix}`)
    const ids = collector.requests().map(({ attributes }) => attributes['triton.request_id'] ?? '')
    return ids.filter((id) => id.startsWith(prefix))
  }
  const assertNested = (t, span) => {
    for (const child of span.children) {
      if (!(span.start <= child.start && child.start <= child.end && child.end <= span.end)) t.fail(child.name)
      assertNested(t, child)
    }
  }

  await t.test('shows every step, even of a chain that is warm, under the parent that the client names', async (t) => {
    for (let round = 0; round < 30; round++) await ask(server, 'outer', 'warm', {})
    const traceparent = parent()
    await ask(server, 'outer', 'nested', { traceparent, tracestate: 'vendor=1' })
    const root = await collector.tree('nested')
    t.equal(outline(root), `InferRequest(add${LEAF} inner(add${LEAF} add${LEAF}))`)
    t.equal(`00-${root.trace}-${root.parent}-01`, traceparent)
    t.match(root, {
      kind: 2,
      state: 'vendor=1',
      error: undefined,
      resource: { 'service.name': 'consort', team: 'a=b' },
    })
    const [inner, last] = root.children
    t.same(last.attributes, {
      ...{ 'triton.model_name': 'add', 'triton.model_version': 1, 'triton.request_id': 'nested' },
      ...{ 'consort.step': 2, 'consort.batch_size': 1, 'consort.device': 'cpu', 'consort.responses': 1 },
    })
    const [queue, compute] = last.children
    t.ok(inner.end <= last.start && queue.end === compute.start && compute.start < compute.end)
    assertNested(t, root)
    t.same(await tracedOf('warm'), [])
  })

  await t.test("puts a script's call under the request of the batch that it was made for", async (t) => {
    for (const model of ['js', 'py']) {
      await Promise.all([ask(server, model, `${model} add`), ask(server, model, `${model} inner`)])
      const [first, second] = [await collector.tree(`${model} add`), await collector.tree(`${model} inner`)]
      t.equal(outline(first), `InferRequest(add${LEAF} compute queue)`)
      t.equal(outline(second), `InferRequest(compute inner(add${LEAF} add${LEAF}) queue)`)
      t.equal(first.attributes['consort.batch_size'], 2)
      assertNested(t, second)
    }
    const { trace, id } = await collector.tree('py add')
    t.equal((await server.logged(/^py add /)).msg, `py add {"traceparent":"00-${trace}-${id}-01"}`)
    await Promise.all([ask(server, 'py', 'untraced inner', {}), ask(server, 'py', 'beside add')])
    t.equal((await server.logged(/^untraced /)).msg, 'untraced inner None')
    t.equal(outline(await collector.tree('beside add')), `InferRequest(add${LEAF} compute queue)`)
    await ask(server, 'caller', 'unsaid')
    t.equal(outline(await collector.tree('unsaid')), `InferRequest(add${LEAF} compute queue)`)
  })

  await t.test('marks a failure, on its step and above, and a refusal', async (t) => {
    await ask(server, 'failing', 'fails')
    const root = await collector.tree('fails')
    t.match(root, { error: /in ensemble 'failing'.*no good/, attributes: { 'error.type': 'INTERNAL' } })
    t.match(root.children, [
      { name: 'add', error: undefined },
      { name: 'bad', error: /no good/ },
    ])
    await post(server, '/v2/models/add/infer', { id: 'empty', inputs: [] }, { headers: { traceparent: parent() } })
    t.equal((await collector.tree('empty')).attributes['error.type'], 'INVALID_ARG')
  })

  await t.test('shows waits at an entrance, and cancellations there and in a model', async (t) => {
    const [running, waiting] = [new AbortController(), new AbortController()]
    ask(server, 'narrow', 'running', undefined, running.signal).catch(() => {})
    await server.logged(/holding running/)
    ask(server, 'narrow', 'waiting', undefined, waiting.signal).catch(() => {})
    const patient = ask(server, 'narrow', 'patient')
    await admitted(3)
    waiting.abort()
    const left = await collector.tree('waiting')
    t.same([outline(left), left.attributes['error.type']], ['InferRequest(entrance)', 'CANCELLED'])
    running.abort()
    await collector.tree('running')
    writeFileSync(opened, '')
    await patient
    t.equal(outline(await collector.tree('patient')), `InferRequest(entrance held${LEAF})`)
    const cancelled = await collector.tree('running')
    t.same(
      [outline(cancelled), cancelled.children[0].attributes['error.type']],
      [`InferRequest(held${LEAF})`, 'CANCELLED'],
    )
  })

  await t.test('shows one compute span across the iterations of a rescheduled request', async (t) => {
    for (const [model, responses] of Object.entries({ iterative: 5, silent: 1 })) {
      const options = { headers: { traceparent: parent() } }
      await (await post(server, `/v2/models/${model}/generate_stream`, { id: model, X: 5 }, options)).text()
      const root = await collector.tree(model)
      t.equal(outline(root), `InferRequest${LEAF}`)
      t.equal(root.attributes['consort.responses'], responses)
      const [queue, compute] = root.children
      t.ok(queue.end === compute.start && compute.end - compute.start >= 100e6, 'it holds five iterations of 20 ms')
      assertNested(t, root)
    }
  })

  await t.test('bounds the spans of a stream, which generate can trace too', async (t) => {
    const options = { headers: { traceparent: parent() } }
    await (await post(server, '/v2/models/stream/generate_stream', { X: 1 }, options)).text()
    await tracedOf('stream')
    const { id, attributes } = collector.requests().find(({ trace }) => options.headers.traceparent.includes(trace))
    t.match(attributes, { 'consort.responses': 200, 'consort.untraced_calls': 136 })
    t.equal(collector.spans.filter(({ parent }) => parent === id).length, 1 + 64)
  })

  await t.test("puts each piece of an OpenAI request under the client's span", async (t) => {
    for (const [route, body] of Object.entries({
      embeddings: { model: 'embedder', input: [...'abcde'] },
      'chat/completions': { model: 'generator', messages: user('a b'), n: 3, stream: true },
    })) {
      const traceparent = parent()
      await (await post(server, `/v1/${route}`, body, { headers: { traceparent } })).text()
      await tracedOf(route)
      const pieces = collector.requests().filter(({ attributes }) => attributes['triton.model_name'] === body.model)
      t.same(
        pieces.map(({ trace, parent }) => `00-${trace}-${parent}-01`),
        Array(3).fill(traceparent),
        route,
      )
    }
  })

  await t.test("follows a sequence's request to its instance", async (t) => {
    const inputs = [{ name: 'X', datatype: 'FP32', shape: [1, 1], data: [1] }]
    const body = { id: 'only', inputs, parameters: { sequence_id: 1, sequence_start: true, sequence_end: true } }
    await post(server, '/v2/models/sequenced/infer', body, { headers: { traceparent: parent() } })
    t.equal(outline(await collector.tree('only')), `InferRequest(add${LEAF} sequence stateful${LEAF})`)
  })

  await t.test("answers Triton's client on both fronts", async (t) => {
    const grpc = await server.logged(/Started GRPCInferenceService/)
    const path = fileURLToPath(new URL('triton_settings.py', import.meta.url))
    await promisify(execFile)(PYTHON, ['-B', path, `127.0.0.1:${server.port}`, `127.0.0.1:${grpc.port}`])
    for (const id of ['http', 'grpc', 'grpc stream']) {
      t.match(await collector.tree(id), { parent: 'b7ad6b7169203331', state: 'a=b' }, id)
    }
    t.equal(server.log().filter(({ msg }) => /TENSORS is traced as/.test(msg)).length, 1)
    t.equal((await post(server, '/v2/logging', [])).status, 400)
    t.equal((await fetch(`${server.url}/v2/logging`, { method: 'PUT' })).headers.get('allow'), 'GET, POST')
  })

  await t.test('picks by rate until the count is spent, and takes a bad header for none', async (t) => {
    const path = '/v2/models/add/trace/setting'
    await post(server, path, { trace_rate: '2', trace_count: '2' })
    const headers = [
      {},
      { traceparent: 'nonsense' },
      { traceparent: parent('00') },
      { traceparent: parent('00') },
      {},
      {},
    ]
    for (const [at, header] of headers.entries()) t.equal((await ask(server, 'add', `rate ${at}`, header)).status, 200)
    await ask(server, 'add', 'rate forced')
    t.equal((await server.get(path)).trace_count, '0')
    await post(server, path, { trace_level: ['OFF'] })
    await ask(server, 'add', 'rate off')
    t.same(await tracedOf('rate'), ['rate 1', 'rate 3', 'rate forced'])
    t.equal((await collector.tree('rate 1')).parent, '')
  })

  await t.test('changes its log at once', async (t) => {
    await post(server, '/v2/logging', { log_verbose_level: 1, log_info: false, log_format: 'ISO8601' })
    await ask(server, 'talk', 'one')
    t.match((await server.logged(/^warn one/)).time, /^\d{4}-\d\d-\d\dT/)
    await post(server, '/v2/logging', { log_verbose_level: null, log_info: true, log_format: 'default' })
    await ask(server, 'talk', 'two')
    t.type((await server.logged(/^warn two/)).time, 'number')
    const said = server.log().filter(({ msg }) => /^\w+ (one|two)$/.test(msg))
    t.same(
      said.map(({ msg }) => msg),
      ['debug one', 'warn one', 'info two', 'warn two'],
    )
  })

  server.child.kill('SIGTERM')
  t.equal(await server.status, 0)
  const ids = new Set(collector.spans.map(({ id }) => id))
  t.equal(ids.size, collector.spans.length, 'no span is sent twice')
  t.same(
    collector.spans.filter(({ name, parent }) => name !== 'InferRequest' && !ids.has(parent)),
    [],
    'or left open',
  )
  t.same(
    server.log().filter(({ msg }) => msg.startsWith('tracing:')),
    [],
    'and the SDK has no complaint',
  )
})

const small = (t) => repository(t, { add: onnx(addGraph()) })

t.test('tracing can be turned on later, reads OTEL variables, and sends the last spans at SIGTERM', async (t) => {
  const collector = await startCollector(t)
  const env = {
    ...process.env,
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: collector.url,
    OTEL_EXPORTER_OTLP_HEADERS: 'x-team=blue',
    OTEL_SERVICE_NAME: 'ranker',
    OTEL_BSP_SCHEDULE_DELAY: '1000000',
  }
  const server = await startServer(t, small(t), [...config('mode=opentelemetry'), '--trace-rate=1'], { env })
  await ask(server, 'add', 'before')
  await post(server, '/v2/trace/setting', { trace_level: ['TIMESTAMPS'] })
  await ask(server, 'add', 'after', {})
  t.same(collector.spans, [])
  server.child.kill('SIGTERM')
  t.equal(await server.status, 0)
  t.equal(collector.spans.length, 3)
  t.match(await collector.tree('after'), { resource: { 'service.name': 'ranker' }, headers: { 'x-team': 'blue' } })
})

t.test('a collector that never answers holds up neither requests nor the exit, and spans are dropped', async (t) => {
  const collector = await startCollector(t, () => {})
  const settings = [
    'level=TIMESTAMPS',
    'opentelemetry,bsp_max_queue_size=6',
    'opentelemetry,bsp_max_export_batch_size=3',
  ]
  const env = { ...process.env, OTEL_EXPORTER_OTLP_TIMEOUT: '1000000', OTEL_BSP_EXPORT_TIMEOUT: '1000000' }
  const server = await startServer(t, small(t), exportTo(collector, ...settings), { env })
  for (let round = 0; round < 20; round++) t.equal((await ask(server, 'add', 'any')).status, 200)
  server.child.kill('SIGTERM')
  t.equal(await server.status, 0)
  t.ok(collector.spans.length <= 3 + 6)
  t.match(server.log().at(-1), { level: 'warn', msg: /did not take the last spans/ })
})

t.test("Triton's file mode gets one warning, and bad settings an error", async (t) => {
  const folder = small(t)
  const flags = ['--trace-level=TIMESTAMPS', '--trace-rate=5', ...config('triton,file=t.json', 'rate=2')]
  const server = await startServer(t, folder, [...flags, '--log-format=ISO8601'])
  t.match(await server.get('/v2/trace/setting'), { trace_rate: '2', trace_file: 't.json', trace_mode: 'triton' })
  t.equal((await ask(server, 'add', 'any')).status, 200)
  const warnings = server.log().filter(({ level }) => level === 'warn')
  t.match(warnings, { length: 1, 0: { msg: /mode=opentelemetry/, time: /Z$/ } })
  for (const [setting, message] of [
    ['rate=x', /rate must be a whole number/],
    ['speed=1', /one of: mode level/],
  ]) {
    const { status, lines } = launch(t, ['serve', '--model-repository', folder, ...config(setting)])
    t.equal(await status, 1)
    t.match(lines.join('\n'), message)
  }
})
