// Deaths of clients and of processes, and what happens while a copy to or from a CUDA region is under way.
import { readdirSync, readFileSync } from 'node:fs'
import t from 'tap'
import { writeModel } from '../../../scripts/generate.ts'
import { add, ANY, times, WIDE, wide } from '../../runtime/test/gpu-models.ts'
import { NEEDS_STAND_IN, needsGpus, onGpu } from '../../runtime/test/gpu-support.ts'
import { digits } from '../../runtime/test/sequence-support.ts'
import { ensemble, gate, javascript, pipe, until } from '../../runtime/test/support.ts'
import { at, serveRegions } from './cuda-support.ts'
import { ask } from './grpc-support.ts'

const HALF_FULL = [1, 2, 3, 4, 0, 0, 0, 0]
const CHAIN = { a: add(1), e: wide(pipe('a', 'a')) }
const deaths = ({ log }) => log.filter(({ message }) => /CUDA shared memory on gpu:0 died/.test(message)).length
const hasOpen = ({ runtime }, count) => until(() => runtime.memoryStatus().requests === count, `${count} open requests`)

/** Over HTTP, a row of four from the start of a region to the place behind it. */
const through = ({ post }, model, region) =>
  post(`/v2/models/${model}/infer`, {
    inputs: [{ name: 'X', datatype: 'FP32', shape: [1, 4], parameters: at(region, 16) }],
    outputs: [{ name: 'Y', parameters: at(region, 16, 16) }],
  })

const grpcPlace = (size, offset = 0) => ({
  shared_memory_region: { string_param: 'r' },
  shared_memory_byte_size: { int64_param: size },
  shared_memory_offset: { int64_param: offset },
})

/** Keeps every copy waiting until the function that it gives is called. */
async function pauseCopies(server) {
  const [pid] = server.regionPids()
  process.kill(pid, 'SIGSTOP')
  // One thread takes the signal, and the others go on until that one has been scheduled.
  const tasks = `/proc/${pid}/task`
  await until(() => readdirSync(tasks).every((id) => /\) T /.test(readFileSync(`${tasks}/${id}/stat`, 'utf8'))))
  return (signal = 'SIGCONT') => process.kill(pid, signal)
}

t.test('a client that is killed fails only its own region', NEEDS_STAND_IN, async (t) => {
  const server = await serveRegions(t, CHAIN)
  const [guilty, other] = [server.startClient(), server.startClient('grpc')]
  await Promise.all([guilty.region('dead', HALF_FULL), other.region('r', HALF_FULL)])
  await guilty.through('e', 'dead')
  const pid = server.hostOf('a').id
  await guilty.kill()
  const resume = await pauseCopies(server)
  const answers = times(12, (at) => through(server, 'e', at % 2 ? 'dead' : 'r'))
  await hasOpen(server, 12)
  resume()
  t.match(
    await Promise.all(answers),
    times(12, (at) => (at % 2 ? /^400 .*'dead': its handle opens no live/ : /^200/)),
  )
  t.same(await other.call('read', 'r', 8), [1, 2, 3, 4, 3, 4, 5, 6])
  t.same([deaths(server), server.hostOf('a').id], [1, pid])
  await other.call('unregister')
  t.same(server.regionPids(), [])
})

t.test('a region that is freed under a running request fails that request', NEEDS_STAND_IN, async (t) => {
  const held = gate(t)
  const server = await serveRegions(t, { held: javascript(held.source, WIDE) })
  const client = server.startClient()
  await client.region('r', HALF_FULL)
  const answer = through(server, 'held', 'r')
  await held.holds(1)
  await client.call('free', 'r')
  held.release()
  t.match(await answer, /^400 .*failed to write CUDA shared memory region 'r'/)
})

t.test("regions outlast the death of the GPU's host", needsGpus(), async (t) => {
  const server = await serveRegions(t, CHAIN)
  const client = server.startClient()
  await client.region('r', HALF_FULL)
  await client.through('e', 'r')
  const pid = server.hostOf('a').id
  await until(() => server.runtime.memoryStatus().gpus[0].blocks === 0)
  // Where copies can be paused, one is on its way into the arena that is lost.
  const resume = server.standIn && (await pauseCopies(server))
  const pending = resume && through(server, 'e', 'r')
  if (resume) await until(() => server.runtime.memoryStatus().gpus[0].blocks === 1)
  process.kill(pid, 'SIGKILL')
  await until(async () => ![pid, undefined].includes(server.hostOf('a')?.id) && (await server.runtime.allModelsReady()))
  resume?.()
  if (pending) t.match(await pending, /^200/)
  await client.call('write', 'r', [5, 6, 7, 8])
  t.same(await server.crossed(() => client.through('e', 'r')), { up: 0, down: 0 })
  t.same(await client.call('read', 'r', 8), [5, 6, 7, 8, 7, 8, 9, 10])
})

t.test('copies are made again if their process dies', NEEDS_STAND_IN, async (t) => {
  const server = await serveRegions(t, CHAIN)
  const client = server.startClient()
  await client.region('r', HALF_FULL)
  const resume = await pauseCopies(server)
  const answers = times(4, () => through(server, 'e', 'r'))
  await hasOpen(server, 4)
  resume('SIGKILL')
  t.match(
    await Promise.all(answers),
    times(4, () => /^200/),
  )
  t.same([await client.call('read', 'r', 8), deaths(server)], [[1, 2, 3, 4, 3, 4, 5, 6], 1])
})

t.test(
  'a backlog of inputs takes only a part of the GPU, and the rest waits on the host',
  NEEDS_STAND_IN,
  async (t) => {
    const models = { a: add(1, onGpu(), ANY), e: ensemble(pipe('a', 'a'), ANY) }
    const server = await serveRegions(t, models, { gpuMemoryBudget: 2 ** 20 })
    const { call } = server.startClient()
    const bytes = 2 ** 17
    await call('register', 'r', await call('create', 'r', 2 * bytes), 0, 2 * bytes)
    const infer = () =>
      server.post('/v2/models/e/infer', {
        inputs: [{ name: 'X', datatype: 'FP32', shape: [1, bytes / 4], parameters: at('r', bytes) }],
        outputs: [{ name: 'Y', parameters: at('r', bytes, bytes) }],
      })
    t.match(await infer(), /^200/)
    const resume = await pauseCopies(server)
    const answers = times(16, infer)
    await hasOpen(server, 16)
    t.match(server.runtime.memoryStatus(), { arena_bytes: 14 * bytes, gpus: [{ used_bytes: 2 * bytes }] })
    resume()
    t.match(
      await Promise.all(answers),
      times(16, () => /^200/),
    )
  },
)

t.test('no request overtakes one of its sequence or stream that is being copied', NEEDS_STAND_IN, async (t) => {
  const held = gate(t)
  held.open()
  const server = await serveRegions(t, { digits: digits(), held: javascript(held.source) })
  await server.startClient().region('r', [1, 2])
  const resume = await pauseCopies(server)
  const X = { name: 'X', datatype: 'FP32', shape: [1, 1] }
  const step = (input, flags = {}) =>
    server.post('/v2/models/digits/infer', { parameters: { sequence_id: 7, ...flags }, inputs: [{ ...X, ...input }] })
  const answers = []
  for (const [input, flags] of [
    [{ parameters: at('r', 4) }, { sequence_start: true }],
    [{ data: [5] }],
    [{ parameters: at('r', 4, 4) }, { sequence_end: true }],
  ]) {
    await hasOpen(server, answers.push(step(input, flags)))
  }
  const stream = server.grpc.stream()
  stream.send({ model_name: 'held', inputs: [{ ...X, parameters: grpcPlace(4) }] }, ask('held', 8))
  await hasOpen(server, 5)
  await server.grpc.call('ModelInfer', ask('held', 9))
  resume()
  t.match(await Promise.all(answers), [/"data":\[1\]/, /"data":\[15\]/, /"data":\[152\]/])
  await stream.has(2)
  t.same(held.batches.flat(), [9, 1, 8])
})

t.test('a sequence stays on its version if that is replaced while its START is copied', NEEDS_STAND_IN, async (t) => {
  const { config, files } = digits()
  const models = { digits: { config, files }, e: ensemble(pipe('digits')) }
  const server = await serveRegions(t, models, { modelControlMode: 'explicit', loadModels: ['e'] })
  await server.startClient().region('r', [1])
  const step = (model, input, flags = {}) =>
    server.post(`/v2/models/${model}/infer`, {
      parameters: { sequence_id: model, ...flags },
      inputs: [{ name: 'X', datatype: 'FP32', shape: [1, 1], ...input }],
    })
  const resume = await pauseCopies(server)
  const started = ['digits', 'e'].map((model) => step(model, { parameters: at('r', 4) }, { sequence_start: true }))
  await hasOpen(server, 2)
  writeModel(server.modelRepository, 'digits', config, { '2/model.onnx': files['1/model.onnx'] })
  await server.runtime.control.load('digits')
  const second = ['digits', 'e'].map((model) => step(model, { data: [2] }))
  await hasOpen(server, 4)
  resume()
  t.match(await Promise.all([...started, ...second]), [/\[1\]/, /\[1\]/, /\[12\]/, /\[12\]/])
  for (const model of ['digits', 'e']) t.match(await step(model, { data: [3] }, { sequence_end: true }), /\[123\]/)
  await until(() => !server.runtime.workers().some(({ models }) => models.includes('digits:1')))
})

t.test('a cancelled request keeps its memory until its copy has ended', NEEDS_STAND_IN, async (t) => {
  const held = gate(t)
  const server = await serveRegions(t, { ...CHAIN, held: javascript(held.source, WIDE), tail: wide(pipe('held', 'a')) })
  const client = server.startClient()
  await client.region('r', HALF_FULL)
  await client.through('e', 'r')
  const blocks = () => server.runtime.memoryStatus().gpus[0].blocks
  const start = (model_name) => {
    const stream = server.grpc.stream()
    const inputs = [{ name: 'X', datatype: 'FP32', shape: [1, 4], parameters: grpcPlace(16) }]
    stream.send({ model_name, inputs, outputs: [{ name: 'Y', parameters: grpcPlace(16, 16) }] })
    return stream
  }
  const writing = start('tail')
  await held.holds(1)
  const resume = await pauseCopies(server)
  held.release()
  await until(() => server.statistics('tail').inference_stats.success.count === 1)
  const reading = start('e')
  await until(() => blocks() === 2)
  for (const stream of [writing, reading]) stream.cancel()
  // It follows the cancellations on their connection.
  await server.grpc.call('ServerLive')
  const unregistered = server.post('/v2/cudasharedmemory/unregister')
  t.same([blocks(), server.runtime.memoryStatus().requests], [2, 2])
  resume()
  t.equal(await unregistered, '200 ')
  await hasOpen(server, 0)
  await until(() => server.regionPids().length === 0)
  t.same([blocks(), server.statistics('e').inference_count], [0, 1])
})

t.test('a shutdown waits for an output to reach its region', NEEDS_STAND_IN, async (t) => {
  const held = gate(t)
  const server = await serveRegions(t, { held: javascript(held.source, WIDE) })
  const client = server.startClient()
  await client.region('r', HALF_FULL)
  const answer = through(server, 'held', 'r')
  await held.holds(1)
  const resume = await pauseCopies(server)
  const closed = server.runtime.close()
  held.release()
  await until(() => server.statistics('held').inference_count === 1)
  resume()
  t.match([await answer, await closed], [/^200/, true])
  t.same([await client.call('read', 'r', 8), server.regionPids()], [[1, 2, 3, 4, 1, 2, 3, 4], []])
})
