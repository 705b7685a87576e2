import fc from 'fast-check'
import t from 'tap'
import { drain, rows, step, tensor, World } from './support.ts'

t.test('the batch axis is added and dropped between batching and non-batching ends', async (t) => {
  const cases = [
    // The ensemble's max_batch_size, dims and request; then the step's, and the shape that it sees.
    [0, [2], [2], 8, [2], [1, 2]],
    [0, [-1, 2], [3, 2], 8, [2], [3, 2]],
    [8, [2], [3, 2], 0, [-1, 2], [3, 2]],
    [8, [2], [1, 2], 0, [2], [2]],
  ]
  for (const [outerBatch, outerDims, shape, innerBatch, innerDims, expected] of cases) {
    const world = new World()
    const signature = (maxBatchSize, dims) => ({
      maxBatchSize,
      inputs: [tensor('X', dims)],
      outputs: [tensor('Y', dims)],
    })
    const backend = world.model('m', signature(innerBatch, innerDims))
    world.ensemble('e', [step('m', 'X', 'Y')], signature(outerBatch, outerDims))
    const call = world.call('e', [{ shape, data: new Array(shape.reduce((a, b) => a * b)).fill(1) }])
    t.same(backend.running[0].calls[0].inputs[0].shape, expected)
    drain(backend)
    t.same(call.outputs[0].shape, shape)
  }
})

t.test('a batch is never split: the error names the ensemble, step, tensor and cause', async (t) => {
  const world = new World()
  world.model('m', { maxBatchSize: 0 })
  world.ensemble('e', [step('m', 'pixels', 'Y')], { inputs: [tensor('pixels')] })
  t.same(world.call('e', [rows(2, 1)]).failure, {
    code: 'INVALID_ARG',
    message:
      "in ensemble 'e', step 1 ('m'), reading tensor 'pixels': " +
      "unexpected shape for input 'X' of model 'm': expected [-1], got [2,1]",
  })
  t.ok(world.isClean)
})

t.test("steps see an ensemble's tensors in their reshaped form", async (t) => {
  const world = new World()
  const backend = world.model('m', { inputs: [tensor('X', [2, 2])], outputs: [tensor('Y', [-1, -1])] })
  world.ensemble('e', [step('m', 'X', 'Y')], {
    inputs: [tensor('X', [4], { reshape: [2, 2] })],
    outputs: [tensor('Y', [4, 1], { reshape: [2, 2] })],
  })
  const good = world.call('e', [rows(3, 1, 4)])
  drain(backend)
  t.same(good.outputs[0].shape, [3, 4, 1])
  backend.compute = () => [{ shape: [1, 1, 1], data: [0] }]
  const bad = world.call('e', [rows(1, 1, 4)])
  drain(backend)
  t.match(bad.failure.message, "gave output 'Y' the shape [1,1,1]")
  t.ok(world.isClean)
})

t.test('an absent tensor counts as ready', async (t) => {
  const world = new World()
  const omits = world.model('omits', { compute: () => [] })
  const needs = world.model('needs')
  const inputs = [tensor('X'), tensor('Z', [-1], { optional: true })]
  const allows = world.model('allows', { inputs, compute: ([x, z]) => [z ?? x] })
  const both = { model: 'allows', inputs: { X: 'X', Z: 't' }, outputs: { Y: 'Y' } }
  world.ensemble('optional', [step('omits', 'X', 't'), both])
  world.ensemble('required', [step('omits', 'X', 't'), step('needs', 't', 'Y')])
  world.ensemble('partial', [step('omits', 'X', 'A'), step('needs', 'X', 'B')], { outputs: [tensor('A'), tensor('B')] })
  world.ensemble('input', [both], { inputs: [tensor('X'), tensor('t', [-1], { optional: true })] })
  const [optional, required, partial, input] = ['optional', 'required', 'partial', 'input'].map((name) =>
    world.call(name, 7),
  )
  drain(omits, needs, allows)
  t.same(optional.outputs, [rows(1, 7)])
  t.match(required.failure.message, /step 2 \('needs'\), reading tensor 't': expected 1 inputs but got 0/)
  t.same(partial.outputs, [undefined, rows(1, 7)])
  t.same(input.outputs, [rows(1, 7)])
  t.ok(world.isClean)
})

t.test('an output may be an input passed through', async (t) => {
  const world = new World()
  const backend = world.model('m')
  world.ensemble('e', [step('m', 'X', 'Y')], { outputs: [tensor('X'), tensor('Y')] })
  t.match(world.call('e', 3, { outputs: [0] }), { events: ['respond', 'end'], outputs: [rows(1, 3)] })
  t.same(backend.batches, [])
  t.ok(world.isClean)
})

t.test('a request keeps the versions that it started with', async (t) => {
  const world = new World()
  const [a, old] = ['a', 'b'].map((name) => world.model(name))
  world.ensemble('e', [step('a', 'X', 't'), step('b', 't', 'Y')])
  world.call('e', 1)
  // This version lists its tensors in another order.
  const outputs = [tensor('other'), tensor('Y')]
  const current = world.model('b', { outputs, compute: ([x]) => [rows(1, 0), x] })
  world.ensemble('e', [step('a', 'X', 't'), step('b', 't', 'Y')])
  const second = world.call('e', 2)
  drain(a, old, current)
  t.same([old.batches, current.batches], [[[1]], [[2]]])
  t.same(second.outputs, [rows(1, 2)])
})

t.test(
  'random graphs equal their steps, whatever the order of completion, limits, errors and cancellations',
  async (t) => {
    const scenario = fc.record({
      wiring: fc.array(fc.tuple(fc.nat(2), fc.nat(), fc.nat()), { minLength: 1, maxLength: 7 }),
      limit: fc.nat(2),
      requests: fc.array(fc.integer({ min: 1, max: 127 }), { minLength: 1, maxLength: 6 }),
      moves: fc.array(fc.tuple(fc.nat(19), fc.nat()), { maxLength: 60 }),
    })
    const property = fc.property(scenario, ({ wiring, limit, requests, moves }) => {
      const world = new World()
      const combine = (kind, x, z) => (x * (kind + 2) + z) % 1009
      const backends = ['', 'dynamic_batching {}', 'dynamic_batching { preserve_ordering: true }'].map(
        (extra, kind) => {
          const compute = ([x, z]) => [rows(1, combine(kind, x.data[0], z.data[0]))]
          return world.model(`m${kind}`, { count: 2, extra, compute, inputs: [tensor('X'), tensor('Z')] })
        },
      )
      // Step i reads two of the tensors 0..i and writes tensor i + 1. Tensor 0 is the input; all others are outputs.
      const graph = wiring.map(([kind, x, z], at) => [kind, x % (at + 1), z % (at + 1)])
      const steps = graph.map(([kind, x, z], at) => ({
        model: `m${kind}`,
        inputs: { X: `t${x}`, Z: `t${z}` },
        outputs: { Y: `t${at + 1}` },
      }))
      const outputs = graph.map((_, at) => tensor(`t${at + 1}`))
      world.ensemble('e', steps.toReversed(), { inputs: [tensor('t0')], outputs, maxInflightRequests: limit })

      const wantedBy = (bits) => [...graph.keys()].filter((at) => (bits >> at) & 1 || at === bits % graph.length)
      const calls = requests.map((bits) => world.call('e', bits, { outputs: wantedBy(bits) }))
      let disturbed = false
      for (const [move, pick] of moves) {
        const backend = backends[move % 3]
        const tickets = backends.flatMap(({ running }) =>
          running.flatMap(({ calls }) => calls.map(({ ticket }) => ticket)),
        )
        if (limit > 0 && new Set(tickets).size > limit) return false
        disturbed ||= move >= 18
        if (move === 19) calls[pick % calls.length].cancel()
        else if (backend.running.length === 0) continue
        else if (move === 17) backend.giveBack(pick % backend.running.length)
        else backend.finish(pick % backend.running.length, move === 18 ? { code: 'INTERNAL', message: '' } : undefined)
      }
      drain(...backends)

      const isRight = (call, bits) => {
        const expected = [bits]
        for (const [kind, x, z] of graph) expected.push(combine(kind, expected[x], expected[z]))
        if (call.failure) return disturbed && call.events.join() === 'fail,end'
        const wanted = wantedBy(bits)
        const matches = (at) => call.outputs[at]?.data[0] === (wanted.includes(at) ? expected[at + 1] : undefined)
        return call.events.join() === 'respond,end' && [...graph.keys()].every(matches)
      }
      return calls.every((call, at) => isRight(call, requests[at])) && world.isClean
    })
    t.doesNotThrow(() => fc.assert(property, { seed: 3, numRuns: 400 }))
  },
)
