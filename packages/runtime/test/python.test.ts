// Python processes as the server runs them: memory, devices and deaths. The API has tests of its own.
import { rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { parameters, script } from './python-support.ts'
import { addGraph, ensemble, javascript, onnx, pipe, row, serve, step, tensor, until, values } from './support.ts'

const WIDE = { inputs: [tensor('X', 'FP32', [-1])], outputs: [tensor('Y', 'FP32', [-1])] }
const floats = (length) => ({ shape: [1, length], data: Float32Array.from({ length }, (_, at) => at % 1000) })
const outcome = (answer) => answer.then(values, ({ code, message }) => `${code} ${message}`)

t.test('tensors of any size cross between Python, ONNX and JavaScript steps', async (t) => {
  const { infer } = await serve(t, {
    py: script('x += 1\n| return x', WIDE),
    add: onnx(addGraph(1, [-1, -1]), WIDE),
    js: javascript(
      'export const execute = ({ inputs: { X } }) => ({ Y: { shape: X.shape, data: X.data.map((x) => x + 1) } })',
      WIDE,
    ),
    e: ensemble(pipe('py', 'py', 'add', 'py', 'js', 'py'), WIDE),
    fork: ensemble([step('py', 'X', 't'), step('py', 't', 'A'), step('py', 't', 'Y')], {
      ...WIDE,
      outputs: [...WIDE.outputs, tensor('A', 'FP32', [-1])],
    }),
  })
  for (const length of [1, 0, 3_000_000, 17]) {
    const X = floats(length)
    const results = await Promise.all([1, 2, 3].map(() => infer('e', { X })))
    t.ok(
      results.every(
        ({ outputs }) => outputs.Y.data.length === length && outputs.Y.data.every((y, at) => y === X.data[at] + 6),
      ),
    )
  }
  const forked = await infer('fork', { X: row(1) })
  t.same([values(forked, 'A'), values(forked)], [[3], [3]], 'a step that changes its input affects no other reader')
  const many = await Promise.all(Array.from({ length: 2000 }, (_, x) => infer('e', { X: row(x) })))
  t.ok(many.every((result, x) => values(result)[0] === x + 6))
})

t.test('a tensor between two Python steps stays where it was written', async (t) => {
  const { runtime, infer, log, modelRepository } = await serve(t, {
    grow: script('return np.zeros((1, 2 ** 22), np.float32)', WIDE),
    hold: script('print("holding")\n| while not os.path.exists(self.go): time.sleep(0.005)\n| return x[:, :1]', {
      ...WIDE,
      setup: 'self.go = args["model_repository"] + "/go"',
    }),
    e: ensemble(pipe('grow', 'hold'), WIDE),
  })
  const answer = infer('e', { X: row(1) })
  await until(() => log.some(({ message }) => message === 'holding'))
  t.equal(Math.round(runtime.memoryStatus().arena_bytes / 2 ** 24), 1, 'there is one copy of its 16 MiB')
  writeFileSync(join(modelRepository, 'hold/go'), '')
  t.same(values(await answer), [0])
})

t.test('the outputs of Python models are within the budget', async (t) => {
  const models = {
    grow: script('return np.ones((1, int(x[0, 0])), np.float32)', WIDE),
    count: script('time.sleep(0.002)\n| return x.sum(axis=1, keepdims=True)', WIDE),
    e: ensemble(pipe('grow', 'count'), WIDE),
  }
  const { infer } = await serve(t, models, { memoryBudget: 16 * 2 ** 20 })
  t.match(await outcome(infer('e', { X: row(2 ** 23) })), /^UNAVAILABLE .*step 1 .*--memory-budget/)
  const many = await Promise.all(Array.from({ length: 100 }, () => infer('e', { X: row(2 ** 18) })))
  t.ok(many.every((result) => values(result)[0] === 2 ** 18))
})

t.test(
  'an output that breaks its config passes with one warning, and fails only a step that cannot take it',
  async (t) => {
    const { infer, log } = await serve(t, {
      loose: script('return np.array([[1, 2]], np.int64)', {
        extra: `instance_group { count: 2 } ${parameters({ FORCE_CPU_ONLY_INPUT_TENSORS: 'no' })}`,
      }),
      text: script('return np.array([["a"]], object)'),
      add: onnx(addGraph()),
      last: ensemble(pipe('add', 'loose')),
      first: ensemble(pipe('loose', 'add')),
    })
    for (const { outputs } of await Promise.all([infer('loose', { X: row(1) }), infer('last', { X: row(1) })])) {
      t.strictSame(outputs.Y, { datatype: 'INT64', shape: [1, 2], data: BigInt64Array.of(1n, 2n) })
    }
    t.match(
      await outcome(infer('first', { X: row(1) })),
      /step 2 \('add'\), reading tensor 't1': .*data-type is 'INT64'/,
    )
    t.same(
      log.filter(({ level }) => level === 'warn').map(({ message }) => message),
      ["model 'loose' gave output 'Y' as INT64 [1,2], but its config says FP32 [-1,1]; it is passed on as it is"],
    )
    t.match(
      await outcome(infer('text', { X: row(1) }, { classification: { Y: 1 } })),
      /^INVALID_ARG there is no classification/,
    )
  },
)

t.test('reshape, warm-up and devices', async (t) => {
  const extra = `instance_group { kind: KIND_GPU gpus: [0, 2] }
    model_warmup { name: "w" batch_size: 2 inputs { key: "X" value { data_type: TYPE_FP32 dims: 4 zero_data: true } } }`
  const model = script('print(self.place, x.shape)\n| return x', {
    setup: 'self.place = args["model_instance_kind"] + args["model_instance_device_id"]',
    inputs: [tensor('X', 'FP32', [4], { reshape: [2, 2] })],
    outputs: [tensor('Y', 'FP32', [4, 1], { reshape: [2, 2] })],
    extra,
  })
  const { runtime, infer, log } = await serve(t, { m: model }, { machine: { gpus: [0, 1, 2] } })
  const printed = () => log.map(({ message }) => message).filter((message) => message.startsWith('GPU'))
  await until(() => printed().length === 4)
  t.same(printed().sort(), ['GPU0 (1, 2, 2)', 'GPU0 (1, 2, 2)', 'GPU2 (1, 2, 2)', 'GPU2 (1, 2, 2)'])
  t.match(runtime.workers(), [{ backend: 'python', device: 'gpu:0' }, { device: 'gpu:2' }])
  t.same((await infer('m', { X: row(1, 2, 3, 4) })).outputs.Y.shape, [1, 4, 1])
})

const MORTAL = [
  `if x[0, 0] < 0: print("last words")
   | if x[0, 0] == -1: os._exit(7)
   | if x[0, 0] == -2: ctypes.string_at(0)
   | if x[0, 0] == -3: os.kill(os.getpid(), signal.SIGKILL)
   | if x[0, 0] == -4: os.write(3, b"nonsense\\n"); time.sleep(600)
   | if x[0, 0] == -5: time.sleep(600)
   | return x`,
  { setup: 'assert not os.path.exists(args["model_repository"] + "/broken"), "it is broken"' },
]

t.test("the reason for a crash is not pushed out by Python's list of extension modules", async (t) => {
  const m = script(`import os, sys
    | sys.modules.update({f"large.framework.part{at}": np.linalg._umath_linalg for at in range(120)})
    | os.write(2, b"the library gave up\\n")
    | os.abort()`)
  const { infer } = await serve(t, { m }, { debugErrors: true })
  await t.rejects(infer('m', { X: row(1) }), { message: /SIGABRT.*the library gave up.*model\.py/s })
})

t.test('a dead process fails only what it was running, says why, and is replaced', async (t) => {
  const { runtime, infer } = await serve(t, { m: script(...MORTAL) })
  const causes = [
    /exited with code 7.*last words/s,
    /killed by SIGSEGV.*model\.py/s,
    /killed by SIGKILL.*last words/s,
    /sent a bad message/,
  ]
  for (const [at, cause] of causes.entries()) {
    // Once it has proved cheap, the requests behind the fatal one are already in its channel.
    for (let round = 0; round < 100; round++) await infer('m', { X: row(0) })
    const answers = await Promise.all([1, -1 - at, 2, 3].map((x) => outcome(infer('m', { X: row(x) }))))
    t.same(answers.toSpliced(1, 1), [[1], [2], [3]])
    t.match(answers[1], /^INTERNAL the worker that ran model 'm' died/)
    t.match(answers[1], cause)
  }
  t.match(runtime.workers(), [{ state: 'idle', restarts: 4 }])
})

t.test('readiness is false while no instance is alive, and queued requests wait for the replacement', async (t) => {
  const { runtime, infer, modelRepository } = await serve(t, { m: script(...MORTAL), e: ensemble(pipe('m')) })
  const readiness = () => Promise.all(['m', 'e'].map((name) => runtime.model(name).isReady()))
  process.kill(runtime.workers()[0].id, 'SIGKILL')
  await until(() => runtime.workers()[0].state !== 'idle' || runtime.workers()[0].restarts > 0)
  t.same(await outcome(infer('e', { X: row(1) })), [1])

  writeFileSync(join(modelRepository, 'm/broken'), '')
  await outcome(infer('m', { X: row(-1) }))
  t.same(await readiness(), [false, false])
  t.match(await outcome(infer('e', { X: row(1) })), /^UNAVAILABLE .*no live instance: .*it is broken/)
  rmSync(join(modelRepository, 'm/broken'))
  await until(() => runtime.allModelsReady())
  t.same(await readiness(), [true, true])
})

t.test('execution_timeout_ms ends a stuck instance, in Python and in JavaScript', async (t) => {
  const extra = parameters({ execution_timeout_ms: 1500 })
  const { infer } = await serve(t, {
    py: script(MORTAL[0], { extra }),
    js: javascript('export function execute({ inputs: { X } }) { while (X.data[0] < 0); return { Y: X } }', { extra }),
  })
  const both = ['py', 'js'].map((name) => Promise.all([-5, 1].map((x) => outcome(infer(name, { X: row(x) })))))
  for (const answers of await Promise.all(both)) t.match(answers, [/took over 1500 ms \(execution_timeout_ms\)/, [1]])
})

t.test('a cancelled request that is already in the channel does not run', async (t) => {
  const body =
    'while x[0, 0] < 0 and not request.is_cancelled(): time.sleep(0.002)\n| self.seen += float(x[0, 0])\n| return np.float32([[self.seen]])'
  const { runtime, infer, log } = await serve(t, {
    m: script(`if x[0, 0] < 0: print("waiting")\n| ${body}`, { setup: 'self.seen = 0' }),
  })
  for (let round = 0; round < 100; round++) await infer('m', { X: row(0) })
  const [running, dropped, last] = [-1, 100, 10].map((x) => infer('m', { X: row(x) }))
  await until(() => log.some(({ message }) => message === 'waiting'))
  dropped.cancel()
  running.cancel()
  t.same(values(await last), [9])
  t.equal(runtime.workers()[0].restarts, 0)
})

t.test('what cannot start says what to do', async (t) => {
  const fails = (models, options) =>
    serve(t, models, options).then(
      () => 'loaded',
      ({ message }) => message,
    )
  const plain = (values) => ({ m: script('return x', { extra: parameters(values) }) })
  t.match(await fails(plain({}), { python: '/no/such/python' }), /--python/)
  t.match(await fails(plain({ EXECUTION_ENV_PATH: 'none.tar.gz' })), /config\.pbtxt:5:.*EXECUTION_ENV_PATH/)
  t.match(await fails(plain({ max_concurrent_executions: 2 })), /config\.pbtxt:5:.*async def execute/)
  t.match(await fails(plain({ execution_timeout_ms: 'soon' })), /'execution_timeout_ms' must be a whole number.*'soon'/)
  t.match(await fails({ m: script('return x', { setup: 'print("bye"); os._exit(3)' }) }), /exited with code 3.*bye/s)
})

t.test('room that is set aside for outputs is never why a request is refused', async (t) => {
  const body = 'await asyncio.sleep(0)\n| return np.zeros((1, int(x[0, 0])), np.float32)'
  const m = script(body, { ...WIDE, extra: parameters({ max_concurrent_executions: 64 }) })
  const { infer } = await serve(t, { m }, { memoryBudget: 2 ** 26 })
  await infer('m', { X: row(2 ** 19) })
  t.same(
    await Promise.all(new Array(40).fill(1).map((x) => outcome(infer('m', { X: row(x) })))),
    new Array(40).fill([0]),
  )
})

t.test('odd but legal models keep their process', async (t) => {
  const { runtime, infer } = await serve(t, {
    wordy: script('import c_python_backend_utils as c\n| c.Logger.log_info("é" * 3_000_000)\n| float("x" * 9_000_000)'),
    looping: script('await asyncio.sleep(0)\n| return x', {
      setup: 'import threading\n| threading.Thread(target=asyncio.get_event_loop().run_forever, daemon=True).start()',
    }),
  })
  t.match(await outcome(infer('wordy', { X: row(1) })), /ValueError: could not convert.*characters left out/)
  t.same(await outcome(infer('looping', { X: row(1) })), [1])
  t.same(
    runtime.workers().map(({ restarts }) => restarts),
    [0, 0],
  )
})
