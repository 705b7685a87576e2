// Models that call models. Each case runs in both languages.
import t from 'tap'
import { parameters, script } from './python-support.ts'
import { addGraph, ensemble, gate, javascript, onnx, pipe, row, serve, tensor, until, values } from './support.ts'

const outcome = (answer) => answer.then(values, ({ code, message }) => `${code} ${message}`)

/** Each makes a model that passes X through `models` in turn, and fails with the code and message of any that fails. */
const CALLERS = {
  Python: (models, spec) =>
    script(`for model in ${JSON.stringify(models)}: x = await later(model, x)\n| return x`, spec),
  JavaScript: (models, spec) =>
    javascript(
      `export async function execute({ inputs: { X } }, { infer }) {
        for (const model of ${JSON.stringify(models)}) X = (await infer(model, { X })).outputs.Y
        return { Y: X }
      }`,
      spec,
    ),
}

for (const [language, caller] of Object.entries(CALLERS)) {
  t.test(`${language} calls any kind of model, through its queue`, async (t) => {
    const wide = { inputs: [tensor('X', 'FP32', [-1])], outputs: [tensor('Y', 'FP32', [-1])] }
    const { infer, statistics } = await serve(t, {
      add: onnx(addGraph(1, [-1, -1]), wide),
      py: script('return x + 10', wide),
      e: ensemble(pipe('add', 'py'), wide),
      inner: CALLERS.JavaScript(['py'], wide),
      m: caller(['add', 'py', 'e', 'inner'], wide),
      lost: caller(['nobody']),
      wrong: caller(['lost'], wide),
    })
    t.same(await outcome(infer('m', { X: row(0, 1) })), [32, 33])
    const large = await infer('m', { X: { shape: [1, 500_000], data: new Float32Array(500_000) } })
    t.ok(large.outputs.Y.data.every((y) => y === 32))
    t.equal(statistics('py').inference_count, 6)
    t.match(await outcome(infer('lost', { X: row(0) })), /Request for unknown model: 'nobody'/)
    t.match(await outcome(infer('wrong', { X: row(0, 1) })), /unexpected shape for input 'X' of model 'lost'/)
  })

  t.test(`${language} overlaps executions up to max_concurrent_executions, and by default not at all`, async (t) => {
    const held = gate(t)
    const { infer } = await serve(t, {
      slow: javascript(held.source, { extra: 'instance_group { count: 5 }' }),
      single: caller(['slow']),
      overlapping: caller(['slow'], { extra: parameters({ max_concurrent_executions: 4 }) }),
    })
    const numbers = [1, 2, 3, 4, 5, 6]
    const singly = numbers.map((x) => infer('single', { X: row(x) }))
    for (const answer of singly) {
      await held.holds(1)
      held.release()
      await answer
    }
    t.equal(held.mostAtOnce, 1)

    const answers = numbers.map((x) => infer('overlapping', { X: row(x) }))
    await held.holds(4)
    held.release(3)
    t.same(values(await answers[2]), [3], 'one that ends early is answered at once')
    held.open()
    t.same(
      (await Promise.all(answers)).flatMap((result) => values(result)),
      numbers,
    )
    t.equal(held.mostAtOnce, 4)
  })

  t.test(`${language} gets an error for a call that can never be served`, async (t) => {
    const { infer } = await serve(t, {
      self: caller(['self'], { extra: 'instance_group { count: 2 }' }),
      a: caller(['b']),
      b: caller(['a']),
      step: caller(['e'], { extra: parameters({ max_concurrent_executions: 9 }) }),
      e: ensemble(pipe('step'), { maxInflightRequests: 2 }),
    })
    const answers = await Promise.all(
      ['self', 'self', 'a', 'b', 'e'].map((name) => outcome(infer(name, { X: row(1) }))),
    )
    t.match(answers, [
      /deadlock.*model 'self'/,
      /deadlock/,
      /deadlock.*model 'a'/,
      /deadlock.*model 'b'/,
      /deadlock.*permit of ensemble 'e'/,
    ])
  })

  t.test(`${language}'s calls are dropped when its request is cancelled, or it dies`, async (t) => {
    const held = gate(t)
    const { runtime, infer, statistics } = await serve(t, {
      slow: javascript(held.source),
      m: caller(['slow']),
      timed: caller(['slow'], { extra: parameters({ execution_timeout_ms: 300 }) }),
    })
    const running = infer('slow', { X: row(1) })
    const answer = infer('m', { X: row(2) })
    // Two requests and one call.
    await until(() => runtime.memoryStatus().used_bytes - runtime.memoryStatus().arena_bytes === 3 * 4096)
    answer.cancel()
    t.equal(statistics('slow').inference_stats.fail.count, 1)
    t.match(await outcome(infer('timed', { X: row(3) })), /execution_timeout_ms/)
    held.open()
    await running
    await until(() => runtime.memoryStatus().requests === 0)
    t.same(held.batches, [[1]])
  })
}

t.test('a cheap script that starts calling itself is not stuck behind the jobs that were sent ahead', async (t) => {
  const { infer } = await serve(t, { m: script('return call("m", x + 1) if x[0, 0] < 0 else x') })
  for (let round = 0; round < 100; round++) await infer('m', { X: row(0) })
  t.match(await Promise.all([-1, 5, 6].map((x) => outcome(infer('m', { X: row(x) })))), [/deadlock/, [5], [6]])
})

t.test("a call gets its target's own error code, and what is left of its parent's timeout", async (t) => {
  const held = gate(t)
  const extra = 'dynamic_batching { default_queue_policy { allow_timeout_override: true } }'
  const { infer } = await serve(t, { slow: javascript(held.source, { extra }), m: CALLERS.JavaScript(['slow']) })
  const running = infer('slow', { X: row(1) })
  t.match(await outcome(infer('m', { X: row(2) }, { timeoutUs: 50_000 })), /^UNAVAILABLE .*Request timeout expired/)
  held.open()
  await running
})

t.test('JavaScript cannot call a model in initialize', async (t) => {
  const source = `export const initialize = ({ infer }) => infer('m', {})\nexport function execute() {}`
  await t.rejects(serve(t, { m: javascript(source) }), /infer works only after initialize/)
})

t.test("a call from one of Python's threads is not cancelled with somebody else's request", async (t) => {
  for (const executor of ['None', 'self.pool']) {
    const [first, second] = [gate(t), gate(t)]
    const body = `x = await later("first", x)\n| return await asyncio.get_running_loop().run_in_executor(${executor}, call, "second", x)`
    const setup = 'import concurrent.futures\n| self.pool = concurrent.futures.ThreadPoolExecutor()'
    const { infer } = await serve(t, {
      first: javascript(first.source, { extra: 'instance_group { count: 2 }' }),
      second: javascript(second.source),
      m: script(body, { setup, extra: parameters({ max_concurrent_executions: 2 }) }),
    })
    const [kept, dropped] = [1, 2].map((x) => infer('m', { X: row(x) }))
    await first.holds(2)
    first.release(1)
    await second.holds(1)
    dropped.cancel()
    for (const model of [first, second]) model.open()
    t.same(await outcome(kept), [1], executor)
  }
})

t.test('a blocking call that would stall overlapping executions is refused', async (t) => {
  const m = script('await asyncio.sleep(0)\n| return call("m", x)', {
    extra: parameters({ max_concurrent_executions: 2 }),
  })
  const { infer } = await serve(t, { m })
  t.match(await outcome(infer('m', { X: row(1) })), /use `await async_exec\(\)`/)
})

t.test('a call that is not awaited runs, even if its model must first be asked whether it is ready', async (t) => {
  const target = script('return x')
  target.files['1/model.py'] += '\n    def is_ready(self):\n        time.sleep(0.05)\n        return True\n'
  const source = 'export const execute = ({ inputs }, { infer }) => (infer("target", inputs), { Y: inputs.X })'
  const { runtime, infer, statistics } = await serve(t, { target, m: javascript(source) })
  await infer('m', { X: row(1) })
  await until(() => runtime.memoryStatus().requests === 0)
  t.equal(statistics('target').inference_count, 1)
})
