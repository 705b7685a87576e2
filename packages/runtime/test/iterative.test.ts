// Iterative sequences and rescheduled requests, through real Python processes.
import { toInferRequest, toInferResult } from '@consort/protocol'
import t from 'tap'
import { controlled, EXPLICIT } from './control-support.ts'
import { controls, COUNT, iterative } from './iterative-support.ts'
import { listen, sending } from './python-stream-support.ts'
import { ensemble, gate, javascript, pipe, row, serve, tensor, until, values } from './support.ts'

const WINDOW = 64
const upTo = (count) => Array.from({ length: count }, (_, at) => at)
const counted = (count) => [...upTo(count), 'final']
const notesOf = (log) => log.filter(({ instance, level }) => instance && level === 'info').map(({ message }) => message)
const streaming = (...models) => ensemble(pipe(...models), { maxBatchSize: 1 })

for (const strategy of ['oldest', 'direct']) {
  t.test(`the ${strategy} strategy`, async (t) => {
    const body = `if case == "late": note(",".join(self.batches[-1]))
      | if case == "large":
      |     sender.send(item(at, 2**16), FINAL if at + 1 == x else 0)
      |     return again()
      | if case == "silent":
      |     self.kept[key] = sender
      |     return again()
      | ${COUNT}`
    const spec = { batching: `${strategy} {} ${controls()}`, outputs: [tensor('Y', 'FP32', [-1])] }
    const { runtime, log, statistics } = await serve(t, { m: iterative(body, spec) }, { memoryBudget: 2 ** 26 })

    await t.test('a request counts once, and each iteration as an execution', async (t) => {
      t.strictSame(await listen(runtime, 'm', 5).ended(), counted(5))
      const { inference_count, execution_count, response_stats } = statistics('m')
      t.strictSame([inference_count, execution_count, Object.keys(response_stats).length], [1, 5, 5])
    })

    await t.test('a request that comes later joins the batch, in every iteration', async (t) => {
      const early = listen(runtime, 'm', 0, { id: 'early' })
      await early.hears(3)
      t.strictSame(await listen(runtime, 'm', 20, { id: 'late' }).ended(), counted(20))
      await until(() => notesOf(log).length === 20)
      const batches = notesOf(log).map((names) => names.split(',').sort().join())
      t.strictSame(batches, Array(20).fill('early,late'))
      early.cancel()
      t.strictSame(await early.ended(), [...upTo(early.heard.length - 1), 'CANCELLED'])
    })

    await t.test('more requests than slots', async (t) => {
      const all = upTo(12).map((at) => listen(runtime, 'm', at + 1))
      for (const [at, stream] of all.entries()) t.strictSame(await stream.ended(), counted(at + 1))
    })

    await t.test('a slow reader pauses only its own request', async (t) => {
      const slow = listen(runtime, 'm', 200, { paused: true })
      const large = listen(runtime, 'm', 3, { paused: true, id: 'large' })
      const leaving = listen(runtime, 'm', 0, { paused: true })
      t.strictSame(await listen(runtime, 'm', 300).ended(), counted(300))
      t.strictSame([slow.heard, large.heard, leaving.heard], [upTo(WINDOW), [0], upTo(WINDOW)])
      leaving.cancel()
      for (const stream of [slow, large, leaving]) stream.resume()
      t.strictSame(await slow.ended(), counted(200))
      t.strictSame(await large.ended(), counted(3), 'the final flag ends a request, even if it is rescheduled')
      t.strictSame(await leaving.ended(), [...upTo(WINDOW), 'CANCELLED'])
    })

    await t.test('cancellations free their slots, though the model keeps the senders', async (t) => {
      for (const round of upTo(10)) {
        const all = upTo(5).map(() => listen(runtime, 'm', 0, { id: 'silent' }))
        const before = statistics('m').execution_count
        await until(() => statistics('m').execution_count >= before + round)
        for (const stream of all) stream.cancel()
      }
      t.strictSame(await listen(runtime, 'm', 2).ended(), counted(2))
      await until(() => runtime.memoryStatus().used_bytes === 0, 'the streams to end in the process')
    })
  })
}

t.test("the shape of NVIDIA's tutorial, whose code completes the config", async (t) => {
  const config = `backend: "python"
    instance_group [{ count: 1 kind: KIND_GPU }]
    sequence_batching {
      iterative_sequence: true
      oldest {}
      control_input: [
        { name: "id" control [{ kind: CONTROL_SEQUENCE_CORRID data_type: TYPE_UINT64 }] },
        { name: "first" control [{ kind: CONTROL_SEQUENCE_START fp32_false_true: [0, 1] }] }
      ]
    }`
  const source = `
import json, numpy as np, triton_python_backend_utils as pb

class TritonPythonModel:
    words = {}

    @staticmethod
    def auto_complete_config(config):
        config.add_input({"name": "text", "data_type": "TYPE_STRING", "dims": [1]})
        config.add_output({"name": "word", "data_type": "TYPE_STRING", "dims": [1]})
        config.set_model_transaction_policy({"decoupled": True})
        config.set_max_batch_size(8)
        return config

    def execute(self, requests):
        for request in requests:
            text, key, first = (pb.get_input_tensor_by_name(request, name).as_numpy().item() for name in ("text", "id", "first"))
            if first:
                self.words[key] = str(text, encoding="utf-8").split()[: json.loads(request.parameters())["most"]]
            word = np.array([f"{self.words[key].pop(0)}/{len(requests)}"], np.object_)
            more = bool(self.words[key])
            request.set_release_flags(pb.TRITONSERVER_REQUEST_RELEASE_RESCHEDULE if more else pb.TRITONSERVER_REQUEST_RELEASE_ALL)
            flags = 0 if more else pb.TRITONSERVER_RESPONSE_COMPLETE_FINAL
            request.get_response_sender().send(pb.InferenceResponse([pb.Tensor("word", word)]), flags=flags)
`
  const { runtime } = await serve(t, { m: { config, files: { '1/model.py': source } } })
  const generate = (text) =>
    new Promise((resolve, reject) => {
      const words = []
      const inputs = { text: { shape: [1, 1], data: [text] } }
      runtime.model('m').infer(
        toInferRequest(inputs, { parameters: { most: 3 } }, () => 'BYTES'),
        {
          onResponse(response, final) {
            words.push(Buffer.from(toInferResult(response).outputs.word.data[0]).toString())
            response.release()
            if (final) resolve(words.join(' '))
          },
          onFailure: reject,
        },
      )
    })
  const texts = await Promise.all(['a b c d', 'e f', 'g h i'].map(generate))
  t.strictSame(texts, ['a/1 b/3 c/3', 'e/3 f/3', 'g/3 h/3 i/1'], 'each word, and the size of its batch')
})

t.test('ids and flags', async (t) => {
  const body = `note(f"{request.correlation_id()!r} {key!r} {request.flags()} {read(request, 'START'):g}{read(request, 'END'):g}")
    | ${COUNT}`
  const models = { m: iterative(body), text: iterative(body, { batching: controls('STRING') }) }
  const { runtime, log } = await serve(t, models)
  const seen = async (name, options, count = 2) => {
    log.length = 0
    t.strictSame(await listen(runtime, name, count, options).ended(), counted(count))
    await until(() => notesOf(log).length === count)
    return notesOf(log)
  }
  t.strictSame(await seen('m'), ['1 1 1 10', '1 1 0 00'])
  t.strictSame(await seen('text'), ["'1' b'1' 1 10", "'1' b'1' 0 00"])
  t.strictSame(await seen('m', { sequence: { id: 9, start: true } }), ['9 9 1 10', '9 9 0 00'])
  t.strictSame(await seen('m', { sequence: { id: 9, start: true, end: true } }), ['9 9 3 11', '9 9 0 00'])
  const huge = 2n ** 64n - 1n
  t.strictSame(await seen('m', { sequence: { id: huge, start: true } }), [
    `${huge} ${huge} 1 10`,
    `${huge} ${huge} 0 00`,
  ])

  const unstarted = listen(runtime, 'm', 1, { sequence: { id: 9 } })
  t.strictSame(await unstarted.ended(), ['INVALID_ARG'])
  t.match(unstarted.failure.message, /must specify the START flag.*only one request/)

  const sequence = { id: 2, start: true }
  const [first, second] = [100, 3].map((count) => listen(runtime, 'm', count, { sequence, paused: true }))
  await until(() => notesOf(log).length === 2 + WINDOW)
  t.strictSame(await seen('m', {}, 1), ['3 3 1 10'], 'an id that is in use is not invented')
  t.strictSame(second.heard, [], 'two requests with one id take turns')
  for (const stream of [first, second]) stream.resume()
  t.strictSame([await first.ended(), await second.ended()], [counted(100), counted(3)])
})

t.test('the ways in which a stream goes on and ends', async (t) => {
  const body = `if case == "kept":
    |     sender = self.kept.setdefault(key, sender)
    | if case == "taken back":
    |     again()
    |     request.set_release_flags(pb.TRITONSERVER_REQUEST_RELEASE_ALL)
    |     return threading.Thread(target=sender.send, args=(item(at), FINAL)).start()
    | if case == "between":
    |     if at == 0: threading.Thread(target=lambda: [sender.send(item(n), FINAL * (n == 99)) for n in range(100)]).start()
    |     return again()
    | if at == 2 and case == "raise": raise KeyError("a bug")
    | if at == 2 and case == "forgotten": return
    | if at == 2 and case == "exit": os._exit(1)
    | if at == 2 and case == "wait":
    |     note("waiting")
    |     while not request.is_cancelled(): time.sleep(0.005)
    |     note("cancelled")
    | ${COUNT}`
  const { runtime, log } = await serve(t, { m: iterative(body) }, { debugErrors: true })
  const run = (id, count = 4) => listen(runtime, 'm', count, { id })
  t.strictSame(await run('kept').ended(), counted(4), "the first iteration's sender")
  t.strictSame(await run('taken back').ended(), counted(1))
  t.strictSame(await run('between').ended(), counted(100), 'a thread that sends between iterations')

  for (const [id, says] of Object.entries({ raise: /a bug/, forgotten: /without sending the final flag/ })) {
    const stream = run(id)
    t.strictSame(await stream.ended(), [0, 1, 'INTERNAL'], id)
    t.match(stream.failure.message, says)
  }

  const waiting = run('wait')
  await until(() => notesOf(log).includes('waiting'))
  waiting.cancel()
  await until(() => notesOf(log).includes('cancelled'), 'a running iteration to hear of its cancellation')

  const bystander = run('', 0)
  await bystander.hears(3)
  await run('raise').ended()
  await bystander.ended()
  t.match(bystander.failure.message, /the batch that held this request failed/, 'it began alone, and failed in company')

  const [paused, running] = [listen(runtime, 'm', 0, { paused: true }), run('', 0)]
  await paused.hears(WINDOW)
  const culprit = run('exit')
  for (const stream of [paused, running, culprit]) {
    await stream.ended()
    t.match(stream.failure.message, /died/)
  }
  paused.resume()
  t.strictSame(await run('').ended(), counted(4), 'the next process serves')
})

t.test('a model that is not decoupled', async (t) => {
  const body = `if case == "both": again()
    | if case == "both, later" and at == 1: return again() or item(0)
    | if at < x: return again()
    | if case == "error": return pb.InferenceResponse(error=pb.TritonError("no", pb.TritonError.NOT_FOUND))
    | if case == "sender": return sender.send(item(at), FINAL)
    | return pb.InferenceResponse(item(at).output_tensors(), parameters={"at": at})`
  const warmup = `model_warmup { name: "w" batch_size: 2
    inputs { key: "X" value { data_type: TYPE_FP32 dims: [1] zero_data: true } } }`
  const unset = `iterative_sequence: false ${controls()}`
  const { runtime, infer } = await serve(t, {
    m: iterative(body, { decoupled: false, batching: controls() }),
    warmed: iterative(COUNT, { extra: warmup }),
    unset: iterative(body, { decoupled: false, batching: unset }),
    plain: sending('sender.send(item(1))\n| request.set_release_flags(pb.TRITONSERVER_REQUEST_RELEASE_RESCHEDULE)'),
  })
  const run = (x, id = '') => infer('m', { X: row(x) }, { id })
  const answers = await Promise.all(upTo(9).map((x) => run(8 - x)))
  t.strictSame(answers.flatMap((answer) => values(answer)).reverse(), upTo(9))
  t.has(answers[0].parameters, { at: 8 })
  t.strictSame(values(await run(3, 'sender')), [3])
  await t.rejects(run(3, 'error'), { code: 'NOT_FOUND', message: 'no' })
  await t.rejects(run(0, 'both'), { message: /Expected a None object/ })
  await t.rejects(run(3, 'both, later'), { message: /Expected a None object/ })

  t.strictSame(await listen(runtime, 'warmed', 2).ended(), counted(2), 'a warm-up that is rescheduled for ever ends')

  const lacks = /Request is released with TRITONSERVER_REQUEST_RELEASE_RESCHEDULE.*iterative_sequence: true/
  await t.rejects(infer('unset', { X: row(1) }, { sequence: { id: 1, start: true, end: true } }), { message: lacks })
  const plain = listen(runtime, 'plain', 1)
  t.strictSame(await plain.ended(), [1, 'INTERNAL'])
  t.match(plain.failure.message, lacks)
})

t.test('implicit state, private inputs and the backlog', async (t) => {
  const body = `total = read(request, "BEFORE") + x
    | pb.get_input_tensor_by_name(request, "X").as_numpy()[:] = -1
    | tensors = [pb.Tensor(name, np.array([[total]], np.float32)) for name in ("Y", "AFTER")]
    | sender.send(pb.InferenceResponse(tensors), FINAL * (at == 2 and not case))
    | again()`
  const state = 'state { input_name: "BEFORE" output_name: "AFTER" data_type: TYPE_FP32 dims: [1] }'
  const model = iterative(body, { batching: `${controls()} ${state}`, maxBatchSize: 1 })
  const { runtime } = await serve(t, { m: model }, { maxSequenceBacklog: 1 })
  t.strictSame(await listen(runtime, 'm', 5).ended(), [5, 10, 15, 'final'])

  const holder = listen(runtime, 'm', 1, { id: 'endless', timeoutUs: 1000 })
  const late = listen(runtime, 'm', 1, { timeoutUs: 20_000 })
  const refused = listen(runtime, 'm', 1)
  t.strictSame([await refused.ended(), await late.ended()], [['UNAVAILABLE'], ['UNAVAILABLE']])
  t.match([refused.failure.message, late.failure.message], [/--max-sequence-backlog/, /timeout/])
  const next = listen(runtime, 'm', 2)
  await holder.hears(holder.heard.length + 10)
  t.equal(holder.failure, undefined, 'neither its timeout nor a full backlog stops a request that has begun')
  holder.cancel()
  t.strictSame(await next.ended(), [2, 4, 6, 'final'])
})

t.test('in ensembles and scripts', async (t) => {
  const calling = `sender.send((await ask("double", at).async_exec()), FINAL if at + 1 == x else 0)
    | again()`
  const reader = gate(t)
  const { runtime } = await serve(t, {
    m: iterative(COUNT),
    lone: iterative(COUNT, { maxBatchSize: 1 }),
    calling: iterative(calling),
    double: javascript('export const execute = ({ inputs: { X } }) => ({ Y: { ...X, data: [2 * X.data[0] + 2] } })'),
    reader: javascript(reader.source),
    doubled: streaming('m', 'double'),
    twice: ensemble(pipe('lone', 'double', 'lone'), { maxBatchSize: 1, maxInflightRequests: 1 }),
    paced: ensemble(pipe('m', 'reader'), { maxBatchSize: 1, maxInflightRequests: 1 }),
    script: sending(`for each in ask("m", x).exec(decoupled=True):
      |     if y_of(each) is not None: sender.send(each)
      | sender.send(flags=FINAL)`),
  })
  const items = async (name, x) => (await listen(runtime, name, x).ended()).slice(0, -1)
  t.strictSame(await Promise.all([3, 2].map((x) => items('doubled', x))), [
    [2, 4, 6],
    [2, 4],
  ])
  t.strictSame(await items('calling', 3), [2, 4, 6])
  t.strictSame(await items('script', 3), upTo(3))
  t.strictSame(await items('twice', 4), [2, 4, 6, 8].flatMap(upTo), 'its reader needs its only slot')

  const paced = listen(runtime, 'paced', 100)
  await reader.holds(1)
  t.strictSame(await items('m', 50), upTo(50), 'a step that is full holds up no other request')
  t.equal(runtime.statistics('m')[0].response_stats[10].success.count, 1, 'and its own producer is paused')
  reader.open()
  t.strictSame((await paced.ended()).slice(0, -1), upTo(100))
})

t.test('a request ends on the version that began it, and is no sequence to drain', async (t) => {
  const { runtime, control, write } = await controlled(t, { m: iterative(COUNT) }, EXPLICIT)
  const old = listen(runtime, 'm', 100, { paused: true })
  await old.hears(WINDOW)
  t.equal(runtime.countSequences(), 0)
  write('m/1/model.py', iterative('sender.send(item(-1), FINAL)').files['1/model.py'])
  await control.load('m')
  t.strictSame(await listen(runtime, 'm', 1).ended(), [-1, 'final'])
  old.resume()
  t.strictSame(await old.ended(), counted(100))
})

t.test('a JavaScript model cannot be iterative', async (t) => {
  const m = javascript('export const execute = () => ({})', { extra: 'sequence_batching { iterative_sequence: true }' })
  const { runtime } = await serve(t, { m }, { exitOnError: false })
  t.match(await runtime.control.index(), [{ reason: /cannot reschedule a request/ }])
})

t.test('closing the server ends a request that never would', async (t) => {
  const { runtime } = await serve(t, { m: iterative(COUNT) })
  const endless = listen(runtime, 'm', 0)
  await endless.hears(3)
  await runtime.close(50)
  t.match(endless.failure, { code: /CANCELLED|UNAVAILABLE/ })
})
