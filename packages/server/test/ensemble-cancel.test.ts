// Every way in which a client can leave, against every place where its request can be at work.
import { once } from 'node:events'
import { request } from 'node:http'
import t from 'tap'
import { ANY_WIDTH } from '../../runtime/test/streams-models.ts'
import { journal, js, line, py, reset } from '../../runtime/test/streams-support.ts'
import { ensemble, step, tensor, until } from '../../runtime/test/support.ts'
import { ask, connectGrpc, openGrpc } from './grpc-support.ts'
import { serveHttp } from './support.ts'

const WORKERS = {
  python: py.worker(),
  python_async: py.worker({ isAsync: true }),
  javascript: js.worker(),
  in_nested: js.worker(),
  called_by_python: js.worker(),
  called_by_javascript: py.worker(),
}
const BRANCHES = ['busy', 'python', 'python_async', 'javascript', 'nested', 'python_script', 'javascript_script']
const ALL_BRANCHES = { ...ANY_WIDTH, outputs: BRANCHES.map((name) => tensor(name, 'FP32', [-1])) }

/** Gives the items of `source` to `everywhere`, one at a time. */
function feeding(source) {
  const outputs = Object.fromEntries(BRANCHES.map((name) => [name, name]))
  const steps = [step(source, 'X', 'item'), { model: 'everywhere', inputs: { X: 'item' }, outputs }]
  return ensemble(steps, { ...ALL_BRANCHES, maxInflightRequests: 1 })
}

const MODELS = {
  ...WORKERS,
  busy: js.worker(),
  after: js.worker(),
  nested: line(['in_nested', 'after']),
  python_script: py.caller('called_line'),
  called_line: line(['called_by_python', 'after']),
  javascript_script: js.caller('called_by_javascript'),
  everywhere: ensemble(
    BRANCHES.map((name) => step(name, 'X', name)),
    ALL_BRANCHES,
  ),
  python_source: py.producer(),
  javascript_source: js.producer(),
  python_relay: py.relay('javascript_source'),
  javascript_relay: js.relay('python_source'),
  from_python: feeding('python_source'),
  from_javascript: feeding('javascript_source'),
  through_python: feeding('python_relay'),
  through_javascript: feeding('javascript_relay'),
}

/** A producer waits with its second item, which has no permit. Behind a script, it gets a window further. */
const WINDOW = 64
const TARGETS = [
  { model: 'everywhere' },
  { model: 'from_python', producer: 'python_source', pausesAt: 2 },
  { model: 'from_javascript', producer: 'javascript_source', pausesAt: 2 },
  { model: 'through_python', producer: 'javascript_source', pausesAt: 2 + WINDOW },
  { model: 'through_javascript', producer: 'python_source', pausesAt: 2 + WINDOW },
]

const COUNT = 100_000
const OTHER = 7

t.test('cancellation', async (t) => {
  const { runtime, port, client } = await serveHttp(t, MODELS)
  const { address } = await openGrpc(t, runtime)
  t.afterEach(() => reset(runtime))

  async function overGrpc(t, { model, producer }, headers = {}) {
    const { open, session } = await connectGrpc(t, address)
    const call = open(producer ? 'ModelStreamInfer' : 'ModelInfer', headers)
    call.stream.end(call.frame(ask(model, 1, { parameters: { count: { int64_param: COUNT } } })))
    return { ...call, session }
  }

  const isInPlace = ({ producer, pausesAt }) =>
    Object.keys(WORKERS).every((name) => journal.values(`${name} entered`).length > 0) &&
    (!producer || journal.values(`${producer} sending`).length >= pausesAt)

  /** Each starts a request, and leaves once it is in place. */
  const WAYS = {
    'a closed HTTP connection': async (t, target) => {
      const { model, producer } = target
      const path = `/v2/models/${model}/${producer ? 'generate_stream' : 'infer'}`
      const inputs = [{ name: 'X', datatype: 'FP32', shape: [1, 1], data: [1] }]
      const sent = request({ host: '127.0.0.1', port, path, method: 'POST', agent: false })
      sent.end(JSON.stringify(producer ? { X: 1, count: COUNT } : { inputs }))
      await until(() => isInPlace(target))
      await once(sent.destroy(), 'error')
    },
    'a closed gRPC connection': async (t, target) => {
      const { session } = await overGrpc(t, target)
      await until(() => isInPlace(target))
      session.destroy()
    },
    'a cancelled gRPC call': async (t, target) => {
      const { cancel } = await overGrpc(t, target)
      await until(() => isInPlace(target))
      cancel()
    },
    // This client does not keep the deadline itself. One that passes too early proves nothing, so a longer one follows.
    'a gRPC deadline': async (t, target) => {
      for (let ms = 200; ; ms *= 2) {
        const { status } = await overGrpc(t, target, { 'grpc-timeout': `${ms}m` })
        t.match(await status, /^DEADLINE_EXCEEDED/)
        await until(() => runtime.memoryStatus().requests === 1, 'all but the other request to end')
        if (isInPlace(target)) return
        journal.clear()
      }
    },
  }

  for (const [way, leave] of Object.entries(WAYS)) {
    for (const target of TARGETS) {
      const { model, producer } = target
      await t.test(`by ${way}, of ${model}`, async (t) => {
        for (const name of ['busy', ...Object.keys(WORKERS)]) journal.hold(name)
        const other = client.infer('busy', { X: { datatype: 'FP32', shape: [1, 1], data: [OTHER] } })
        await journal.has('busy entered')

        await leave(t, target)
        await until(() => runtime.memoryStatus().requests === 1, 'the request to end while every gate is shut')
        const x = producer ? 101 : 1
        for (const name of Object.keys(WORKERS)) t.same(journal.values(`${name} cancelled`), [x], name)
        if (producer) t.same(journal.values(`${producer} cancelled`), [1], producer)

        journal.release('busy')
        t.same([...(await other).outputs.Y.data], [OTHER])
        await until(() => runtime.memoryStatus().requests === 0)
        t.same(journal.values('busy left'), [OTHER], 'the queued step never runs')
        t.same([...journal.values('busy cancelled'), ...journal.values('after entered')], [])
      })
    }
  }
})
