// The sequence batcher with real models: what a model is told, and where and when its requests run.
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { script } from './python-support.ts'
import { control, digits, END, gatedRows, seen, sequenceOf, START, stateful, WHOLE, ys } from './sequence-support.ts'
import { javascript, onnx, python, row, serve, tensor, until } from './support.ts'

const KINDS = ['START', 'END', 'READY', 'CORRID']
const NO_START = { code: 'INVALID_ARG', message: /must specify the START flag/ }
const OLDEST = { oldest: { maxCandidateSequences: 4 } }

/** A model that gives each control back as `KIND_OUT`. */
function controlEcho(backend, flagType, falseTrue, idType, options = {}) {
  const controls = KINDS.map((kind) => control(kind, kind === 'CORRID' ? idType : flagType, falseTrue))
  const spec = {
    ...stateful({ controls, ...options }),
    inputs: [tensor('X', 'FP32', options.maxBatchSize === 0 ? [1, 1] : [1])],
    outputs: controls.map(({ name, datatype }) => tensor(`${name}_OUT`, datatype)),
  }
  if (backend === 'javascript') {
    const outputs = KINDS.map((kind) => `${kind}_OUT: inputs.${kind}`)
    return javascript(`export const execute = ({ inputs }) => ({ ${outputs} })`, spec)
  }
  if (backend === 'python') {
    const source = `
import triton_python_backend_utils as pb

def echo(request, name):
    return pb.Tensor(name + "_OUT", pb.get_input_tensor_by_name(request, name).as_numpy())

class TritonPythonModel:
    def execute(self, requests):
        return [pb.InferenceResponse([echo(request, name) for name in ${JSON.stringify(KINDS)}]) for request in requests]
`
    return python(source, spec)
  }
  const graph = new Graph()
  graph.input('X', 'FP32', [-1, 1])
  for (const { name, datatype } of controls) {
    graph.output(`${name}_OUT`, datatype, [-1, 1], graph.input(name, datatype, [-1, 1]))
  }
  return onnx(graph.serialize(), spec)
}

t.test('controls, and the ids that suit them', async (t) => {
  const cases = [
    ['javascript', 'INT32', [7, -7], 'UINT64', {}, 2n ** 64n - 1n],
    ['javascript', 'BOOL', [1, 0], 'INT32', { ...OLDEST, maxBatchSize: 0 }, 2 ** 31 - 1],
    ['python', 'FP32', [-0.5, 0.25], 'BYTES', OLDEST, 'naïve'],
    ['python', 'BOOL', [0, 1], 'UINT32', {}, 2 ** 32 - 1],
    ['onnxruntime', 'BOOL', [0, 1], 'BYTES', {}, 'a'],
    ['onnxruntime', 'FP32', [0, 1], 'INT64', OLDEST, 2n ** 53n + 1n],
  ]
  const server = await serve(t, Object.fromEntries(cases.map((one, at) => [`m${at}`, controlEcho(...one)])))

  for (const [at, [backend, flagType, [no, yes], idType, { maxBatchSize }, id]] of cases.entries()) {
    const send = sequenceOf(server, `m${at}`, id)
    const answers = await Promise.all([send(1, START), send(2), send(3, END), send(4, WHOLE)])
    const told = answers.map(({ outputs }) =>
      KINDS.map((kind) => outputs[`${kind}_OUT`].data[0]).map((value) =>
        String(value instanceof Uint8Array ? Buffer.from(value) : value),
      ),
    )
    const flags = [
      [yes, no],
      [no, no],
      [no, yes],
      [yes, yes],
    ]
    t.strictSame(
      told,
      flags.map((pair) => [...pair, yes, id].map(String)),
      `${backend}, ${flagType} and ${idType}`,
    )
    t.strictSame(answers[0].outputs.START_OUT.shape, maxBatchSize === 0 ? [1] : [1, 1])
  }

  for (const [model, id] of [
    ['m0', 'text'],
    ['m2', 5],
    ['m1', 2 ** 31],
    ['m3', 2 ** 32],
    ['m5', 2n ** 63n],
  ]) {
    await t.rejects(sequenceOf(server, model, id)(1, WHOLE), { code: 'INVALID_ARG', message: /CORRID/ }, `id ${id}`)
  }
})

t.test('requests that break the rules fail alone', async (t) => {
  const server = await serve(t, { m: digits() })
  const send = sequenceOf(server, 'm', 7)
  await send(1, START)

  const noId = { code: 'INVALID_ARG', message: /non-zero or non-empty correlation ID/ }
  await t.rejects(server.infer('m', { X: row(1) }), noId)
  for (const id of [0, '']) await t.rejects(sequenceOf(server, 'm', id)(1, START), noId)
  await t.rejects(sequenceOf(server, 'm', 8)(1), NO_START)
  await t.rejects(sequenceOf(server, 'm', '7')(1), NO_START, 'a string is another id than a number')
  await t.rejects(server.infer('m', { X: { shape: [2, 1], data: [1, 1] } }, { sequence: { id: 7 } }), {
    code: 'INVALID_ARG',
    message: /must specify batch-size 1/,
  })
  await t.rejects(
    async () => server.infer('m', { X: row(1), BEFORE: { datatype: 'FP32', ...row(9) } }, { sequence: { id: 7 } }),
    {
      code: 'INVALID_ARG',
    },
  )

  t.strictSame(await ys(send(2), send(3, START), send(4), send(5, END)), [12, 3, 34, 345], 'START begins it again')
  await t.rejects(send(6), NO_START, 'it has ended')
})

t.test('direct: a sequence keeps its row, and idle rows below it are filled', async (t) => {
  const { held, model } = gatedRows(t)
  const server = await serve(t, { m: model })
  const [a, b, c, d] = [1, 2, 3, 4].map((id) => sequenceOf(server, 'm', id))
  const first = a(1, START)
  await held.holds(1)
  const next = [b(2, START), c(3, START), c(4)]
  held.open()
  const answers = await Promise.all([first, ...next])
  t.strictSame(await ys(...answers), [1, 2, 3, 4])
  t.strictSame(
    answers.map((answer) => seen(answer).rows),
    [[1], ['filler', 2, 3], ['filler', 2, 3], ['filler', 'filler', 3]],
  )
  t.strictSame(seen(await b(5, END)).rows, ['filler', 2], 'nothing above the highest row')
  t.strictSame(seen(await d(6, WHOLE)).rows, ['filler', 4], 'the lowest free slot is taken')
  await Promise.all([a(7, END), c(8, END)])
  t.equal(server.statistics('m').inference_stats.success.count, 8, 'fillers are no requests')
})

t.test('direct: a batch waits for its share of the slots', async (t) => {
  const direct = { minimumSlotUtilization: 0.75, maxQueueDelayUs: 3_600_000_000 }
  const { held, model } = gatedRows(t, { direct, maxBatchSize: 4 })
  const server = await serve(t, { m: model })
  held.open()
  const answers = []
  for (const id of [1, 2, 3]) {
    answers.push(sequenceOf(server, 'm', id)(id, WHOLE))
    await until(() => true)
  }
  await Promise.all(answers)
  t.strictSame(held.batches, [[1, 2, 3]])
})

t.test('oldest: a batch has one request of each sequence, and no fillers', async (t) => {
  const { held, model } = gatedRows(t, { ...OLDEST, maxBatchSize: 2 })
  const server = await serve(t, { m: model })
  const [a, b, c] = [1, 2, 3].map((id) => sequenceOf(server, 'm', id))
  const first = a(10, START)
  await held.holds(1)
  const rest = [c(30, START), c(31), c(32, END), b(20, WHOLE)]
  held.open()
  t.strictSame(await ys(first, ...rest), [10, 30, 31, 32, 20])
  t.strictSame(held.batches, [[10], [30, 20], [31], [32]])
  await a(11, END)
})

t.test('overlapping executions never hold two requests of one sequence', async (t) => {
  const source = `const inside = new Set()
    export async function execute({ inputs, sequence }) {
      if (inside.has(sequence.id)) throw new Error('overlap')
      inside.add(sequence.id)
      await new Promise((resolve) => setTimeout(resolve, 1))
      inside.delete(sequence.id)
      return { Y: inputs.X }
    }`
  const extra = 'parameters { key: "max_concurrent_executions" value { string_value: "4" } }'
  const server = await serve(t, { m: javascript(source, stateful({ ...OLDEST, maxBatchSize: 1, extra })) })
  const answers = [1, 2, 3]
    .map((id) => sequenceOf(server, 'm', id))
    .flatMap((send) => [send(1, START), send(2), send(3, END)])
  t.strictSame(await ys(...answers), [1, 2, 3, 1, 2, 3, 1, 2, 3])
})

t.test('the backlog', async (t) => {
  const server = await serve(t, { m: digits({ maxBatchSize: 1 }), brief: digits({ maxBatchSize: 1, idleUs: 20_000 }) })
  const [holder, b, c] = ['holder', 'b', 'c'].map((id) => sequenceOf(server, 'm', id))

  await t.test('is first come, first served', async (t) => {
    await holder(1, START)
    const order = []
    const waiting = [b(2, START), c(3, WHOLE), b(4, END)].map((answer) => answer.finally(() => order.push(answer)))
    t.strictSame([await ys(holder(5)), order.length], [[15], 0])
    t.strictSame(await ys(holder(6, END), ...waiting), [156, 2, 3, 24])
    t.strictSame(await ys(...order), [2, 24, 3])
  })

  await t.test('holds 1,024 sequences', async (t) => {
    await holder(1, START)
    const ids = Array.from({ length: 1024 }, (_, index) => index + 1)
    const waiting = ids.map((id) => sequenceOf(server, 'm', id)(id, WHOLE))
    await t.rejects(b(1, WHOLE), { code: 'UNAVAILABLE', message: /backlog/ })
    await holder(2, END)
    t.strictSame(await ys(...waiting), ids)
  })

  await t.test('holds as many as its option says', async (t) => {
    const small = await serve(t, { m: digits({ maxBatchSize: 1 }) }, { maxSequenceBacklog: 1 })
    const [first, second, third] = [1, 2, 3].map((id) => sequenceOf(small, 'm', id))
    await first(1, START)
    const waiting = second(2, WHOLE)
    await t.rejects(third(3, WHOLE), { code: 'UNAVAILABLE', message: /backlog of 1 .*--max-sequence-backlog/ })
    t.strictSame(await ys(first(1, END), waiting), [11, 2])
  })

  await t.test('is where a timeout counts, and it fails the whole sequence', async (t) => {
    await holder(1, START, { timeoutUs: 1 })
    const waiting = [b(1, START), b(2, {}, { timeoutUs: 1000 }), b(3)]
    for (const answer of waiting) {
      await t.rejects(answer, { code: 'UNAVAILABLE', message: /timeout of the corresponding sequence/ })
    }
    await t.rejects(b(4), NO_START)
    t.strictSame(await ys(holder(2, {}, { timeoutUs: 1 }), holder(3, END, { timeoutUs: 1 })), [12, 123])
  })

  await t.test('loses the rest of a sequence with a cancelled request', async (t) => {
    await holder(1, START)
    const waiting = [b(1, START), b(2), b(3, END)]
    const other = c(4, WHOLE)
    waiting[0].cancel()
    for (const answer of waiting) await t.rejects(answer, { code: 'CANCELLED' })
    t.strictSame(await ys(holder(2, END), other), [12, 4])
  })

  await t.test('moves when a sequence has been idle for too long', async (t) => {
    const [idle, next] = [1, 2].map((id) => sequenceOf(server, 'brief', id))
    t.strictSame(await ys(idle(1, START), next(2, START), next(3, END)), [1, 2, 23])
    await t.rejects(idle(4), NO_START)
  })
})

t.test('a sequence stays on one of several instances', async (t) => {
  const { held, model } = gatedRows(t, { instances: 3, maxBatchSize: 1 })
  const server = await serve(t, { m: model })
  const senders = [1, 2, 3].map((id) => sequenceOf(server, 'm', id))
  const answers = senders.map((send, at) => [send(at, START), send(at), send(at), send(at, END)])
  await held.holds(3)
  held.open()
  const places = await Promise.all(
    answers.map(async (ofOne) => [...new Set((await Promise.all(ofOne)).map((answer) => seen(answer).instanceName))]),
  )
  t.strictSame(places.sort(), [['m_0_0'], ['m_0_1'], ['m_0_2']])
})

t.test('the sequences of an instance end when it dies, and no others', async (t) => {
  const spec = stateful({ instances: 2, maxBatchSize: 1 })
  const server = await serve(t, {
    thread: javascript(
      `let total = 0
      export function execute({ inputs: { X }, sequence }) {
        if (X.data[0] < 0) process.exit(1)
        total = (sequence.start ? 0 : total) + X.data[0]
        return { Y: { shape: [1, 1], data: [total] } }
      }`,
      spec,
    ),
    process: script(
      `if x < 0: os._exit(1)
      | self.total = (0 if request.flags() & pb.TRITONSERVER_REQUEST_FLAG_SEQUENCE_START else self.total) + x
      | return self.total`,
      spec,
    ),
  })
  for (const model of ['thread', 'process']) {
    const [doomed, spared, waiting] = [1, 2, 3].map((id) => sequenceOf(server, model, id))
    await Promise.all([doomed(1, START), spared(2, START)])
    const [queued, fatal, behind] = [waiting(5, START), doomed(-1), doomed(1)]
    await t.rejects(fatal)
    await t.rejects(behind, { code: 'UNAVAILABLE' }, model)
    await t.rejects(doomed(1), NO_START)
    t.strictSame(await ys(queued, waiting(1, END)), [5, 6], 'its replacement serves the backlog')
    t.strictSame(await ys(spared(3, END)), [5])
  }

  const senders = [1, 2].map((id) => sequenceOf(server, 'process', id))
  await Promise.all(senders.map((send) => send(1, START)))
  const processes = () => server.runtime.workers().filter(({ backend }) => backend === 'python')
  const { id } = processes()[0]
  process.kill(id, 'SIGKILL')
  await until(() => processes()[0].id !== id)
  const outcomes = await Promise.allSettled(senders.map((send) => send(1, END)))
  t.strictSame(
    outcomes.map(({ reason }) => reason?.code ?? 'ok').sort(),
    ['INVALID_ARG', 'ok'],
    'also while it is idle',
  )
})
