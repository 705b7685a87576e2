// Remote models with llama.cpp's own server on the far side. It ends with that server killed during a stream.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { dirname, join } from 'node:path'
import t from 'tap'
import { smolLm } from '../../../scripts/examples/smollm.ts'
import { freePorts } from '../../../scripts/ports.ts'
import { FRAMEWORKS_PYTHON } from '../../../scripts/python.ts'
import { NEEDS_FRAMEWORKS } from '../../runtime/test/frameworks-support.ts'
import { ensemble, javascript, serve, tensor, until, values } from '../../runtime/test/support.ts'
import { answerOf, generate, HELLO, texts } from './remote-openai-support.ts'
import { remote, untilReady } from './remote-support.ts'

const SERVER = join(dirname(FRAMEWORKS_PYTHON), 'llama-server')
const SHOUT = `export const execute = ({ inputs }) => ({ Y: { shape: [1], data: [Buffer.from(inputs.X.data[0]).toString().toUpperCase()] } })`

async function startLlamaServer(t, model, port, ...flags) {
  const common = `--host 127.0.0.1 --port ${port} --threads 1 --threads-batch 1 --parallel 1 --ctx-size 1024 --no-warmup`
  const child = spawn(SERVER, ['--model', model, ...common.split(' '), ...flags], { stdio: 'ignore' })
  const exited = once(child, 'exit')
  t.teardown(() => (child.kill('SIGKILL'), exited))
  const url = `http://127.0.0.1:${port}`
  await until(async () => (await fetch(`${url}/health`).catch(() => undefined))?.ok, `llama.cpp's server`)
  const post = async (path, body) => (await fetch(url + path, { method: 'POST', body: JSON.stringify(body) })).json()
  return { url, child, post }
}

t.test("llama.cpp's server", NEEDS_FRAMEWORKS, async (t) => {
  const [model, ports] = await Promise.all([smolLm('Q8_0'), freePorts(2, '127.0.0.1')])
  // Without the cache of prompts, equal requests give equal answers.
  const [talker, embedder] = await Promise.all([
    startLlamaServer(t, model, ports[0], '--no-cache-prompt'),
    startLlamaServer(t, model, ports[1], '--embeddings', '--pooling', 'mean'),
  ])
  const bytes = (name) => tensor(name, 'BYTES')
  const { runtime, infer } = await serve(t, {
    chat: remote(talker.url, { protocol: 'openai_chat', idempotent: true, health_interval_ms: 200 }),
    embed: remote(`${embedder.url}/v1`, { protocol: 'openai_embeddings', health_interval_ms: 200 }),
    shout: javascript(SHOUT, { maxBatchSize: 0, inputs: [bytes('X')], outputs: [bytes('Y')] }),
    loud: ensemble(
      [
        {
          model: 'chat',
          inputs: { messages: 'messages', stream: 'stream', sampling_parameters: 'sampling_parameters' },
          outputs: { text_output: 'piece' },
        },
        { model: 'shout', inputs: { X: 'piece' }, outputs: { Y: 'text_output' } },
      ],
      {
        maxBatchSize: 0,
        inputs: [bytes('messages'), tensor('stream', 'BOOL'), bytes('sampling_parameters')],
        outputs: [bytes('text_output')],
      },
    ),
  })
  const ask = (fields, name = 'chat') => answerOf(generate(runtime, name, fields))
  const greedy = { temperature: 0, max_tokens: 6 }
  const endless = { text_input: 'One', stream: true, sampling_parameters: { max_tokens: 1000, ignore_eos: true } }

  await t.test('chat', async (t) => {
    const { choices, usage } = await talker.post('/v1/chat/completions', { messages: HELLO, ...greedy })
    const request = { messages: HELLO, stream: true, sampling_parameters: greedy }
    const { responses, ...answer } = await ask(request)
    const text = choices[0].message.content
    t.same(answer, { failure: undefined, text, reason: 'length', usage: [usage.prompt_tokens, 6] })
    t.equal(responses.length, 7)
    t.equal((await ask(request, 'loud')).text, text.toUpperCase(), 'as a step')
  })

  await t.test('completions, with the options that this server has names of its own for', async (t) => {
    const complete = (more) => ask({ text_input: 'a b a b a b', sampling_parameters: { temperature: 0, ...more } })
    const usual = await complete()
    t.match(usual, { text: /^a b a b a b a b/, reason: 'length', usage: [6, 16] })
    t.notOk(usual.text.startsWith((await complete({ max_tokens: 4, repetition_penalty: 10 })).text))
    t.match(await complete({ stop: [' b'] }), { text: /^a b a b a b a$/, reason: 'stop' })
    t.match(await complete({ structured_outputs: { json: { const: 'yes' } } }), { text: /b"yes"\s*$/ })
  })

  await t.test("a prompt past the context is the client's error", async (t) => {
    const { failure } = await ask({ text_input: '1 '.repeat(1000) })
    t.match(failure, { code: 'INVALID_ARG', message: /400: request .* exceeds the available context size/ })
  })

  await t.test('embeddings', async (t) => {
    const input = ['a cat', 'the dog sleeps']
    const { data, usage } = await embedder.post('/v1/embeddings', { input })
    const result = await infer('embed', texts(...input))
    t.same(result.outputs.embedding.shape, [2, 576])
    t.same(
      values(result, 'embedding'),
      data.flatMap(({ embedding }) => embedding.map(Math.fround)),
    )
    t.same(values(result, 'num_input_tokens'), [usage.prompt_tokens, 0])
  })

  await t.test('a cancellation frees its one slot', async (t) => {
    const stream = generate(runtime, 'chat', endless)
    await until(() => stream.items.length > 0)
    stream.cancel()
    const slot = async () => (await (await fetch(`${talker.url}/slots`)).json())[0]
    await until(async () => !(await slot()).is_processing)
    t.ok((await slot()).next_token[0].n_decoded < 1000)
  })

  await t.test('it is killed during a stream', async (t) => {
    const stream = generate(runtime, 'chat', endless)
    await until(() => stream.items.length >= 2)
    talker.child.kill('SIGKILL')
    const { failure, reason } = await answerOf(stream)
    t.match(failure, { code: 'INTERNAL', message: /^remote model 'chat' at [^,]+: the answer broke off/ })
    t.equal(reason, 'None')
    await untilReady(runtime, 'loud', false)
  })
})
