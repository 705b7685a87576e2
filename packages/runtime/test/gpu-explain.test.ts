// What `explain` and the metrics say of tensors on GPUs. The copies that they list are held against the driver's counts.
import t from 'tap'
import { takeFrom } from '../../../scripts/test/docs-snippets/blocks.ts'
import { add, flagModels, graphOf, ints, ROW_BYTES, rows, WHEN_FULL, WIDE, wide } from './gpu-models.ts'
import { NEEDS_STAND_IN, needsGpus, ON_CPU, onGpu, serveOnGpus } from './gpu-support.ts'
import { scrape } from './metrics-support.ts'
import { parameters } from './python-support.ts'
import { digits, END, START } from './sequence-support.ts'
import { addGraph, ensemble, javascript, onnx, pipe, python, row, serve, step, tensor, until } from './support.ts'

const ON_GPU = needsGpus()
const ASK = { parameters: { explain: true } }
const [UP, DOWN] = ['copy X cpu>gpu:0 16', 'copy Y gpu:0>cpu 16']

const all = (call) => [call, ...call.calls.flatMap(all)]
const read = ({ parameters }) => JSON.parse(parameters.explain)
const linesOf = ({ inputs = [], copies = [], outputs = [] }) => [
  ...inputs.map(({ name, place, bytes }) => `in ${name} ${place} ${bytes}`),
  ...copies.map(({ tensor = 'rows', from, to, bytes }) => `copy ${tensor} ${from}>${to} ${bytes}`),
  ...outputs.map(({ name, place, bytes }) => `out ${name} ${place} ${bytes}`),
]

function listedBytes(...explanations) {
  const copies = explanations.flatMap(all).flatMap(({ copies = [] }) => copies)
  const sum = (side) => copies.reduce((total, copy) => total + (copy[side] === 'cpu' ? copy.bytes : 0), 0)
  return { up: sum('from'), down: sum('to') }
}

/** `explain` sends a lone request, and checks that its copies and its totals are those that the driver has seen. */
async function serveExplained(t, models, options = {}) {
  const server = await serveOnGpus(t, models, { debugTensors: true, ...options })
  const explain = async (model, X = rows(0), more = {}) => {
    let whole
    const crossed = await server.crossed(
      async () => (whole = read(await server.infer(model, { X }, { ...ASK, ...more }))),
    )
    t.same(listedBytes(whole), crossed, `the copies of ${model}`)
    t.same({ up: whole.uploaded_bytes, down: whole.downloaded_bytes }, crossed, `the totals of ${model}`)
    return whole
  }
  return { ...server, explain }
}

/** Steps are chained once they have been measured as quick, and then only the first one has a way to its worker. */
async function whenChained({ infer, explain }, model) {
  const isChained = ({ calls }) => calls.slice(1).every(({ queue_us }) => queue_us < 30)
  let whole
  await until(
    async () => isChained(read(await infer(model, { X: rows(0) }, ASK))) && isChained((whole = await explain(model))),
  )
  return whole
}

const PIPE = { a: add(1), b: add(10), e: wide(pipe('a', 'b', 'a')) }
const ON_ONE_GPU = [
  ['in X cpu 16', UP, 'out Y gpu:0 16'],
  ['in X gpu:0 16', 'out Y gpu:0 16'],
  ['in X gpu:0 16', DOWN, 'out Y cpu 16'],
]
const THROUGH_HOST = ['in X cpu 16', UP, DOWN, 'out Y cpu 16']

t.test('a pipe, and a model alone', ON_GPU, async (t) => {
  const { explain } = await serveExplained(t, PIPE, { mergeSteps: false })
  const { calls } = await explain('e')
  t.same(calls.map(linesOf), ON_ONE_GPU)
  t.has(calls[0], JSON.parse(takeFrom('debugging')('json', '"copies"')), 'as the manual shows it')
  t.same(linesOf(await explain('a')), THROUGH_HOST)
})

t.test('each step of a chain has its own tensors', ON_GPU, async (t) => {
  t.same((await whenChained(await serveExplained(t, PIPE), 'e')).calls.map(linesOf), ON_ONE_GPU)
})

t.test('with a budget of 0, a chain too passes through the host', ON_GPU, async (t) => {
  const server = await serveExplained(t, PIPE, { gpuMemoryBudget: 0 })
  t.same((await whenChained(server, 'e')).calls.map(linesOf), [THROUGH_HOST, THROUGH_HOST, THROUGH_HOST])
})

t.test('readers on the CPU share one download, and a request that uses no GPU lists nothing', ON_GPU, async (t) => {
  const readers = ['a', 'cpu', 'script']
  const { explain, infer } = await serveExplained(t, {
    a: add(1),
    cpu: add(10, ON_CPU),
    script: javascript(`export const execute = async ({ inputs }, { infer }) => (await infer('a', inputs)).outputs`, {
      ...WIDE,
      extra: ON_CPU,
    }),
    e: wide([step('a', 'X', 'shared'), ...readers.map((model) => step(model, 'shared', model))], {
      outputs: readers.map((name) => tensor(name, 'FP32', [4])),
    }),
  })
  const whole = await explain('e')
  const [cpu, script] = ['cpu', 'script'].map((name) => whole.calls.find(({ model }) => model === name))
  t.same(
    [...linesOf(cpu), ...linesOf(script)].filter((line) => line.startsWith('copy')),
    ['copy X gpu:0>cpu 16'],
  )
  t.same(cpu.inputs, [{ name: 'X', place: 'cpu', bytes: ROW_BYTES }])
  t.same(script.calls.map(linesOf), [THROUGH_HOST])
  t.notMatch((await infer('cpu', { X: rows(0) }, ASK)).parameters.explain, /inputs|outputs|copies|bytes/)
})

t.test('a condition downloads its flag, and its rows are picked and merged on the GPU', ON_GPU, async (t) => {
  const steps = [
    step('a', 'X', 'x'),
    step('is_large', 'x', 'large'),
    step('a', 'x', 'merged', { when: 'large' }),
    step('a', 'x', 'merged', { unless: 'large' }),
    step('a', 'merged', 'Y'),
  ]
  const { explain } = await serveExplained(t, {
    a: add(1),
    ...flagModels(),
    e: wide(steps),
    shared: wide([...steps, step('number', 'large', 'N')], { outputs: [...WIDE.outputs, tensor('N')] }),
  })
  const whole = await explain('e', rows(0, 100, 10))
  t.same(linesOf(whole), ['copy rows gpu:0>gpu:0 48'])
  t.same(linesOf(whole.calls[1]), ['in X gpu:0 48', 'copy Y gpu:0>cpu 3', 'out Y cpu 3'])
  t.ok(linesOf(whole.calls.find(({ step }) => step === 4)).includes('copy rows gpu:0>gpu:0 32'))
  t.equal(linesOf(await explain('shared', rows(0, 100, 10)))[0], 'copy large gpu:0>cpu 3')
})

t.test('a tensor goes to another GPU by way of the host', needsGpus(2), async (t) => {
  const models = { on0: add(1, onGpu(0)), on1: add(10, onGpu(1)), e: wide(pipe('on0', 'on1')) }
  const { explain, runtime } = await serveExplained(t, models, { count: 2 })
  t.same((await explain('e')).calls.map(linesOf), [
    ['in X cpu 16', UP, 'out Y gpu:0 16'],
    ['in X cpu 16', 'copy X gpu:0>cpu 16', 'copy X cpu>gpu:1 16', 'copy Y gpu:1>cpu 16', 'out Y cpu 16'],
  ])
  await explain('on1')
  t.hasStrict(scrape(runtime), {
    'consort_gpu_copied_bytes_total{device="gpu:0",direction="upload"}': ROW_BYTES,
    'consort_gpu_copied_bytes_total{device="gpu:1",direction="upload"}': 2 * ROW_BYTES,
  })
})

t.test("pieces, the cache and a sequence's state", ON_GPU, async (t) => {
  const models = {
    a: add(1),
    small: add(10, onGpu(), { maxBatchSize: 2 }),
    cached: add(10, `${onGpu()} response_cache { enable: true }`),
    digits: digits(),
    split: wide(pipe('a', 'small', 'a')),
    kept: wide(pipe('a', 'cached', 'a')),
  }
  const { explain } = await serveExplained(t, models, { responseCacheSize: 2 ** 20 })
  t.same((await explain('split', rows(0, 10, 20))).calls.slice(1, 3).map(linesOf), [
    ['in X gpu:0 32', 'out Y gpu:0 32'],
    ['in X gpu:0 16', 'copy rows gpu:0>gpu:0 48', 'out Y gpu:0 16'],
  ])
  await explain('kept')
  t.same(linesOf((await explain('kept')).calls[1]), ['copy X gpu:0>cpu 16'])
  for (const flags of [START, END]) await explain('digits', row(1), { sequence: { id: 1, ...flags } })
})

t.test('each request of a batch has its own share, twice if the batch ran again', ON_GPU, async (t) => {
  const spec = { ...WIDE, maxBatchSize: 3, extra: `${onGpu()} ${WHEN_FULL}` }
  const upToTwoRows = graphOf((graph, x) => graph.node('Slice', [x, ints(graph, 0), ints(graph, 2)]))
  const models = { batched: add(1, '', spec), retried: onnx(upToTwoRows, spec) }
  const { infer, runtime } = await serveExplained(t, models)
  const ask = async (model) =>
    (await Promise.all([rows(0), rows(0, 10)].map((X) => infer(model, { X }, ASK)))).map(read)
  const [batched, retried] = [await ask('batched'), await ask('retried')]
  const upload = { tensor: 'X', from: 'cpu', to: 'gpu:0' }
  t.same(batched[0].copies[0], { ...upload, bytes: ROW_BYTES, count: 1 })
  t.same(retried[0].copies[0], { ...upload, bytes: 2 * ROW_BYTES, count: 2 })
  // The driver sees one more byte, with which a thread checks its GPU after a failure.
  const [{ uploaded_bytes: up, downloaded_bytes: down }] = runtime.memoryStatus().gpus
  t.same(listedBytes(...batched, ...retried), { up, down })
})

t.test('a batch that runs again after the death of its host is listed once', NEEDS_STAND_IN, async (t) => {
  const paired = add(1, `${onGpu()} ${WHEN_FULL}`, { maxBatchSize: 2 })
  const { infer, standIn, hostOf } = await serveExplained(t, { paired })
  const ask = async () => linesOf(read(await infer('paired', { X: rows(0) }, ASK)))
  await Promise.all([ask(), ask()])
  const { id } = hostOf('paired')
  standIn.spoil(id)
  t.same(await Promise.all([ask(), ask()]), [THROUGH_HOST, THROUGH_HOST])
  t.not(hostOf('paired').id, id)
})

t.test('Python copies an input that has another reader, and all that it sends', ON_GPU, async (t) => {
  const source = (give) => `
import triton_python_backend_utils as pb
class TritonPythonModel:
    def execute(self, requests):
        x = requests[0].inputs()[0]
        return [pb.InferenceResponse([pb.Tensor.from_dlpack("Y", ${give})])]`
  const spec = { ...WIDE, extra: parameters({ FORCE_CPU_ONLY_INPUT_TENSORS: 'no' }) }
  const { explain } = await serveExplained(t, {
    a: add(1),
    echo: python(source('x'), spec),
    caller: python(source('pb.InferenceRequest(model_name="a", inputs=[x]).exec().output_tensors()[0]'), spec),
    lent: wide(pipe('a', 'echo', 'a')),
    shared: wide(pipe('a', 'echo'), { outputs: [...WIDE.outputs, tensor('t1', 'FP32', [4])] }),
    calling: wide(pipe('a', 'caller')),
  })
  const [copyOfX, copyOfY] = ['X', 'Y'].map((name) => `copy ${name} gpu:0>gpu:0 16`)
  t.same(linesOf((await explain('lent')).calls[1]), ['in X gpu:0 16', copyOfY, 'out Y gpu:0 16'])
  t.same(linesOf((await explain('shared')).calls[1]), ['in X gpu:0 16', copyOfX, DOWN, 'out Y cpu 16'])
  t.same(all((await explain('calling')).calls[1]).map(linesOf), [
    ['in X gpu:0 16', DOWN, 'out Y cpu 16'],
    ['in X gpu:0 16', copyOfX, 'out Y gpu:0 16'],
  ])
})

t.test("a stream's repeats are summed, and the totals count the calls that are left out", ON_GPU, async (t) => {
  const source =
    'export function* execute() { for (let x = 0; x < 100; x++) yield { Y: { shape: [1, 1], data: [x] } } }'
  const { runtime, crossed } = await serveExplained(t, {
    count: javascript(source, { decoupled: true, extra: ON_CPU }),
    a: onnx(addGraph(), { extra: onGpu() }),
    e: ensemble([step('count', 'X', 'x'), step('a', 'x', 'Y'), step('a', 'Y', 'Z')], {
      outputs: [tensor('Y'), tensor('Z')],
    }),
  })
  const inputs = [{ name: 'X', datatype: 'FP32', shape: [1, 1], parts: [new Uint8Array(4)] }]
  const request = { id: '', ...ASK, priority: 0, timeoutUs: 0, inputs, outputs: [] }
  let whole
  const ask = (resolve, onFailure) => {
    const onResponse = (response, final) => (response.release(), final && resolve((whole = read(response))))
    runtime.model('e').infer(request, { onResponse, onFailure })
  }
  t.same(await crossed(() => new Promise(ask)), { up: 400, down: 800 })
  t.hasStrict(whole, { uploaded_bytes: 400, downloaded_bytes: 800, omitted_calls: 72 })
  t.same(whole.copies, [{ tensor: 'Y', from: 'gpu:0', to: 'cpu', bytes: 400, count: 100 }])
  t.same(linesOf(whole.calls[0]), ['in X cpu 4', 'out Y cpu 400'])
})

t.test("the metrics have each GPU's memory and the bytes copied each way", ON_GPU, async (t) => {
  const later = add(1, `${onGpu()} ${WHEN_FULL}`, { maxBatchSize: 2 })
  const { infer, runtime } = await serveOnGpus(t, { a: add(1), later, e: wide(pipe('a', 'later')) })
  const figures = () => Object.entries(scrape(runtime)).filter(([key]) => key.startsWith('consort_gpu_'))
  const expected = (budget, used, up, down) => [
    ['consort_gpu_memory_budget_bytes{device="gpu:0"}', budget],
    ['consort_gpu_memory_used_bytes{device="gpu:0"}', used],
    ['consort_gpu_copied_bytes_total{device="gpu:0",direction="upload"}', up],
    ['consort_gpu_copied_bytes_total{device="gpu:0",direction="download"}', down],
  ]
  t.same(figures(), expected(0, 0, 0, 0))
  const first = infer('e', { X: rows(0) })
  await until(() => runtime.memoryStatus().gpus[0].used_bytes > 0)
  t.same(figures(), expected(2 ** 24, runtime.memoryStatus().gpus[0].used_bytes, ROW_BYTES, 0))
  await Promise.all([first, infer('e', { X: rows(0) })])
  t.same(figures(), expected(2 ** 24, 0, 2 * ROW_BYTES, 2 * ROW_BYTES))
})

t.test('without a GPU there is none of this', async (t) => {
  const models = { a: add(1, ON_CPU), e: wide(pipe('a', 'a')) }
  const { infer, runtime } = await serve(t, models, { debugTensors: true, machine: { gpus: [] } })
  t.notMatch((await infer('e', { X: rows(0) }, ASK)).parameters.explain, /inputs|outputs|copies|bytes/)
  t.notMatch(Object.keys(scrape(runtime)).join(), 'consort_gpu_')
})
