// A GPU's budget, a GPU that is full, and the death of its host.
import t from 'tap'
import { SPOILING_VALUE } from '../../../scripts/test/gpu-stand-in/index.ts'
import { add, ANY, rows, times, WHEN_FULL, wide } from './gpu-models.ts'
import { NEEDS_STAND_IN, needsGpus, ON_CPU, onGpu, serveOnGpus } from './gpu-support.ts'
import { digits, END, sequenceOf, START, WHOLE, ys } from './sequence-support.ts'
import { ensemble, gate, javascript, loopGraph, onnx, pipe, row, step, tensor, until, values } from './support.ts'
import { Graph } from '../../../scripts/onnx/graph.ts'

const MIB = 2 ** 20
const filled = (byteLength, value = 0) => ({
  shape: [1, byteLength / 4],
  data: new Float32Array(byteLength / 4).fill(value),
})
const outcome = (answer) =>
  answer.then(
    (result) => values(result)[0],
    ({ code, message }) => `${code}: ${message}`,
  )
const gpuOf = ({ runtime }) => runtime.memoryStatus().gpus[0]

/** In `held`, a tensor waits on the GPU until the gate has let its request's KEY through. */
async function serveHeld(t, options = {}, more = {}) {
  const held = gate(t)
  const graph = new Graph()
  const sum = graph.node('Add', [graph.input('X', 'FP32', [-1, -1]), graph.input('KEY', 'FP32', [-1, 1])])
  graph.output('Y', 'FP32', [-1, -1], sum)
  const keyed = { ...ANY, inputs: [...ANY.inputs, tensor('KEY')] }
  const last = { model: 'last', inputs: { X: 'x', KEY: 'key' }, outputs: { Y: 'Y' } }
  const server = await serveOnGpus(
    t,
    {
      a: add(1, onGpu(), ANY),
      gate: javascript(held.source, {
        extra: `${ON_CPU} parameters { key: "max_concurrent_executions" value { string_value: "64" } }`,
      }),
      last: onnx(graph.serialize(), { ...keyed, extra: onGpu() }),
      held: ensemble([step('a', 'X', 'x'), step('gate', 'KEY', 'key'), last], keyed),
      ...more,
    },
    options,
  )
  const hold = (byteLength, key, model = 'held') =>
    outcome(server.infer(model, { X: filled(byteLength), KEY: row(key) }))
  const holds = (byteLength) => until(() => gpuOf(server).used_bytes === byteLength, `${byteLength} bytes on the GPU`)
  return { ...server, held, hold, holds }
}

t.test('first steps pause while a GPU is half full, and other models go on', needsGpus(), async (t) => {
  const server = await serveHeld(t, { gpuMemoryBudget: 8 * MIB }, { cpu: add(1, ON_CPU) })
  const { held, hold, holds, infer } = server
  const first = hold(MIB, 0)
  await holds(MIB)
  const rest = times(11, (at) => hold(MIB, at + 1))
  t.same(values(await infer('cpu', { X: rows(0) })), rows(1).data)
  // This one is behind the twelve in the queue, which would not all fit.
  t.same(values(await infer('a', { X: row(0) })), [1])
  t.ok(gpuOf(server).used_bytes <= 5 * MIB)
  held.open()
  t.same(
    await Promise.all([first, ...rest]),
    times(12, (key) => key + 1),
  )
})

t.test(
  'admission stops at three quarters, and an output fails last, with the name of the flag',
  needsGpus(),
  async (t) => {
    const last = { model: 'last', inputs: { X: 'x', KEY: 'key' }, outputs: { Y: 'Y' } }
    const keyed = { ...ANY, inputs: [...ANY.inputs, tensor('KEY')] }
    const copies = Object.fromEntries(
      times(4, (at) => [`held${at}`, ensemble([step('a', 'X', 'x'), step('gate', 'KEY', 'key'), last], keyed)]),
    )
    const { held, hold, holds } = await serveHeld(t, { gpuMemoryBudget: 8 * MIB }, copies)
    const sent = []
    for (let at = 0; at < 4; at++) {
      sent.push(hold(2 * MIB, at, `held${at}`))
      await holds(2 * MIB * (at + 1))
    }
    t.match(await hold(MIB, 9, 'held0'), /^UNAVAILABLE: no room for another request.*GPU 0.*--gpu-memory-budget/)
    t.match(await hold(MIB, 9), /^UNAVAILABLE: .*step 1 \('a'\).*output 'Y': no room.*GPU 0.*--gpu-memory-budget/)
    held.open()
    t.same(await Promise.all(sent), [1, 2, 3, 4])
    t.equal(await hold(MIB, 9), 10)
  },
)

t.test('a session that is out of memory fails one request, and the next works', needsGpus(), async (t) => {
  const limit = `parameters { key: "gpu_mem_limit" value { string_value: "${4 * MIB}" } }`
  const { infer, hostOf } = await serveOnGpus(t, { a: add(1, `${onGpu()} ${limit}`, ANY) })
  t.match(await outcome(infer('a', { X: filled(8 * MIB) })), /^UNAVAILABLE: .*its GPU is out of memory/)
  t.equal(await outcome(infer('a', { X: filled(1024) })), 1)
  t.match(hostOf('a'), { restarts: 0 })
})

t.test('a budget that the GPU has no room for fails the requests that need it', NEEDS_STAND_IN, async (t) => {
  const models = { a: add(1), e: wide(pipe('a', 'a')) }
  const { infer } = await serveOnGpus(t, models, { memoryBytes: 64 * MIB, gpuMemoryBudget: 128 * MIB })
  t.match(await outcome(infer('e', { X: rows(0) })), /^UNAVAILABLE: .*GPU 0 \(--gpu-memory-budget\).*OUT_OF_MEMORY/)
  t.equal(await outcome(infer('a', { X: rows(0) })), 1)
})

t.test('a thread that starts on a full GPU fails its request, and ends nothing else', NEEDS_STAND_IN, async (t) => {
  const { infer, hostOf, standIn } = await serveOnGpus(t, { a: add(1) })
  standIn.failAllocations()
  t.match(await outcome(infer('a', { X: rows(0) })), /^UNAVAILABLE: /)
  standIn.failAllocations(false)
  t.equal(await outcome(infer('a', { X: rows(0) })), 1)
  t.match(hostOf('a'), { restarts: 0 })
})

t.test('ONNX steps keep tensors on a GPU that has no CUDA IPC', NEEDS_STAND_IN, async (t) => {
  const { infer, crossed, standIn } = await serveOnGpus(t, { a: add(1), e: wide(pipe('a', 'a')) })
  standIn.failExports()
  const copied = await crossed(async () => t.equal(await outcome(infer('e', { X: rows(0) })), 2))
  t.same(copied, { up: 16, down: 16 })
})

t.test("the death of a GPU's host fails only the requests whose tensors it held", needsGpus(), async (t) => {
  const more = { digits: digits(), gated: ensemble(pipe('gate', 'a', 'a'), { ...ANY, inputs: [tensor('X')] }) }
  const server = await serveHeld(t, {}, more)
  const { held, hold, infer, hostOf } = server
  const sequence = sequenceOf(server, 'digits', 1)
  await sequence(1, START)
  const [lost, spared] = [hold(1024, 1), outcome(infer('gated', { X: row(5) }))]
  await held.holds(2)
  await until(() => gpuOf(server).blocks === 2)
  process.kill(hostOf('a').id, 'SIGKILL')
  await until(() => hostOf('a')?.restarts === 1)
  held.open()
  t.match(await lost, /^UNAVAILABLE: .*step 3 \('last'\).*lost when the host of GPU 0 died/)
  t.equal(await spared, 7)
  t.match(await outcome(sequence(2, END)), /lost when the host of GPU 0 died/)
  t.same(await ys(sequence(3, WHOLE)), [3])
  t.equal(await hold(1024, 1), 2)
})

t.test(
  'an error that spoils the context replaces the host, and fails only its own request',
  NEEDS_STAND_IN,
  async (t) => {
    const models = {
      a: add(1, `${onGpu()} dynamic_batching { preferred_batch_size: 3 max_queue_delay_microseconds: 50000 }`),
    }
    const { infer, hostOf } = await serveOnGpus(t, models)
    const answers = await Promise.all([1, SPOILING_VALUE, 3].map((x) => outcome(infer('a', { X: rows(x) }))))
    t.match(answers, [2, /^INTERNAL: .*spoiled its CUDA context: CUDA_ERROR_ILLEGAL_ADDRESS/, 4])
    t.equal(await outcome(infer('a', { X: rows(5) })), 6)
    t.ok(hostOf('a').restarts > 0)
  },
)

t.test('a spoiled context is also found by a download', NEEDS_STAND_IN, async (t) => {
  const later = { model: 'joined', inputs: { X: 'x', KEY: 'key' }, outputs: { Y: 'Y' } }
  const keyed = { ...ANY, inputs: [...ANY.inputs, tensor('KEY')] }
  const { held, hold, holds, hostOf, standIn, statistics } = await serveHeld(
    t,
    {},
    {
      joined: javascript('export const execute = ({ inputs }) => ({ Y: inputs.X })', keyed),
      two: ensemble([step('a', 'X', 'x'), step('a', 'x', 'Z'), step('gate', 'KEY', 'key'), later], {
        ...keyed,
        outputs: [...ANY.outputs, tensor('Z', 'FP32', [-1])],
      }),
    },
  )
  const sent = hold(MIB, 1, 'two')
  await held.holds(1)
  await until(() => statistics('a').execution_count === 2)
  await holds(MIB)
  standIn.spoil(hostOf('a').id)
  held.open()
  t.match(await sent, /lost when the host of GPU 0 died/)
  t.equal(await hold(MIB, 1, 'two'), 1)
})

t.test("a GPU's host outlasts its models while it holds a tensor, and no longer", NEEDS_STAND_IN, async (t) => {
  const models = { a: add(1), b: add(1, `${onGpu()} ${WHEN_FULL}`), e: wide(pipe('a', 'a')) }
  const { infer, runtime, standIn } = await serveOnGpus(t, models, { modelControlMode: 'explicit', loadModels: ['e'] })
  for (let round = 0; round < 2; round++) {
    t.equal(await outcome(infer('e', { X: rows(0) })), 2)
    await runtime.control.unload('e', true)
    await until(() => standIn.pids().length === 0)
    t.equal(gpuOf({ runtime }).budget_bytes, 0)
    await runtime.control.load('e')
  }
})

t.test('a GPU that is much busier gives requests to another', needsGpus(2), async (t) => {
  const models = {
    on0: add(0, onGpu(0), ANY),
    slow: onnx(loopGraph(), { extra: onGpu([0, 1]) }),
    e: ensemble(pipe('on0', 'slow')),
  }
  const { infer, runtime } = await serveOnGpus(t, models, { count: 2 })
  const endless = infer('e', { X: row(1e12) })
  const isBusy = () => runtime.workers().some(({ device, state }) => device === 'gpu:0' && state === 'busy')
  await until(() => runtime.statistics('on0')[0].execution_count === 1 && isBusy())
  t.equal(await outcome(infer('e', { X: row(3) })), 3)
  t.match(runtime.memoryStatus().gpus[1], { uploaded_bytes: 4, downloaded_bytes: 4 })
  endless.cancel()
})
