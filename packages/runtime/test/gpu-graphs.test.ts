// CUDA graphs, and the batch sizes that cuDNN sees.
import t from 'tap'
import { add, ANY, convolution, graphOf, ints, rows, times, WIDE, wide } from './gpu-models.ts'
import { needsGpus, onGpu, serveOnGpus } from './gpu-support.ts'
import { loopGraph, onnx, pipe, row, tensor, values } from './support.ts'

const graphs = (more = '') => `${onGpu()} optimization { cuda { graphs: true ${more} } }`
const batchOf = (count, from) => times(count, (at) => from + 10 * at)
const doubled = ({ data }) => data.map((x) => 2 * x)

t.test('batches are rounded up to a few captured sizes, and each gets its own answer', needsGpus(), async (t) => {
  const { infer, standIn } = await serveOnGpus(t, {
    twice: onnx(convolution(), { ...WIDE, extra: graphs() }),
    a: add(1),
    e: wide(pipe('a', 'twice', 'a')),
  })
  for (let round = 0; round < 48; round++) {
    const firsts = batchOf(1 + ((round * 3) % 8), round)
    const expected = rows(...firsts).data.map((x) => 2 * (x + 1) + 1)
    t.same(values(await infer('e', { X: rows(...firsts) })), expected)
  }
  // Each of the sizes 1, 2, 4 and 8 has run once without a graph.
  if (standIn) t.match(standIn.counters(0), { captures: 4, replays: 40 })
})

t.test('graph_spec names the sizes, and the number of graphs is bounded', needsGpus(), async (t) => {
  const { infer, standIn } = await serveOnGpus(t, {
    named: add(1, graphs('graph_spec { batch_size: 3 }')),
    open: add(1, graphs(), { ...ANY, maxBatchSize: 1 }),
  })
  for (const count of [1, 2, 3, 4, 8, 5]) {
    t.same(values(await infer('named', { X: rows(...batchOf(count, 0)) })), rows(...batchOf(count, 1)).data)
  }
  if (standIn) t.match(standIn.counters(0), { captures: 2 })
  for (let at = 0; at < 150; at++) {
    const data = batchOf(1 + (at % 50), at)
    t.same(
      values(await infer('open', { X: row(...data) })),
      data.map((x) => x + 1),
    )
  }
  if (standIn) t.match(standIn.counters(0), { captures: 2 + 32 })
})

t.test('a capture keeps clear of the other threads of its host', needsGpus(), async (t) => {
  const models = {
    twice: onnx(convolution(), { ...WIDE, extra: graphs().replace('count: 1', 'count: 2') }),
    a: add(1, onGpu(0, 2)),
  }
  const { infer, standIn } = await serveOnGpus(t, models)
  const client = async (model, expected) => {
    for (let round = 0; round < 60; round++) {
      const X = rows(...batchOf(1 + (round % 8), round))
      t.same(values(await infer(model, { X })), expected(X))
    }
  }
  const plusOne = ({ data }) => data.map((x) => x + 1)
  await Promise.all([client('twice', doubled), client('twice', doubled), client('a', plusOne), client('a', plusOne)])
  if (standIn) t.ok(standIn.counters(0).replays > 0)
})

t.test('a model that cannot have graphs runs without, and says why', needsGpus(), async (t) => {
  const { infer, log } = await serveOnGpus(t, { loop: onnx(loopGraph(), { extra: graphs() }) })
  for (const x of [2, 3, 4]) t.same(values(await infer('loop', { X: row(x) })), [x])
  t.match(log.map(({ message }) => message).join('\n'), /model 'loop' runs without CUDA graphs: .*output 'Y'/)
})

t.test('a model that reads an input on the CPU gets no graph, which would keep its value', needsGpus(), async (t) => {
  // CUDA's Trilu takes its diagonal from host memory.
  const lower = graphOf((graph, x) => graph.node('Trilu', [x, graph.input('HOST_K', 'INT64', [1])], { upper: 0 }))
  const inputs = [tensor('X', 'FP32', [1, 4]), tensor('HOST_K', 'INT64')]
  const spec = { maxBatchSize: 0, inputs, outputs: [tensor('Y', 'FP32', [1, 4])], extra: graphs() }
  const { infer, log, standIn } = await serveOnGpus(t, { lower: onnx(lower, spec) })
  for (let k = 0; k < 4; k++) {
    const answer = await infer('lower', { X: row(1, 1, 1, 1), HOST_K: { shape: [1], data: [BigInt(k)] } })
    t.same(
      values(answer),
      times(4, (at) => Number(at <= k)),
    )
  }
  t.match(log.map(({ message }) => message).join('\n'), /runs without CUDA graphs: .*'HOST_K' in host memory/)
  if (standIn) t.match(standIn.counters(0), { captures: 0 })
})

t.test('a model with convolutions and a batcher seldom changes its batch size', needsGpus(), async (t) => {
  const { infer, standIn } = await serveOnGpus(t, {
    twice: onnx(convolution(), { ...WIDE, extra: `${onGpu()} dynamic_batching {}` }),
  })
  const send = async (count) =>
    t.same(values(await infer('twice', { X: rows(...batchOf(count, count)) })), doubled(rows(...batchOf(count, count))))
  for (let round = 0; round < 40; round++) await send(1 + ((round * 3) % 8))
  if (standIn) t.match(standIn.counters(0), { runs: 40, plans: 3 })
  for (let round = 0; round < 100; round++) await send(1)
  if (standIn) t.match(standIn.counters(0), { runs: 140, plans: 4 })
})

t.test('no rows are added for a model whose answer could depend on them', needsGpus(), async (t) => {
  const lessTheSum = graphOf((graph, x) => {
    const image = graph.node('Unsqueeze', [x, ints(graph, 1, 2)])
    const same = graph.node('Squeeze', [
      graph.node('Conv', [image, graph.constant('FP32', [1, 1, 1, 1], [1])]),
      ints(graph, 1, 2),
    ])
    return graph.node('Sub', [graph.node('ReduceSum', [same, ints(graph, 0)]), x])
  })
  const { infer } = await serveOnGpus(t, { others: onnx(lessTheSum, { ...ANY, extra: onGpu() }) })
  t.same(values(await infer('others', { X: { shape: [3, 1], data: [1, 2, 4] } })), [6, 5, 3])
})
