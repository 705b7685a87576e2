// Clients' regions on GPUs. Each test ends with a check that no byte is live, and that no rule of CUDA's was broken.
import { randomUUID } from 'node:crypto'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { SharedMemory } from '@consort/server'
import t from 'tap'
import { add, ANY, ROW_BYTES, times, WIDE, wide } from '../../runtime/test/gpu-models.ts'
import { needsGpus, ON_CPU, onGpu } from '../../runtime/test/gpu-support.ts'
import { ensemble, gate, javascript, pipe, until } from '../../runtime/test/support.ts'
import { at, serveRegions } from './cuda-support.ts'
import { MODELS } from './grpc-support.ts'
import { BUDGET_BYTES, echo, serveHttp } from './support.ts'

const ON_GPU = needsGpus()
const ROW = [1, 2, 3, 4]
const HALF_FULL = [...ROW, 0, 0, 0, 0]
const plus = (amount) => [...ROW, ...ROW.map((x) => x + amount)]
const both = (bytes) => ({ up: bytes, down: bytes })
const CHAIN = { a: add(1), b: add(10), e: wide(pipe('a', 'b', 'a')) }

t.test('a machine with no GPU says so', async (t) => {
  const options = { sharedMemory: new SharedMemory(), runtime: { machine: { gpus: [] } } }
  const { call } = await serveHttp(t, { echo }, options)
  const body = { raw_handle: { b64: Buffer.alloc(64).toString('base64') }, device_id: 0, byte_size: 4 }
  const answer = await call('/v2/cudasharedmemory/region/r/register', JSON.stringify(body))
  t.match([answer.status, answer.json().error], [400, /region 'r': the server has no GPU/])
})

t.test("Triton's client", ON_GPU, async (t) => {
  const server = await serveRegions(t, { ...CHAIN, cpu: add(100, ON_CPU), echo })
  const { crossed, sharedMemory, standIn } = server
  for (const protocol of ['http', 'grpc']) {
    const { call, region, through } = server.startClient(protocol)
    const test = (name, body) =>
      t.test(`${protocol}: ${name}`, async (t) => {
        await region('r', HALF_FULL)
        await body(t)
        await call('unregister')
        if (standIn) t.same(server.regionPids(), [], 'the process has ended with the last region')
        await call('free', 'r')
      })

    await test('an ensemble goes from region to region, and a CPU model by way of the host', async (t) => {
      t.same(await crossed(() => through('e', 'r')), both(0))
      t.same(await call('read', 'r', 8), plus(12))
      t.same(await crossed(() => through('cpu', 'r')), both(ROW_BYTES))
      t.same(await call('read', 'r', 8), plus(100))
      t.same(await call('infer', 'a', { X: { shape: [1, 4], place: ['r', 16, 8] } }, { Y: null }), {
        Y: [4, 5, 102, 103],
      })
      await call('infer', 'a', { X: { shape: [1, 4], data: [[5, 6, 7, 8]] } }, { Y: ['r', 20, 4] })
      t.same(await call('read', 'r', 6), [1, 6, 7, 8, 9, 102])
    })

    await test('strings and empty tensors, beside ordinary and system ones', async (t) => {
      const key = `consort-test-${randomUUID()}`
      writeFileSync(`/dev/shm/${key}`, Buffer.alloc(12, 7))
      t.teardown(() => rmSync(`/dev/shm/${key}`))
      sharedMemory.register('system', { key, offset: 0, byteSize: 12 })
      for (const name of ['text', 'out']) await region(name, [0, 0, 0, 0])
      await call('write', 'text', ['one', 'two'])
      const inputs = {
        BYTES: { datatype: 'BYTES', shape: [2], place: ['text', 14] },
        FP32: { shape: [2], place: ['r', 8, 4] },
        FP64: { datatype: 'FP64', shape: [0], place: ['r', 0] },
        INT8: { datatype: 'INT8', shape: [1], data: [5] },
        UINT8: { datatype: 'UINT8', shape: [2], place: ['system', 2] },
      }
      const outputs = {
        BYTES_OUT: ['out', 16],
        FP32_OUT: ['system', 8, 4],
        FP64_OUT: ['r', 4],
        INT8_OUT: null,
        UINT8_OUT: null,
      }
      t.same(await call('infer', 'echo', inputs, outputs), { INT8_OUT: [5], UINT8_OUT: [7, 7] })
      t.same(await call('read', 'out', 2, 'BYTES'), ['one', 'two'])
      t.same(readFileSync(`/dev/shm/${key}`).subarray(4), Buffer.from(Float32Array.of(2, 3).buffer))
      await t.rejects(call('infer', 'echo', { BYTES: { ...inputs.BYTES, shape: [3] } }, {}), /expected 3 string/)

      await t.rejects(call('register', 'system', await call('create', 'x', 4), 0, 4), /already in manager/)
      await t.rejects(call('status', 'system'), /Unable to find cuda shared memory region/)
      await call('unregister', 'system')
      await call('unregister', 'text')
      t.same(await call('status'), [
        ['out', 0, 16],
        ['r', 0, 32],
      ])
      t.match(sharedMemory.status('', 'system'), [{ name: 'system' }])
      await sharedMemory.unregister('')
      t.same(await call('status', 'r'), [['r', 0, 32]])
    })

    await test('what is wrong gets an error, and changes nothing', async (t) => {
      const handle = await call('create', 's', 32)
      const filled = (length) => Buffer.alloc(length, 1).toString('base64')
      const registrations = [
        [[filled(64), 0, 32], /(400|INVALID_ARGUMENT).*opens no live allocation on GPU 0/],
        [[filled(63), 0, 32], /(400|INVALID_ARGUMENT).*64 bytes of a CUDA IPC handle, and has 63/],
        [['', 0, 32], /and has 0/],
        [[handle, 0, 2 ** 40], /(400|INVALID_ARGUMENT).*too few for a byte_size of 1099511627776/],
        [[handle, 99, 32], /device_id is 99, and the server's GPUs are 0/],
        [[handle, -1, 32], /device_id/],
      ]
      for (const [fields, error] of registrations) await t.rejects(call('register', 's', ...fields), error)
      const requests = [
        [['r', 16, 20], ['r', 16], /'r' has 32 bytes, and input 'X' asks for 16 at offset 20/],
        [['r', 12], ['r', 16], /takes 16 bytes, got 12/],
        [['r', 16], ['r', 12, 16], /should be at least 16 bytes/],
        [['s', 16], ['r', 16], /Unable to find shared memory region: 's'/],
      ]
      for (const [place, Y, error] of requests) {
        await t.rejects(call('infer', 'e', { X: { shape: [1, 4], place } }, { Y }), error)
      }
      t.same([await call('status'), await call('read', 'r', 8)], [[['r', 0, 32]], HALF_FULL])
    })
  }
})

t.test('with a budget of 0, tensors pass through the host', ON_GPU, async (t) => {
  const server = await serveRegions(t, CHAIN, { gpuMemoryBudget: 0 })
  const { call, region, through } = server.startClient()
  await region('r', HALF_FULL)
  t.same(await server.crossed(() => through('a', 'r')), both(2 * ROW_BYTES))
  t.same(await call('read', 'r', 8), plus(1))
})

t.test('a region and a model may be on different GPUs', needsGpus(2), async (t) => {
  const server = await serveRegions(t, { a: add(1), far: add(10, onGpu(1)), e: wide(pipe('a', 'far')) }, { count: 2 })
  const { call, region, through } = server.startClient('grpc')
  await region('r', HALF_FULL)
  await region('s', HALF_FULL, 1)
  t.same(await server.crossed(() => through('far', 's')), both(0))
  t.same(await server.crossed(() => through('far', 'r')), both(2 * ROW_BYTES))
  t.same([await call('read', 'r', 8), await call('read', 's', 8)], [plus(10), plus(10)])
  const across = () => call('infer', 'e', { X: { shape: [1, 4], place: ['r', 16] } }, { Y: ['s', 16, 16] })
  t.same(await server.crossed(across), both(ROW_BYTES))
  t.same(await call('read', 's', 8), plus(11))
})

t.test(
  'an input that is too large for the GPU goes to the host, and one too large for both is refused',
  ON_GPU,
  async (t) => {
    const server = await serveRegions(
      t,
      { a: add(1, onGpu(), ANY), e: ensemble(pipe('a'), ANY) },
      { gpuMemoryBudget: 2 ** 20 },
    )
    const { call } = server.startClient()
    await call('register', 'r', await call('create', 'r', BUDGET_BYTES), 0, BUDGET_BYTES)
    await call('write', 'r', ROW)
    const infer = (bytes) =>
      call('infer', 'e', { X: { shape: [1, bytes / 4], place: ['r', bytes] } }, { Y: ['r', bytes] })
    t.same(await server.crossed(() => infer(2 ** 18)), both(0))
    t.same(await server.crossed(() => infer(2 ** 19)), both(2 ** 20))
    t.same(await server.crossed(() => t.rejects(infer(BUDGET_BYTES), /503.*--memory-budget/)), both(0))
    t.same(await call('read', 'r', 4), [3, 4, 5, 6])
  },
)

t.test('explain, inner tensors and the response cache work with regions', ON_GPU, async (t) => {
  const cached = add(1, `${onGpu()} response_cache { enable: true }`)
  const server = await serveRegions(t, { ...CHAIN, cached }, { debugTensors: true, responseCacheSize: 2 ** 20 })
  const { call, region, through } = server.startClient()
  await region('r', HALF_FULL)
  const answer = await server.post('/v2/models/e/infer', {
    parameters: { explain: true },
    inputs: [{ name: 'X', datatype: 'FP32', shape: [1, 4], parameters: at('r', 16) }],
    outputs: [{ name: 't2', parameters: at('r', 16, 16) }, { name: 'Y' }],
  })
  const { parameters, outputs } = JSON.parse(answer.slice(4))
  t.same(
    JSON.parse(parameters.explain).calls.map(({ model }) => model),
    ['a', 'b', 'a'],
  )
  t.same(
    outputs.map(({ data }) => data),
    [undefined, [13, 14, 15, 16]],
  )
  t.same(await call('read', 'r', 8), plus(11))
  for (const first of [1, 1, 5]) {
    await call('write', 'r', [first, 2, 3, 4, 0])
    await through('cached', 'r')
    t.same((await call('read', 'r', 8)).slice(4), [first + 1, 3, 4, 5])
  }
})

t.test("a stream's responses keep their order, and its last value stays", ON_GPU, async (t) => {
  const server = await serveRegions(t, { count: MODELS.count })
  const { call, region } = server.startClient()
  await region('r', [20, 0])
  const place = (offset) => ({
    shared_memory_region: { string_param: 'r' },
    shared_memory_byte_size: { int64_param: 4 },
    shared_memory_offset: { int64_param: offset },
  })
  const stream = server.grpc.stream()
  stream.send({
    model_name: 'count',
    parameters: { fail: { bool_param: true } },
    inputs: [{ name: 'X', datatype: 'FP32', shape: [1, 1], parameters: place(0) }],
    outputs: [{ name: 'Y', parameters: place(4) }],
  })
  await stream.has(21)
  t.same(
    stream.messages.map(({ error_message }) => error_message !== ''),
    times(21, (at) => at === 20),
  )
  t.same(await call('read', 'r', 2), [20, 20])
})

t.test('a request keeps the region that it began with, until it ends', ON_GPU, async (t) => {
  const held = gate(t)
  const server = await serveRegions(t, { held: javascript(held.source, WIDE) })
  const { call, region, through } = server.startClient()
  await region('r', HALF_FULL)
  const answer = through('held', 'r')
  await held.holds(1)
  t.equal(await server.post('/v2/cudasharedmemory/unregister'), '200 ')
  t.same(server.sharedMemory.status('', 'cuda'), [])
  held.release()
  await answer
  t.same(await call('read', 'r', 8), plus(0))
  if (server.standIn) await until(() => server.regionPids().length === 0)
})
