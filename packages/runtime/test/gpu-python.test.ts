// Python models with tensors on a GPU. Their library, `gpu_array`, leaves its writes queued, as PyTorch does.
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { SOURCES } from '../../../scripts/test/gpu-stand-in/build.ts'
import { add, ANY, ROW_BYTES, rows, times, WHEN_FULL, wide, WIDE } from './gpu-models.ts'
import { NEEDS_STAND_IN, needsGpus, ON_CPU, onGpu, serveOnGpus } from './gpu-support.ts'
import { listen } from './python-stream-support.ts'
import { parameters } from './python-support.ts'
import { ensemble, pipe, python, row, step, tensor, until, values } from './support.ts'

const MIB = 2 ** 20
const TAKES_GPU = parameters({ FORCE_CPU_ONLY_INPUT_TENSORS: 'no' })
const DECOUPLED = 'model_transaction_policy { decoupled: true }'
const TWO_ROWS = 2 * ROW_BYTES
/** Copies the second row over the first, in place and without leaving the GPU. */
const OVERWRITE = 'a = view(x)\n| a[0:1].write(a[1:2])'

/**
 * A model whose `body` sees a `request`, its id as `case` and its input tensor `x`. It returns Y, as anything that
 * `Tensor.from_dlpack` takes, or a response. `note` leaves a line in the log, and `wait` lasts until the test's `open`.
 */
function model(body, { extra = TAKES_GPU, ...spec } = {}) {
  const [async, wait] = /await |async for/.test(body) ? ['async ', 'await '] : ['', '']
  const source = `
import asyncio, os, sys, threading, time
sys.path.append(${JSON.stringify(join(SOURCES, 'python'))})
import gpu_array, gpu_driver, numpy as np
import triton_python_backend_utils as pb

view, note, FINAL = gpu_array.from_dlpack, pb.Logger.log_info, pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL
CPU, GPU = pb.TRITONSERVER_MEMORY_CPU, pb.TRITONSERVER_MEMORY_GPU

def place(x):
    return "host" if x.is_cpu() else f"gpu:{x.__dlpack_device__()[1]}"

def give(y):
    return y if y is None or isinstance(y, pb.InferenceResponse) else pb.InferenceResponse([pb.Tensor.from_dlpack("Y", y)])

def ask(model, x, *memory):
    options = {"preferred_memory": pb.PreferredMemory(*memory)} if memory else {}
    return pb.InferenceRequest(model_name=model, inputs=[pb.Tensor.from_dlpack("X", x)], **options)

def y_of(response):
    if response.has_error():
        raise RuntimeError(f"{response.error().code().name}: {response.error().message()}")
    return response.output_tensors()[0]

def wait():
    note("waiting")
    while not os.path.exists(pb.get_model_dir() + "/open"):
        time.sleep(0.005)

class TritonPythonModel:
    kept = []

    ${async}def one(self, request, case, x):
        ${body.replace(/\n\s*\| ?/g, '\n        ')}

    ${async}def execute(self, requests):
        responses = [give(${wait}self.one(each, each.request_id(), each.inputs()[0])) for each in requests]
        return responses if any(responses) else None
`
  return python(source, { ...WIDE, extra, ...spec })
}

async function serve(t, models, options = {}) {
  const server = await serveOnGpus(t, models, options)
  const { runtime, infer, log, modelRepository } = server
  const notesOf = (name) => log.filter((line) => line.model === name && line.instance && line.level === 'info')
  const notes = (name) => notesOf(name).map(({ message }) => message)
  const usedBytes = () => runtime.memoryStatus().gpus[0].used_bytes
  return {
    ...server,
    notes,
    usedBytes,
    run: (name, X, id = '') => infer(name, { X }, { id }).then(values, ({ code, message }) => `${code}: ${message}`),
    waits: (name) => until(() => notes(name).includes('waiting')),
    open: (name) => writeFileSync(join(modelRepository, name, '1/open'), ''),
    drained: () => until(() => runtime.memoryStatus().gpus.every(({ blocks }) => blocks === 0), 'no live GPU block'),
  }
}

const floats = (byteLength) => {
  return { shape: [1, byteLength / 4], data: Float32Array.from({ length: byteLength / 4 }, (_, at) => at % 9973) }
}

t.test(
  'a tensor stays on the GPU through Python steps, and its only reader has it in place',
  needsGpus(),
  async (t) => {
    const { run, crossed, standIn, drained } = await serve(t, {
      a: add(1),
      object: model(`${OVERWRITE}\n| return a`),
      capsule: model(`${OVERWRITE}\n| return gpu_array.to_dlpack(a.copy())`),
      same: model(`${OVERWRITE}\n| return x`, { extra: parameters({ force_gpu_memory_type: 'GPU' }) }),
      awaiting: model(`await asyncio.sleep(0)\n| ${OVERWRITE}\n| return x`),
      ...Object.fromEntries(
        ['object', 'capsule', 'same', 'awaiting'].map((name) => [`${name}_e`, wide(pipe('a', name, 'a'))]),
      ),
      all_e: wide(pipe('a', 'object', 'capsule', 'awaiting', 'same', 'a')),
      last_e: wide(pipe('a', 'a', 'capsule')),
    })
    for (const name of ['object', 'capsule', 'same', 'awaiting', 'all', 'last']) {
      const copied = await crossed(async () => t.same(await run(`${name}_e`, rows(0, 10)), rows(12, 12).data, name))
      t.same(copied, { up: TWO_ROWS, down: TWO_ROWS })
      await drained()
    }
    if (!standIn) return
    const before = standIn.counters(0).deviceCopiedBytes
    await run('same_e', rows(0, 10))
    t.equal(
      standIn.counters(0).deviceCopiedBytes - before,
      ROW_BYTES + TWO_ROWS,
      "only the model's write and its output",
    )
  },
)

t.test('a rescheduled request finds its input unchanged, since it is never lent', needsGpus(), async (t) => {
  const body = `a = view(x)
    | self.kept.append(place(x))
    | if len(self.kept) == 3: return note(" ".join(self.kept)) or x
    | a[0:1].write(view(pb.Tensor.from_dlpack("Z", y_of(ask("a", x, GPU).exec()))))
    | request.set_release_flags(pb.TRITONSERVER_REQUEST_RELEASE_RESCHEDULE)`
  const { run, notes } = await serve(t, {
    a: add(1),
    again: model(body, { extra: `${TAKES_GPU} sequence_batching { iterative_sequence: true }` }),
    e: wide(pipe('a', 'again', 'a')),
  })
  t.same(await run('e', rows(0)), rows(2).data)
  await until(() => notes('again').includes('gpu:0 gpu:0 gpu:0'))
})

t.test('inputs are on the host unless asked for, and then the driver is never loaded', needsGpus(), async (t) => {
  const { run, notes, hostOf } = await serve(t, {
    a: add(1),
    plain: model('note(place(x))\n| if case: raise KeyError\n| return x', { extra: '' }),
    either: model('note(place(x))\n| return x.as_numpy()'),
    plain_e: wide(pipe('a', 'plain', 'a')),
    either_e: wide(pipe('a', 'either')),
  })
  t.same(await run('plain_e', rows(0)), rows(2).data)
  t.match(await run('plain', rows(0), 'fail'), /KeyError/)
  t.same(await run('plain', rows(0)), rows(0).data)
  t.notMatch(readFileSync(`/proc/${hostOf('plain').id}/maps`, 'utf8'), 'libcuda.so')
  t.same(await run('either', rows(0)), rows(0).data)
  t.match(await run('either_e', rows(0)), /Tensor is stored in GPU and cannot be converted to NumPy/)
  t.same([notes('plain'), notes('either')], [times(3, () => 'host'), ['host', 'gpu:0']])
  t.match(hostOf('either'), { restarts: 0 }, 'an ordinary exception replaces nothing')
})

t.test('an input that has another reader is copied on the GPU', needsGpus(), async (t) => {
  const { infer, crossed, waits, open, statistics } = await serve(t, {
    a: add(1),
    writer: model(`${OVERWRITE}\n| gpu_array.synchronize()\n| return x`),
    reader: model('wait()\n| return x'),
    e: wide([step('a', 'X', 't'), step('writer', 't', 'Y'), step('reader', 't', 'Z')], {
      outputs: [...WIDE.outputs, tensor('Z', 'FP32', [4])],
    }),
  })
  const copied = await crossed(async () => {
    const answer = infer('e', { X: rows(0, 10) })
    await waits('reader')
    await until(() => Number(statistics('writer').execution_count) === 1)
    open('reader')
    t.same([values(await answer), values(await answer, 'Z')], [rows(11, 11).data, rows(1, 11).data])
  })
  t.same(copied, { up: TWO_ROWS, down: 2 * TWO_ROWS })
})

t.test('a view that is kept stays intact, and is released when an idle model drops it', needsGpus(), async (t) => {
  const { run, usedBytes, open, drained } = await serve(t, {
    a: add(1),
    keeper: model(`if not self.kept:
      |     self.kept.append(view(x, versioned=False))
      |     threading.Thread(target=lambda: (wait(), self.kept.clear())).start()
      | return self.kept[0]`),
    e: wide(pipe('a', 'keeper', 'a')),
  })
  for (let x = 0; x < 8; x++) t.same(await run('e', rows(x)), rows(2).data)
  t.ok(usedBytes() > 0)
  open('keeper')
  await drained()
})

t.test('an input is not released while a write to it is queued', needsGpus(), async (t) => {
  const { run, drained } = await serve(t, {
    a: add(1),
    m: model(`if case:
      |     with gpu_driver.on_gpu(0): gpu_driver.call("cuStreamQuery", gpu_array.stream_of(0))
      |     return x
      | ${OVERWRITE}
      | return np.ones((2, 4), np.float32)`),
    e: wide(pipe('a', 'm')),
  })
  await run('e', rows(0, 10))
  await drained()
  t.same(await run('m', rows(0), 'query'), rows(0).data, "the model's stream has no work left")
})

t.test('the requests of a batch each get their own rows', needsGpus(), async (t) => {
  const batching = `dynamic_batching { preferred_batch_size: 8 max_queue_delay_microseconds: 1000 }`
  const { run } = await serve(t, {
    a: add(1, `${onGpu()} ${batching}`),
    m: model(`${OVERWRITE}\n| return x`, { extra: `${TAKES_GPU} ${batching} instance_group { count: 2 }` }),
    e: wide(pipe('a', 'm', 'a', 'm')),
  })
  t.same(
    await Promise.all(times(200, (x) => run('e', rows(-x, x)))),
    times(200, (x) => rows(x + 2, x + 2).data),
  )
})

t.test('every numeric type, and a tensor larger than the staging buffer, cross both ways', needsGpus(), async (t) => {
  const types = ['BOOL', 'UINT8', 'INT16', 'UINT32', 'FP16', 'BF16', 'FP64']
  const named = (prefix) => types.map((type) => tensor(prefix + type, type, [3]))
  const typed = { inputs: named('X'), outputs: named('Y') }
  const renamed = (tensors) =>
    `pb.InferenceResponse([pb.Tensor.from_dlpack("Y" + x.name()[1:], x) for x in ${tensors}])`
  const models = {
    echo: model('return x', { extra: '', ...ANY }),
    large: model('y = y_of(ask("echo", x, GPU).exec())\n| assert not y.is_cpu()\n| return y', ANY),
    echo_typed: model(`return ${renamed('request.inputs()')}`, typed),
    typed: model(
      `options = {"model_name": "echo_typed", "preferred_memory": pb.PreferredMemory(GPU)}
      | moved = pb.InferenceRequest(inputs=request.inputs(), **options).exec().output_tensors()
      | assert {place(y) for y in moved} == {"gpu:0"}
      | return ${renamed('moved')}`,
      typed,
    ),
  }
  const { infer, crossed } = await serve(t, models, { gpuMemoryBudget: 32 * MIB })
  const dataOf = (type) => (/F.?16/.test(type) ? Uint16Array.of(0x3c00, 0, 0xc000) : [1, 0, 1])
  const inputs = Object.fromEntries(types.map((type) => [`X${type}`, { shape: [1, 3], data: dataOf(type) }]))
  t.strictSame((await infer('typed', inputs)).outputs, (await infer('echo_typed', inputs)).outputs)
  const X = floats(7 * MIB + 4)
  const copied = await crossed(async () => {
    const { Y } = (await infer('large', { X })).outputs
    t.ok(Y.data.length === X.data.length && Y.data.every((y, at) => y === X.data[at]))
  })
  t.same(copied, { up: X.data.byteLength, down: X.data.byteLength })
})

t.test('a stream sends GPU tensors to a later step, to a client and to a script', needsGpus(), async (t) => {
  const count = `a, sender = gpu_array.empty((1, 1)), request.get_response_sender()
    | for at in range(3):
    |     sender.send(give(gpu_array.to_dlpack(a.write(at))))
    | sender.send(flags=FINAL)`
  const relay = (loop) => `sender = request.get_response_sender()
    | ${loop}
    |     if response.output_tensors():
    |         note(place(y_of(response)))
    |         sender.send(response)
    | sender.send(flags=FINAL)`
  const narrow = { inputs: [tensor('X')], outputs: [tensor('Y')] }
  const decoupled = (body, extra = TAKES_GPU) => model(body, { ...narrow, extra: `${extra} ${DECOUPLED}` })
  const { runtime, notes, drained, statistics } = await serve(t, {
    a: add(10, onGpu(), narrow),
    count: decoupled(count, ''),
    e: ensemble(pipe('count', 'a')),
    relay: decoupled(relay('for response in ask("count", x).exec(decoupled=True):')),
    awaiting: decoupled(relay('async for response in await ask("count", x).async_exec(decoupled=True):')),
    discards: decoupled('next(ask("e", x).exec(decoupled=True))\n| request.get_response_sender().send(flags=FINAL)'),
  })
  const heard = async (name) => (await listen(runtime, name, 0).ended()).filter((each) => !/^final/.test(each))
  t.same(await heard('count'), [0, 1, 2])
  t.same(await heard('e'), [10, 11, 12])
  t.match(runtime.memoryStatus().gpus[0], { uploaded_bytes: 0, downloaded_bytes: 24 })
  for (const name of ['relay', 'awaiting'])
    t.same([await heard(name), notes(name)], [[0, 1, 2], times(3, () => 'gpu:0')])
  t.same(await heard('discards'), [])
  await until(() => Number(statistics('count').execution_count) === 5)
  await drained()
})

t.test('a script passes GPU tensors to models, and says where it wants their outputs', needsGpus(), async (t) => {
  const twice = (exec) => `y = y_of(${exec('ask("a", x, GPU)')})
    | ${OVERWRITE.replace('(x)', '(y)')}
    | return y_of(${exec('ask("a", y)')})`
  const places = `on_gpu = y_of(ask("a", x, GPU).exec())
    | calls = ask("a", x), ask("a", on_gpu), ask("a", on_gpu, CPU), ask("cpu", on_gpu), ask("cpu", x, GPU), ask("cpu", x, GPU, 7)
    | answers = [y_of(call.exec()) for call in calls]
    | note(" ".join(map(place, answers)))
    | return answers[4]`
  const { run, crossed, notes } = await serve(t, {
    a: add(1),
    cpu: add(1, ON_CPU),
    blocking: model(
      twice((call) => `${call}.exec()`),
      { extra: '' },
    ),
    awaiting: model(twice((call) => `await ${call}.async_exec()`)),
    plain: model(places, { extra: '' }),
    takes: model(places),
  })
  for (const name of ['blocking', 'awaiting']) {
    const copied = await crossed(async () => t.same(await run(name, rows(0, 10)), rows(12, 12).data))
    t.same(copied, { up: TWO_ROWS, down: TWO_ROWS })
  }
  for (const name of ['plain', 'takes']) await crossed(async () => t.same(await run(name, rows(0)), rows(1).data))
  t.same(notes('plain'), ['host gpu:0 host host gpu:0 host'])
  t.same(notes('takes'), ['gpu:0 gpu:0 host host gpu:0 host'])
})

t.test('a long script needs room only for the answers that it still holds', needsGpus(), async (t) => {
  const models = {
    a: add(1, onGpu(), ANY),
    m: model('for _ in range(40): x = y_of(ask("a", x).exec())\n| return x', ANY),
  }
  const { infer } = await serve(t, models, { gpuMemoryBudget: 8 * MIB })
  t.equal((await infer('m', { X: floats(MIB) })).outputs.Y.data[5], 45)
})

t.test("tensors cross between GPUs, and the thread's context is left as it was", needsGpus(2), async (t) => {
  const { run, notes } = await serve(
    t,
    {
      a0: add(1, onGpu(0)),
      a1: add(1, onGpu(1)),
      anywhere: model('note(place(x))\n| return x'),
      mover: model(`context = gpu_driver.primary_context(0)
        | gpu_driver.call("cuCtxSetCurrent", context)
        | y = y_of(ask("a0", x, GPU, 1).exec())
        | z = y_of(ask("a0", view(y) + 1).exec())
        | note(f"{place(y)} {place(z)} {gpu_driver.get('cuCtxGetCurrent') == context}")
        | return view(z).copy(gpu=1)`),
      e: wide(pipe('a0', 'anywhere', 'a1', 'anywhere', 'mover', 'a0')),
    },
    { count: 2 },
  )
  t.same(await run('e', rows(0)), rows(6).data)
  t.same([notes('anywhere'), notes('mover')], [['gpu:0', 'gpu:1'], ['gpu:1 gpu:0 True']])
})

t.test('with a budget of 0, every tensor crosses in host memory', needsGpus(), async (t) => {
  const body =
    'y = y_of(ask("a", gpu_array.from_numpy(x.as_numpy()), GPU).exec())\n| return gpu_array.from_numpy(y.as_numpy())'
  const { run } = await serve(t, { a: add(1), m: model(body), e: wide(pipe('a', 'm', 'a')) }, { gpuMemoryBudget: 0 })
  t.same(await run('e', rows(0)), rows(3).data)
})

t.test('no room on the GPU fails one request of a batch, and the next works', needsGpus(), async (t) => {
  const grow = 'return gpu_array.from_numpy(np.ones((1, int(x.as_numpy()[0, 0])), np.float32))'
  const { run, hostOf, drained } = await serve(
    t,
    {
      grow: model(grow, { ...ANY, maxBatchSize: 5, extra: WHEN_FULL }),
      first: model('return np.ones((1, 1), np.float32)', ANY),
      e: ensemble(pipe('grow', 'first'), ANY),
      // After large requests, `e` starts too few at once to fill a batch.
      next: ensemble(pipe('grow', 'first'), ANY),
      echo: model('return x', { ...ANY, extra: '' }),
      greedy: model('return [y_of(ask("echo", x, GPU).exec()) for _ in range(9)][0]', ANY),
    },
    { gpuMemoryBudget: 8 * MIB },
  )
  const sizes = [1, ...times(4, () => MIB / 2)]
  t.match(await Promise.all(sizes.map((size) => run('e', row(size)))), [
    ...times(4, () => [1]),
    /^UNAVAILABLE: .*--gpu-memory-budget/,
  ])
  await drained()
  t.match(await run('greedy', floats(MIB)), /UNAVAILABLE: .*--gpu-memory-budget/)
  await drained()
  t.same(
    await Promise.all(times(5, () => run('next', row(1)))),
    times(5, () => [1]),
  )
  t.match(hostOf('grow'), { restarts: 0 })
})

t.test('a spoiled context replaces the process, once its request has been answered', NEEDS_STAND_IN, async (t) => {
  const body = `a = gpu_array.from_numpy(np.ones((1, 4), np.float32))
    | if case == "full":
    |     gpu_array.empty((2 ** 40,))
    | if case:
    |     gpu_array.spoil_context()
    | if case == "raised":
    |     a.numpy()
    | if case == "caught":
    |     return pb.InferenceResponse(error=pb.TritonError("caught"))
    | return gpu_array.to_dlpack(a)`
  const models = { blocking: model(body, { extra: '' }), awaiting: model(`await asyncio.sleep(0)\n| ${body}`) }
  const { run, hostOf, log } = await serve(t, models)
  const failures = {
    raised: /gpu_driver.CudaError/,
    caught: /caught$/,
    sent: /cannot copy a GPU tensor: .*ILLEGAL_ADDRESS/,
  }
  for (const name of Object.keys(models)) {
    t.match(await run(name, rows(0), 'full'), /OUT_OF_MEMORY/)
    t.same(await run(name, rows(0)), [1, 1, 1, 1])
    t.match(hostOf(name), { restarts: 0 })
    for (const [id, failure] of Object.entries(failures)) {
      const { restarts } = hostOf(name)
      const [spoiled, next] = await Promise.all([run(name, rows(0), id), run(name, rows(0))])
      t.match(spoiled, failure)
      t.same([next, hostOf(name).restarts], [[1, 1, 1, 1], restarts + 1], 'the next request waits for the new process')
    }
  }
  t.ok(log.some(({ message }) => /its CUDA context on GPU 0 is spoiled: .*ILLEGAL_ADDRESS/.test(message)))
})

t.test("a model outlives the GPU's host, and only the request that it held fails", needsGpus(), async (t) => {
  const { run, hostOf, waits, open } = await serve(t, {
    a: add(1),
    m: model('wait()\n| return np.ones((1, 4), np.float32) if case else x'),
    e: wide(pipe('a', 'm', 'a')),
  })
  const lost = run('e', rows(0), 'untouched')
  await waits('m')
  process.kill(hostOf('a').id, 'SIGKILL')
  await until(() => hostOf('a')?.restarts === 1)
  open('m')
  t.match(await lost, /^UNAVAILABLE: .*lost when the host of GPU 0 died/)
  t.same(await run('e', rows(0)), rows(2).data)
  t.match(hostOf('m'), { restarts: 0 })
})

t.test('a request fails if a tensor that its script was answered with is lost', needsGpus(), async (t) => {
  const body = 'y = y_of(ask("a", x).exec())\n| wait()\n| return np.ones((1, 4), np.float32) if case else y'
  const { run, hostOf, waits, open } = await serve(t, { a: add(1), m: model(body) })
  const lost = run('m', rows(0), 'untouched')
  await waits('m')
  process.kill(hostOf('a').id, 'SIGKILL')
  await until(() => hostOf('a')?.restarts === 1)
  open('m')
  t.match(await lost, /^UNAVAILABLE: .*lost when the host of GPU 0 died/)
  t.same(await run('m', rows(0)), rows(1).data)
})

t.test("a model that has kept a tensor is replaced when the GPU's host dies", needsGpus(), async (t) => {
  const body = 'if not self.kept: self.kept.append(view(x))\n| return self.kept[0]'
  const forgets = 'cycle = [view(x)]\n| cycle.append(cycle)\n| return x'
  const bodies = { keeps: body, awaiting: `await asyncio.sleep(0)\n| ${body}`, forgets }
  const models = Object.entries(bodies).flatMap(([name, body]) => [
    [name, model(body)],
    [`${name}_e`, wide(pipe('a', name))],
  ])
  const { run, hostOf, runtime } = await serve(t, { a: add(1), ...Object.fromEntries(models) })
  const names = Object.keys(bodies)
  for (const name of names) t.same(await run(`${name}_e`, rows(0)), rows(1).data)
  process.kill(hostOf('a').id, 'SIGKILL')
  await until(() => hostOf('a')?.restarts === 1)
  for (const name of names) t.same(await run(`${name}_e`, rows(10)), rows(11).data, name)
  t.same(
    names.map((name) => hostOf(name).restarts),
    [1, 1, 0],
  )
  await runtime.close()
})

t.test('without CUDA IPC, a model that asks for GPU tensors is told what to do', NEEDS_STAND_IN, async (t) => {
  const { run, standIn } = await serve(t, { a: add(1), m: model('return x'), e: wide(pipe('a', 'm')) })
  standIn.failExports()
  t.match(await run('e', rows(0)), /GPU 0 has no CUDA IPC.*--gpu-memory-budget 0/)
})

t.test('the death of a Python process frees what it held', needsGpus(), async (t) => {
  const { run, hostOf, waits, open, drained, usedBytes } = await serve(t, {
    a: add(1),
    m: model('y = y_of(ask("a", x).exec())\n| wait()\n| return y'),
    e: wide(pipe('a', 'm', 'a')),
  })
  const killed = run('e', rows(0))
  await waits('m')
  t.ok(usedBytes() > 0)
  process.kill(hostOf('m').id, 'SIGKILL')
  t.match(await killed, /SIGKILL/)
  await drained()
  open('m')
  t.same(await run('e', rows(0)), rows(3).data)
  t.match(hostOf('a'), { restarts: 0 })
})
