// Tensors that stay on a GPU between ONNX steps. Each test counts the bytes that cross to the host and back.
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { add, ANY, flagModels, graphOf, ints, ROW_BYTES, rows, times, WHEN_FULL, WIDE, wide } from './gpu-models.ts'
import { needsGpus, ON_CPU, onGpu, serveOnGpus } from './gpu-support.ts'
import { digits, END, sequenceOf, START, ys } from './sequence-support.ts'
import { addGraph, ensemble, javascript, onnx, pipe, python, row, step, tensor, values } from './support.ts'

const both = (bytes) => ({ up: bytes, down: bytes })
const ON_GPU = needsGpus()

/** Checks a request's answer, and gives the bytes that have crossed for it. */
const check = (t, { crossed, infer }, model, X, expected) =>
  crossed(async () => t.same(values(await infer(model, { X })), expected.data ?? expected))

t.test('only the input and the output cross, as a chain or not', ON_GPU, async (t) => {
  const server = await serveOnGpus(t, { a: add(1), b: add(10), e: wide(pipe('a', 'b', 'a')) })
  // Steps are chained once they have been measured as quick.
  for (let round = 0; round < 40; round++) {
    t.same(await check(t, server, 'e', rows(round, 100), rows(round + 12, 112)), both(2 * ROW_BYTES))
  }
})

t.test('with a budget of 0, every tensor passes through the host', ON_GPU, async (t) => {
  const server = await serveOnGpus(t, { a: add(1), e: wide(pipe('a', 'a', 'a')) }, { gpuMemoryBudget: 0 })
  t.same(await check(t, server, 'e', rows(1), rows(4)), both(3 * ROW_BYTES))
  t.match(server.runtime.memoryStatus().gpus, [{ budget_bytes: 0 }])
})

t.test('a model alone takes no arena, and the default one is an eighth of what is free', ON_GPU, async (t) => {
  const models = { a: add(1), e: wide(pipe('a', 'a')) }
  const server = await serveOnGpus(t, models, { gpuMemoryBudget: undefined, memoryBytes: 2 ** 28 })
  const budget = () => server.runtime.memoryStatus().gpus[0].budget_bytes
  t.same(await check(t, server, 'a', rows(1), rows(2)), both(ROW_BYTES))
  t.equal(budget(), 0)
  t.same(await check(t, server, 'e', rows(1), rows(3)), both(ROW_BYTES))
  t.ok(server.standIn ? budget() > 2 ** 24 && budget() <= 2 ** 25 : budget() > 0)
})

t.test('a tensor larger than the staging buffer, and one too large for the arena', ON_GPU, async (t) => {
  const models = { a: add(1, onGpu(), ANY), e: ensemble(pipe('a', 'a'), ANY) }
  const server = await serveOnGpus(t, models, { gpuMemoryBudget: 48 * 2 ** 20 })
  for (const [count, trips] of [
    [2_500_001, 1],
    [4_000_000, 2],
  ]) {
    const data = Float32Array.from({ length: count }, (_, at) => at)
    const crossed = await server.crossed(async () => {
      const { outputs } = await server.infer('e', { X: { shape: [1, count], data } })
      t.ok(outputs.Y.data.length === count && outputs.Y.data.every((y, at) => y === at + 2))
    })
    t.same(crossed, both(trips * 4 * count))
  }
})

t.test('batches are joined and split there, whichever memory each request is in', ON_GPU, async (t) => {
  const batched = add(10, `${onGpu()} ${WHEN_FULL}`, { maxBatchSize: 4 })
  const { infer, crossed, statistics } = await serveOnGpus(t, {
    a: add(1),
    batched,
    e: wide(pipe('a', 'batched', 'a')),
  })
  const bytes = await crossed(async () => {
    const sent = [infer('e', { X: rows(0, 20) }), infer('batched', { X: rows(40) }), infer('e', { X: rows(60) })]
    const answers = (await Promise.all(sent)).map((answer) => values(answer))
    t.same(answers, [rows(12, 32).data, rows(50).data, rows(72).data])
  })
  t.same(bytes, both(4 * ROW_BYTES))
  t.equal(statistics('batched').execution_count, 1)
})

t.test('padding and trimming are done there', ON_GPU, async (t) => {
  const policy = 'max_padding: 1 pad { input: "X" value: 100 } trim { output: "Y" like: "X" }'
  const plusMaximum = graphOf((graph, x) => graph.node('Add', [x, graph.node('ReduceMax', [x], { axes: [1] })]))
  const extra = `${onGpu()} ${WHEN_FULL.replace('}', `${policy} }`)}`
  const padded = onnx(plusMaximum, { ...ANY, maxBatchSize: 3, extra })
  const models = { a: add(1, onGpu(), ANY), padded, e: ensemble(pipe('a', 'padded', 'a'), ANY) }
  const { infer, crossed } = await serveOnGpus(t, models)
  const bytes = await crossed(async () => {
    const sent = [infer('e', { X: { shape: [2, 2], data: [1, 2, 3, 4] } }), infer('e', { X: row(1, 2, 3, 4, 5) })]
    t.same(
      (await Promise.all(sent)).map((answer) => values(answer)),
      [
        [103, 104, 105, 106],
        [9, 10, 11, 12, 13],
      ],
    )
  })
  // The value to pad with is uploaded too.
  t.same(bytes, { up: 40, down: 36 })
})

t.test('through nested ensembles and splits', ON_GPU, async (t) => {
  const server = await serveOnGpus(t, {
    a: add(1),
    small: add(10, onGpu(0, 2), { maxBatchSize: 3 }),
    inner: wide(pipe('small', 'a')),
    e: wide(pipe('a', 'inner', 'small', 'a')),
  })
  const firsts = times(8, (at) => 100 * at)
  t.same(await check(t, server, 'e', rows(...firsts), rows(...firsts.map((x) => x + 23))), both(8 * ROW_BYTES))
})

t.test('through for_each, with an input that is repeated for each slice', ON_GPU, async (t) => {
  const graph = new Graph()
  graph.output(
    'Y',
    'FP32',
    [-1, 1],
    graph.node(
      'Mul',
      ['X', 'Z'].map((name) => graph.input(name, 'FP32', [-1, 1])),
    ),
  )
  const each = {
    model: 'product',
    inputs: { X: 'items', Z: 'largest' },
    outputs: { Y: 'products' },
    forEach: ['items'],
  }
  const flat = new Graph()
  flat.output('Y', 'FP32', [-1, 4], flat.node('Flatten', [flat.input('X', 'FP32', [-1, -1, 1])]))
  const server = await serveOnGpus(t, {
    a: add(1),
    max: onnx(
      graphOf((graph, x) => graph.node('ReduceMax', [x], { axes: [1] })),
      { inputs: WIDE.inputs, extra: onGpu() },
    ),
    product: onnx(graph.serialize(), { inputs: [tensor('X'), tensor('Z')], maxBatchSize: 3, extra: onGpu() }),
    flat: onnx(flat.serialize(), { ...WIDE, inputs: [tensor('X', 'FP32', [-1, 1])], extra: onGpu() }),
    e: wide([step('a', 'X', 'items'), step('max', 'items', 'largest'), each, step('flat', 'products', 'Y')]),
  })
  t.same(await check(t, server, 'e', rows(0, 6), [4, 8, 12, 16, 70, 80, 90, 100]), both(2 * ROW_BYTES))
})

t.test('through conditions and merges, where only the flag comes to the host', ON_GPU, async (t) => {
  const steps = [
    step('a', 'X', 'x'),
    step('is_large', 'x', 'large'),
    step('b', 'x', 'merged', { when: 'large' }),
    step('a', 'x', 'merged', { unless: 'large' }),
    step('a', 'merged', 'Y'),
  ]
  const server = await serveOnGpus(t, {
    a: add(1),
    b: add(1000),
    ...flagModels(),
    e: wide(steps),
    // Here a step on the GPU reads the flag as well.
    shared: wide([...steps, step('number', 'large', 'N')], { outputs: [...WIDE.outputs, tensor('N')] }),
  })
  const [X, Y] = [rows(0, 100, 10, 200, 300), rows(3, 1102, 13, 1202, 1302)]
  t.same(await check(t, server, 'e', X, Y), { up: 5 * ROW_BYTES, down: 5 * ROW_BYTES + 5 })
  t.same(await check(t, server, 'shared', X, Y), { up: 5 * ROW_BYTES, down: 5 * ROW_BYTES + 5 + 5 * 4 })
})

t.test("a sequence's state stays there", ON_GPU, async (t) => {
  const server = await serveOnGpus(t, { digits: digits() })
  const [a, b] = [1, 2].map((id) => sequenceOf(server, 'digits', id))
  t.same(await ys(a(1, START), b(7, START)), [1, 7])
  // A request of the first sequence is alone in its batch.
  t.same(await server.crossed(async () => t.same(await ys(a(2), a(3)), [12, 123])), both(8))
  t.same(await ys(b(8, END), a(4, END)), [78, 1234])
})

t.test('an output whose shape depends on the data stays there, and an empty one works', ON_GPU, async (t) => {
  const positives = graphOf((graph, x) => {
    const flags = graph.node('Greater', [graph.node('Squeeze', [x, ints(graph, 0)]), graph.constant('FP32', [], [0])])
    return graph.node('Compress', [x, flags], { axis: 1 })
  })
  const spec = { ...ANY, maxBatchSize: 1, extra: onGpu() }
  const server = await serveOnGpus(t, {
    positives: onnx(positives, spec),
    a: add(1, onGpu(), spec),
    e: ensemble(pipe('positives', 'a'), { ...ANY, maxBatchSize: 1 }),
  })
  t.same(await check(t, server, 'e', row(1, -1, 2), [2, 3]), { up: 12, down: 8 })
  t.same(await check(t, server, 'e', row(-1, -1, 5), [6]), { up: 12, down: 4 })
  t.same(await check(t, server, 'e', row(-1, -1, -1), []), { up: 12, down: 0 })
})

t.test('readers on the host share one download, which a reader on the GPU does not wait for', ON_GPU, async (t) => {
  const echo = `
import triton_python_backend_utils as pb
class TritonPythonModel:
    def execute(self, requests):
        return [pb.InferenceResponse([pb.Tensor("Y", request.inputs()[0].as_numpy())]) for request in requests]`
  const readers = ['a', 'cpu', 'script', 'python']
  const { infer, crossed } = await serveOnGpus(t, {
    a: add(1),
    cpu: add(10, ON_CPU, { maxBatchSize: 1 }),
    script: javascript('export const execute = ({ inputs }) => ({ Y: inputs.X })', WIDE),
    python: python(echo, WIDE),
    e: wide([step('a', 'X', 'shared'), ...readers.map((model) => step(model, 'shared', model))], {
      outputs: ['shared', ...readers].map((name) => tensor(name, 'FP32', [4])),
    }),
  })
  const bytes = await crossed(async () => {
    const answer = await infer('e', { X: rows(0, 20) })
    const expected = [rows(1, 21), rows(2, 22), rows(11, 31), rows(1, 21), rows(1, 21)].map(({ data }) => data)
    t.same(
      ['shared', ...readers].map((name) => values(answer, name)),
      expected,
    )
  })
  t.same(bytes, { up: 2 * ROW_BYTES, down: 4 * ROW_BYTES })
})

t.test('a reader on the host that is skipped causes no download', ON_GPU, async (t) => {
  const steps = [
    step('a', 'X', 'x'),
    step('cpu', 'x', 'Y', { when: 'ON_CPU' }),
    step('a', 'x', 'Y', { unless: 'ON_CPU' }),
  ]
  const e = wide(steps, { inputs: [...WIDE.inputs, tensor('ON_CPU', 'BOOL')] })
  const { infer, crossed } = await serveOnGpus(t, { a: add(1), cpu: add(10, ON_CPU), e })
  const ask = (flag, expected) =>
    crossed(async () => t.same(values(await infer('e', { X: rows(0), ON_CPU: row(flag) })), expected.data))
  t.same(await ask(0, rows(2)), both(ROW_BYTES))
  t.same(await ask(1, rows(11)), both(ROW_BYTES))
})

t.test('the response cache reads its keys and its answers on the host', ON_GPU, async (t) => {
  const cached = add(10, `${onGpu()} response_cache { enable: true }`)
  const models = { a: add(1), cached, e: wide(pipe('a', 'cached', 'a')) }
  const server = await serveOnGpus(t, models, { responseCacheSize: 2 ** 20 })
  t.same(await check(t, server, 'e', rows(0), rows(12)), { up: ROW_BYTES, down: 3 * ROW_BYTES })
  t.same(await check(t, server, 'e', rows(0), rows(12)), both(2 * ROW_BYTES))
  await check(t, server, 'e', rows(5), rows(17))
  t.equal(server.statistics('cached').inference_stats.cache_hit.count, 1)
})

t.test('a stream keeps its order when only some of its responses need a download', ON_GPU, async (t) => {
  const source =
    'export async function* execute() { for (let x = 0; x < 200; x++) yield { Y: { shape: [1, 1], data: [x] } } }'
  const outputs = [tensor('Y'), tensor('Z')]
  const { runtime } = await serveOnGpus(t, {
    count: javascript(source, { decoupled: true }),
    a: onnx(addGraph(), { extra: onGpu(0, 2) }),
    e: ensemble([step('count', 'X', 'x'), step('a', 'x', 'Y'), step('a', 'Y', 'Z')], { outputs }),
  })
  const heard = []
  const inputs = [{ name: 'X', datatype: 'FP32', shape: [1, 1], parts: [new Uint8Array(4)] }]
  await new Promise((resolve, reject) => {
    const onResponse = (response, final) => {
      if (!response.flagsOnly) heard.push(response.outputs.map(({ bytes }) => bytes.readFloatLE()))
      response.release()
      if (final) resolve()
    }
    const request = { id: '', parameters: {}, priority: 0, timeoutUs: 0, inputs, outputs: [] }
    runtime.model('e').infer(request, { onResponse, onFailure: reject })
  })
  t.same(
    heard,
    times(200, (x) => [x + 1, x + 2]),
  )
})

t.test('a step that is pinned to another GPU gets the right bytes', needsGpus(2), async (t) => {
  const graph = new Graph()
  graph.output(
    'Y',
    'FP32',
    [-1, 4],
    graph.node(
      'Sub',
      ['X', 'Z'].map((name) => graph.input(name, 'FP32', [-1, 4])),
    ),
  )
  const difference = { model: 'difference', inputs: { X: 'x', Z: 'z' }, outputs: { Y: 'Y' } }
  const merge = [step('on0', 'X', 'm', { when: 'F' }), step('on1', 'X', 'm', { unless: 'F' }), step('on0', 'm', 'Y')]
  const models = {
    on0: add(1, onGpu(0)),
    on1: add(10, onGpu(1)),
    difference: onnx(graph.serialize(), {
      ...WIDE,
      inputs: ['X', 'Z'].map((name) => tensor(name, 'FP32', [4])),
      extra: onGpu([0, 1]),
    }),
    across: wide(pipe('on0', 'on1', 'on0')),
    joined: wide([step('on0', 'X', 'z'), step('on1', 'X', 'x'), difference]),
    merged: wide(merge, { inputs: [...WIDE.inputs, tensor('F', 'BOOL')] }),
  }
  const server = await serveOnGpus(t, models, { count: 2 })
  t.same(await check(t, server, 'across', rows(0), rows(12)), both(3 * ROW_BYTES))
  await check(t, server, 'joined', rows(0), [9, 9, 9, 9])
  const answer = await server.infer('merged', { X: rows(0, 20, 40), F: { shape: [3, 1], data: [1, 0, 1] } })
  t.same(values(answer), rows(2, 31, 42).data)
})

t.test('a request stays on the GPU that holds its tensor', needsGpus(2), async (t) => {
  const models = { on0: add(1, onGpu(0)), on1: add(1, onGpu(1)), any: add(10, onGpu([0, 1])) }
  const ensembles = { from0: wide(pipe('on0', 'any', 'any')), from1: wide(pipe('on1', 'any', 'any')) }
  const server = await serveOnGpus(t, { ...models, ...ensembles }, { count: 2 })
  for (const model of ['from1', 'from0', 'from1', 'from1', 'from0']) {
    t.same(await check(t, server, model, rows(0), rows(21)), both(ROW_BYTES), model)
  }
})
