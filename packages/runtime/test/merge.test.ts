import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { addGraph, ensemble, loopGraph, onnx, pipe, row, serve, tensor, values } from './support.ts'

const ANY = { inputs: [tensor('X', 'FP32', [-1])], outputs: [tensor('Y', 'FP32', [-1])] }
/** So that every job goes to the worker that has merged its chain. */
const ONE = 'instance_group { count: 1 }'

/** Y = build(graph, X), for rows of any length. */
function unary(build, spec = {}) {
  const graph = new Graph()
  graph.output('Y', 'FP32', [-1, -1], build(graph, graph.input('X', 'FP32', [-1, -1])))
  return onnx(graph.serialize(), { ...ANY, extra: ONE, ...spec })
}
const addOne = (spec = {}) => onnx(addGraph(1, [-1, -1]), { ...ANY, extra: ONE, ...spec })

/** Calls an ensemble until a worker says whether it has merged `models`, and gives what it said. */
async function heat({ infer, log }, name, models, inputs) {
  for (let calls = 0; calls < 20_000; calls++) {
    const line = log.find((line) => line.level === 'debug' && String(line.models) === String(models))
    if (line) return line.message
    await infer(name, inputs)
  }
  throw new Error(`no worker tried to merge ${name}`)
}

/** Numbers that use all their bits, so that any other order of operations shows. */
const noise = (length, seed) => Float32Array.from({ length }, (_, at) => 3 * Math.sin(seed * 7919 + at * at))
const bits = (outputs) =>
  Object.entries(outputs).map(([name, { shape, data }]) => {
    return [name, shape, Buffer.from(data.buffer, data.byteOffset, data.byteLength).toString('hex')]
  })

const WIDTH = 8
const weights = (g, ...shape) => {
  const length = shape.reduce((a, b) => a * b, 1)
  return g.constant('FP32', shape, noise(length, length))
}
const integers = (g, ...data) => g.constant('INT64', [data.length], data)

/** Each keeps the shape [batch, 2, length, 8]. ONNX Runtime fuses many pairs of them, given the chance. */
const LAYERS = {
  matMul: (g, x) => g.node('MatMul', [x, weights(g, WIDTH, WIDTH)]),
  bias: (g, x) => g.node('Add', [x, weights(g, WIDTH)]),
  scale: (g, x) => g.node('Mul', [x, g.constant('FP32', [], [0.3])]),
  divide: (g, x) => g.node('Div', [x, g.constant('FP32', [], [1.7])]),
  conv: (g, x) => g.node('Conv', [x, weights(g, 2, 2, 3, 3), weights(g, 2)], { pads: [1, 1, 1, 1] }),
  channelAdd: (g, x) => g.node('Add', [x, weights(g, 2, 1, 1)]),
  channelMul: (g, x) => g.node('Mul', [x, weights(g, 2, 1, 1)]),
  batchNorm: (g, x) =>
    g.node('BatchNormalization', [x, weights(g, 2), weights(g, 2), weights(g, 2), g.constant('FP32', [2], [0.7, 3])]),
  layerNorm: (g, x) => g.node('LayerNormalization', [x, weights(g, WIDTH), weights(g, WIDTH)]),
  relu: (g, x) => g.node('Relu', [x]),
  swish: (g, x) => g.node('Mul', [x, g.node('Sigmoid', [x])]),
  softmax: (g, x) => g.node('Softmax', [x]),
  center: (g, x) => g.node('Sub', [x, g.node('ReduceMean', [x], { axes: [3] })]),
  half: (g, x) => g.node('Cast', [g.node('Cast', [x], { to: 10 })], { to: 1 }),
  flatSoftmax: (g, x) =>
    g.node('Reshape', [g.node('Softmax', [g.node('Reshape', [x, integers(g, -1, 2 * WIDTH)])]), g.node('Shape', [x])]),
  same: (g, x) => x,
}
const DIMS = [2, -1, WIDTH]
const PAIR = {
  inputs: ['X', 'Z'].map((name) => tensor(name, 'FP32', DIMS)),
  outputs: ['Y', 'W'].map((name) => tensor(name, 'FP32', DIMS)),
}

/** Y = layers(X) and W = layer(Z). All such models use the same names inside. */
function pairModel({ main, side, declared }) {
  const graph = new Graph()
  const through = (names, input) =>
    names.reduce((x, name) => LAYERS[name](graph, x), graph.input(input, 'FP32', declared))
  graph.output('Y', 'FP32', declared, through(main, 'X'))
  graph.output('W', 'FP32', declared, through([side], 'Z'))
  return onnx(graph.serialize(), { ...PAIR, extra: ONE })
}

t.test('random chains give the same bits merged as one by one', async (t) => {
  const layer = fc.constantFrom(...Object.keys(LAYERS))
  const model = fc.record({
    main: fc.array(layer, { minLength: 1, maxLength: 3 }),
    side: layer,
    declared: fc.constantFrom([-1, ...DIMS], [-1, -1, -1, -1]),
  })
  const link = fc.record({ model: fc.nat(2), reads: fc.constantFrom('YW', 'WY') })
  const chain = fc.record({
    models: fc.tuple(model, model, model),
    links: fc.array(link, { minLength: 2, maxLength: 5 }),
  })
  const fusable = ['matMul bias', 'matMul scale', 'divide matMul', 'conv channelMul', 'conv batchNorm', 'half half']
  const cases = [
    ...fusable.map((pair) => ({
      models: pair.split(' ').map((name) => ({ main: [name], side: name, declared: [-1, ...DIMS] })),
      links: [0, 1].map((model) => ({ model, reads: 'YW' })),
    })),
    ...fc.sample(chain, { seed: 1, numRuns: 25 }),
  ]

  const repository = {}
  cases.forEach(({ models, links }, id) => {
    models.forEach((model, at) => (repository[`m${id}_${at}`] = pairModel(model)))
    const steps = links.map(({ model, reads }, at) => ({
      model: `m${id}_${model}`,
      inputs: at === 0 ? { X: 'X', Z: 'Z' } : { X: reads[0] + (at - 1), Z: reads[1] + (at - 1) },
      outputs: at === links.length - 1 ? { Y: 'Y', W: 'W' } : { Y: `Y${at}`, W: `W${at}` },
    }))
    repository[`e${id}`] = ensemble(steps, PAIR)
  })
  const server = await serve(t, repository)
  const inputs = (rows, length, seed) => {
    const make = (seed) => ({ shape: [rows, 2, length, WIDTH], data: noise(rows * 2 * length * WIDTH, seed) })
    return { X: make(seed), Z: make(-seed) }
  }
  for (const [id, { links }] of cases.entries()) {
    const names = links.map(({ model }) => `m${id}_${model}`)
    // Zeros hide most differences in rounding from the worker's own comparison.
    const zeros = (rows, length) => {
      const { X, Z } = inputs(rows, length, 1)
      return { X: { ...X, data: X.data.fill(0) }, Z: { ...Z, data: Z.data.fill(0) } }
    }
    await heat(server, `e${id}`, names, zeros(1, 1))
    const [merged, oneByOne] = [[], []]
    for (const [rows, length] of [
      [1, 1],
      [3, 1],
      [1, 5],
      [8, 3],
    ]) {
      await server.infer(`e${id}`, zeros(rows, length))
      for (const seed of [1, 2]) {
        const given = inputs(rows, length, seed)
        merged.push(bits((await server.infer(`e${id}`, given)).outputs))
        let { outputs } = await server.infer(names[0], given)
        for (const [at, { reads }] of [...links.entries()].slice(1)) {
          ;({ outputs } = await server.infer(names[at], { X: outputs[reads[0]], Z: outputs[reads[1]] }))
        }
        oneByOne.push(bits(outputs))
      }
    }
    t.same(merged, oneByOne, JSON.stringify(cases[id]))
  }
  t.same(
    server.log.filter(({ message }) => message.startsWith('cannot merge')),
    [],
  )
})

t.test('a merged chain has the errors and the counts of its steps', async (t) => {
  const lookUp = (g, x) => g.node('Gather', [g.constant('FP32', [3], [10, 20, 30]), g.node('Cast', [x], { to: 7 })])
  const server = await serve(t, {
    a: addOne(),
    b: unary(lookUp),
    c: addOne({ inputs: [tensor('X', 'FP32', [2])] }),
    e: ensemble(pipe('a', 'b', 'c'), ANY),
  })
  const { infer, statistics } = server
  t.equal(await heat(server, 'e', ['a', 'b', 'c'], { X: row(0, 1) }), 'merged a, b, c into one session')
  let calls = 0
  for (; !statistics('b').estimated_execution_count && calls < 5000; calls++) await infer('e', { X: row(0, 1) })
  t.ok(calls < 5000, 'the merged session is used')

  const stats = () => ['a', 'b', 'c'].map((name) => statistics(name))
  const before = stats()

  for (let round = 0; round < 10; round++) t.same(values(await infer('e', { X: row(1, -1) })), [31, 11])
  const grew = (read) => stats().map((now, at) => read(now) - read(before[at]))
  t.ok(
    grew(({ inference_stats }) => inference_stats.compute_infer.ns).every((ns) => ns > 0),
    'each has a share',
  )

  await t.rejects(infer('e', { X: row(0, 7) }), /step 2 \('b'\): model 'b' failed: .*out of data bounds/)
  await t.rejects(infer('e', { X: row(0, 1, 1) }), /step 3 \('c'\), reading tensor 't2': unexpected shape/)
  t.same(values(await infer('e', { X: row(0, 0) })), [21, 21])
  t.same(
    grew(({ inference_stats }) => inference_stats.success.count),
    [13, 12, 11],
  )
  t.same(
    grew(({ inference_stats }) => inference_stats.fail.count),
    [0, 1, 1],
  )
  t.same(
    grew(({ execution_count }) => execution_count),
    [13, 12, 11],
  )
})

t.test('what is merged is what was loaded, with the reshapes at its two ends', async (t) => {
  const flat = (name) => [tensor(name, 'FP32', [4], { reshape: [2, 2] })]
  const square = (name) => [tensor(name, 'FP32', [2, 2])]
  const server = await serve(t, {
    a: onnx(addGraph(1, [-1, 2, 2]), { inputs: flat('X'), outputs: square('Y'), extra: ONE }),
    b: onnx(addGraph(2, [-1, 2, 2]), { inputs: square('X'), outputs: flat('Y'), extra: ONE }),
    e: ensemble(pipe('a', 'b'), { inputs: [tensor('X', 'FP32', [4])], outputs: [tensor('Y', 'FP32', [4])] }),
  })
  writeFileSync(join(server.modelRepository, 'b/1/model.onnx'), addGraph(100, [-1, 2, 2]))
  t.match(await heat(server, 'e', ['a', 'b'], { X: row(0, 0, 0, 0) }), /^merged/)
  t.match((await server.infer('e', { X: row(1, 2, 3, 4) })).outputs.Y, { shape: [1, 4], data: [4, 5, 6, 7] })
})

t.test('chains that must not merge say why, and keep their answers', async (t) => {
  const large = addOne()
  large.files['1/weights.bin'] = Buffer.alloc(2 ** 20)
  const older = addOne()
  // The last byte of the file is the version of its operator set.
  older.files['1/model.onnx'] = older.files['1/model.onnx'].with(-1, 16)
  const firstOf = (g, x) => g.node('Cast', [g.node('ReduceMin', [x], { axes: [1], keepdims: 0 })], { to: 7 })
  const refused = {
    large: [large, /'large' is too large/],
    older: [older, /operator sets differ/],
    tuned: [addOne({ extra: `${ONE} optimization { graph { level: 1 } }` }), /session options differ/],
    loop: [onnx(loopGraph(), { extra: ONE }), /'loop' uses the operator Loop/],
    random: [unary((g, x) => g.node('Max', [x, g.node('RandomUniformLike', [x])])), /operator RandomUniformLike/],
    cut: [
      unary((g, x) => g.node('Slice', [x, integers(g, 0), firstOf(g, x), integers(g, 1)])),
      /a Slice whose shape depends on the data/,
    ],
    reshaped: [
      onnx(addGraph(1, [-1]), {
        inputs: [tensor('X', 'FP32', [1], { reshape: [] })],
        outputs: [tensor('Y', 'FP32', [1], { reshape: [] })],
        extra: ONE,
      }),
      /input 'X' of model 'reshaped' is reshaped/,
    ],
  }
  const repository = { first: addOne() }
  for (const [name, [model]] of Object.entries(refused)) {
    Object.assign(repository, { [name]: model, [`to_${name}`]: ensemble(pipe('first', name), ANY) })
  }
  const server = await serve(t, repository)
  for (const [name, [, reason]] of Object.entries(refused)) {
    t.match(await heat(server, `to_${name}`, ['first', name], { X: row(1) }), reason, name)
    t.same(values(await server.infer(`to_${name}`, { X: row(2) })), values(await server.infer(name, { X: row(3) })))
  }
})

t.test('tensors that change between two sessions keep their steps apart', async (t) => {
  const edges = [
    ['FP16', [1], { shape: [1], data: Uint16Array.of(0x3c00) }, /is FP16/],
    ['BYTES', [1], { shape: [1], data: ['text'] }, /is BYTES/],
    ['FP32', [], { shape: [1], data: [1] }, /may be a scalar/],
  ]
  for (const [datatype, shape, X, reason] of edges) {
    const graph = new Graph()
    graph.output('Y', datatype, shape, graph.input('X', datatype, shape))
    const spec = { maxBatchSize: 0, inputs: [tensor('X', datatype)], outputs: [tensor('Y', datatype)] }
    const m = shape.length > 0 ? onnx(graph.serialize(), spec) : { files: { '1/model.onnx': graph.serialize() } }
    const server = await serve(t, { m, e: ensemble(pipe('m', 'm'), spec) })
    t.match(await heat(server, 'e', ['m', 'm'], { X }), reason)
  }
})

t.test('mergeSteps: false merges nothing', async (t) => {
  const server = await serve(t, { m: addOne(), e: ensemble(pipe('m', 'm'), ANY) }, { mergeSteps: false })
  t.match(await heat(server, 'e', ['m', 'm'], { X: row(1) }), /^cannot merge m, m: .*merging is off/)
})

t.test('answers stay right past the bounds on shapes and on chains', async (t) => {
  const others = Array.from({ length: 70 }, (_, at) => `m${at}`)
  const repository = { m: addOne(), e: ensemble(pipe('m', 'm'), ANY) }
  for (const name of others) {
    Object.assign(repository, { [name]: addOne(), [`to_${name}`]: ensemble(pipe('m', name), ANY) })
  }
  const server = await serve(t, repository)
  await heat(server, 'e', ['m', 'm'], { X: row(1) })
  const rows = Array.from({ length: 140 }, (_, at) => new Array(1 + (at >> 1)).fill(at))
  const answers = []
  for (const X of rows) answers.push(values(await server.infer('e', { X: row(...X) })).map((y) => y - 2))
  t.same(answers, rows)

  server.log.length = 0
  for (const name of others) await heat(server, `to_${name}`, ['m', name], { X: row(1) })
  t.match(await heat(server, 'e', ['m', 'm'], { X: row(1) }), /^merged/, 'a chain that was pushed out merges again')
})
