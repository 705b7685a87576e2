import t from 'tap'
import { listen, sending } from './python-stream-support.ts'
import { parameters } from './python-support.ts'
import { ensemble, gate, javascript, pipe, serve, until } from './support.ts'

const upTo = (count) => Array.from({ length: count }, (_, at) => at)
const WINDOW = 64

/** Counts to X, or for ever if X is 0, in the way that the request's id names. */
const PRODUCE = `def produce():
  |     for at in range(x) if x else itertools.count():
  |         if sender.is_cancelled() and request.is_cancelled():
  |             sender.send(item(-1))
  |             note(f"{case} stopped at {at}")
  |             break
  |         sender.send(item(at))
  |     sender.send(flags=FINAL)
  | thread(produce) if case.startswith("thread") else produce()`

const ASYNC_PRODUCE = `for at in range(x) if x else itertools.count():
  |     if sender.is_cancelled():
  |         note(f"{case} stopped at {at}")
  |         return
  |     if case == "raise" and at == 2:
  |         raise KeyError("a bug")
  |     sender.send(item(at)) if case.startswith("blocking") else await sender.async_send(item(at))
  | await sender.async_send(flags=FINAL)`

const ENDINGS = `sender.send(item(1))
  | if case == "last": sender.send(item(2), FINAL)
  | if case == "errors":
  |     sender.send(pb.InferenceResponse(error=pb.TritonError("no", pb.TritonError.NOT_FOUND)))
  |     sender.send(item(2))
  |     sender.send(pb.InferenceResponse(error=pb.TritonError("no", pb.TritonError.INVALID_ARG)), FINAL)
  | if case == "list": return []
  | if case == "raise":
  |     self.kept.append(sender)
  |     raise KeyError("a bug")
  | if case == "thread": thread(lambda: sender.send(item(2)))
  | if case == "large":
  |     sender.send(pb.InferenceResponse([pb.Tensor("Y", np.zeros((1, 2**25), np.float32))]))
  |     sender.send(item(2), FINAL)
  | if case == "misuse":
  |     for attempt in (sender.send, lambda: sender.send(item(2), 2), lambda: sender.send(flags=FINAL), sender.send):
  |         try: attempt()
  |         except pb.TritonModelException as error: note(f"refused: {error}")`

const ONE_ANSWER = `if case == "later": return thread(lambda: request.get_response_sender().send(item(x), FINAL))
  | sender.send(item(x))
  | try: sender.send(item(0))
  | except pb.TritonModelException as error: note(f"refused: {error}")
  | sender.send(flags=FINAL)
  | return [None]`

const WARMUP = `model_warmup { name: "w" batch_size: 2
  inputs { key: "X" value { data_type: TYPE_FP32 dims: [1] zero_data: true } } }`

const noted = (log, pattern) => until(() => log.some(({ message }) => pattern.test(message)), String(pattern))

t.test('response senders', async (t) => {
  const models = {
    count: sending(PRODUCE),
    loop: sending(ASYNC_PRODUCE),
    endings: sending(ENDINGS),
    single: sending(ONE_ANSWER, { decoupled: false }),
  }
  const { runtime, log } = await serve(t, models, { memoryBudget: 2 ** 26 })
  const start = (name, x, id, options?) => listen(runtime, name, x, { id, ...options })
  const ways = [
    ['count', 'execute'],
    ['count', 'thread'],
    ['loop', 'awaited'],
    ['loop', 'blocking'],
  ]

  for (const [name, way] of ways) {
    await t.test(`${way}: items keep their order, through many leases`, async (t) => {
      t.same(await start(name, 3000, way).ended(), [...upTo(3000), 'final alone'])
    })

    await t.test(`${way}: a reader that stops pauses the producer, and a cancellation wakes it`, async (t) => {
      const stream = start(name, 0, way, { paused: true })
      await stream.hears(WINDOW)
      stream.cancel()
      await noted(log, new RegExp(`^${way} stopped at ${WINDOW}$`))
      t.same(stream.heard, [...upTo(WINDOW), 'CANCELLED'])
      stream.resume()
    })
  }

  for (const [name, way] of ways.slice(1, 3)) {
    await t.test(`${way}: paused streams hold up no other`, async (t) => {
      const paused = upTo(20).map(() => start(name, 100, way, { paused: true }))
      for (const stream of paused) await stream.hears(WINDOW)
      t.same(await start(name, 200, way).ended(), [...upTo(200), 'final alone'])
      t.same(new Set(paused.map(({ heard }) => heard.length)), new Set([WINDOW]))
      for (const stream of paused) stream.resume()
      for (const stream of paused) t.same(await stream.ended(), [...upTo(100), 'final alone'])
    })
  }

  await t.test('every stream ends', async (t) => {
    const cases = {
      last: [[1, 2, 'final']],
      errors: [[1, 'NOT_FOUND', 2, 'INVALID_ARG']],
      list: [[1, 'INTERNAL'], /must return None, not list/],
      raise: [[1, 'INTERNAL'], /KeyError: 'a bug'/],
      forgotten: [[1, 'INTERNAL'], /without sending the final flag/],
      thread: [[1, 2, 'INTERNAL'], /without sending the final flag/],
      large: [[1, 'UNAVAILABLE'], /--memory-budget/],
    }
    for (const [id, [heard, message]] of Object.entries(cases)) {
      const stream = start('endings', 0, id)
      t.same(await stream.ended(), heard, id)
      if (message) t.match(stream.failure.message, message, id)
    }
    t.same(await start('loop', 5, 'raise').ended(), [0, 1, 'INTERNAL'])
  })

  await t.test('misuse raises in the model', async (t) => {
    t.same(await start('endings', 0, 'misuse').ended(), [1, 'final alone'])
    await noted(log, /Response sender has been closed/)
    await noted(log, /response must be provided when the response flags are zero/)
    await noted(log, /Unsupported flag provided: 2/)
  })

  await t.test('a model that is not decoupled may send its one response', async (t) => {
    t.same(await start('single', 5, 'now').ended(), [5, 'final'])
    await noted(log, /cannot send more than one response/)
    t.same(await start('single', 6, 'later').ended(), [6, 'final'])
  })
})

t.test('in an ensemble with a limit, a producer waits in send until it is cancelled', async (t) => {
  const consumer = gate(t)
  const { runtime, log } = await serve(t, {
    count: sending(PRODUCE.replace('sender.send(item(at))', 'note(f"sending {at}"); sender.send(item(at))')),
    consumer: javascript(consumer.source),
    paced: ensemble(pipe('count', 'consumer'), { maxInflightRequests: 2 }),
  })
  const stream = listen(runtime, 'paced', 0, { id: 'thread' })
  await consumer.holds(1)
  // Two are outstanding at the consumer, and the third waits for a permit.
  await noted(log, /^sending 2$/)
  stream.cancel()
  await noted(log, /^thread stopped at 3$/)
  consumer.open()
  t.same(await stream.ended(), ['CANCELLED'])
})

t.test('a process that ends fails its open streams', async (t) => {
  const body = `if case == "die":
    |     print("last words", flush=True)
    |     os.kill(os.getpid(), signal.SIGKILL)
    | sender.send(item(x))
    | self.kept.append(sender)
    | if case == "hang": await asyncio.Event().wait()`
  const { runtime } = await serve(t, {
    mortal: sending(body.replace(/\n.*$/, '')),
    timed: sending(body, { extra: parameters({ execution_timeout_ms: 200 }) }),
  })
  const open = [1, 2].map((x) => listen(runtime, 'mortal', x))
  await open[1].hears(1)
  for (const stream of [...open, listen(runtime, 'mortal', 0, { id: 'die' })]) {
    await stream.ended()
    t.match(stream.failure, { code: 'INTERNAL', message: /killed by SIGKILL.*last words/s })
  }
  t.same(open[1].heard, [2, 'INTERNAL'])

  const hung = listen(runtime, 'timed', 1, { id: 'hang' })
  await hung.ended()
  t.match(hung.failure.message, /execution_timeout_ms/)
})

t.test('warm-up reads its streams to the end', async (t) => {
  const body = (last) => `def produce(sender):
    |     for at in range(100): sender.send(item(at))
    |     note("warm")
    |     sender.send(${last}, FINAL)
    | for each in requests: thread(produce, each.get_response_sender())`
  const { log } = await serve(t, { warm: sending(body('None'), { extra: WARMUP }) })
  t.equal(log.filter(({ message }) => message === 'warm').length, 2)
  const cold = sending(body('pb.InferenceResponse(error=pb.TritonError("cold"))'), { extra: WARMUP })
  await t.rejects(serve(t, { cold }), /failed to run warmup sample 'w': cold/)
})

t.test('streamed calls from a script', async (t) => {
  const script = `def report(responses): note(f"{case} got {list(map(y_of, responses))}")
    | if case == "all": report(ask("count", 3).exec(decoupled=True))
    | if case == "ordinary": report(ask("single", 3).exec(decoupled=True))
    | if case == "unknown": report(ask("nobody", 3).exec(decoupled=True))
    | if case == "refused": report([ask("count", 3).exec()])
    | if case == "errors":
    |     call = pb.InferenceRequest("errors", inputs=request.inputs(), model_name="endings")
    |     report(call.exec(decoupled=True))
    | if case == "cancel":
    |     responses = pb.InferenceRequest("called", inputs=request.inputs(), model_name="count").exec(decoupled=True)
    |     next(responses)
    |     ask("single", 0).exec()
    |     responses.cancel()
    |     report(list(responses)[-1:])
    | if case == "discard":
    |     next(ask("count", 500).exec(decoupled=True))
    |     report(ask("count", 1).exec(decoupled=True))
    | def relay():
    |     call = pb.InferenceRequest(case, inputs=request.inputs(), model_name="count")
    |     for response in call.exec(decoupled=True):
    |         if response.output_tensors(): sender.send(response)
    |     sender.send(flags=FINAL)
    | if case == "relay": return thread(relay)
    | if case == "thread in context": return thread(contextvars.copy_context().run, relay)
    | sender.send(flags=FINAL)`
  const asyncScript = `responses = await ask("count", x).async_exec(decoupled=True)
    | sender.send(next(responses))
    | async for response in responses:
    |     if response.output_tensors(): await sender.async_send(response)
    | sender.send(ask("single", 7).exec(), FINAL)`
  const { runtime, log } = await serve(t, {
    count: sending(PRODUCE),
    endings: sending(ENDINGS),
    single: sending('return [item(x)]', { decoupled: false }),
    script: sending(script),
    loop: sending(asyncScript),
  })
  const cases = {
    all: '[0, 1, 2, None]',
    ordinary: '[3]',
    unknown: "['NOT_FOUND']",
    refused: "['UNSUPPORTED']",
    errors: "[1, 'NOT_FOUND', 2, 'INVALID_ARG']",
    cancel: "['CANCELLED']",
    discard: '[0, None]',
  }
  for (const [id, got] of Object.entries(cases)) {
    t.same(await listen(runtime, 'script', 0, { id }).ended(), ['final alone'], id)
    t.equal(log.findLast(({ message }) => message.startsWith(`${id} got`)).message, `${id} got ${got}`)
  }
  await noted(log, /^called stopped at/)
  t.same(await listen(runtime, 'script', 500, { id: 'relay' }).ended(), [...upTo(500), 'final alone'])
  t.same(await listen(runtime, 'loop', 500).ended(), [...upTo(500), 7, 'final'])

  await t.test('a slow script pauses its producer, and its threads inherit the cancellation', async (t) => {
    const ids = ['thread in context', 'relay']
    const first = listen(runtime, 'script', 0, { id: ids[1], paused: true })
    await first.hears(WINDOW)
    first.cancel()
    await noted(log, /^relay stopped at/)
    const stoppedAt = Number(log.findLast(({ message }) => /^relay stopped/.test(message)).message.match(/\d+/))
    t.ok(stoppedAt <= 2 * WINDOW, `the producer sent ${stoppedAt}`)
    first.resume()

    const [leaving, staying] = [0, 300].map((x) => listen(runtime, 'script', x, { id: ids[0], paused: true }))
    await Promise.all([leaving.hears(WINDOW), staying.hears(WINDOW)])
    leaving.cancel()
    await noted(log, /^thread in context stopped at/)
    for (const stream of [leaving, staying]) stream.resume()
    t.same(await staying.ended(), [...upTo(300), 'final alone'])
  })
})
