// The llama backend on tiny models: requests, text, batching and faults.
import { copyFileSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { inspect } from '@consort/runtime'
import t from 'tap'
import { writeModel } from '../../../scripts/generate.ts'
import { NEEDS_LLAMA, writeLanguageModel } from '../../../scripts/llama.ts'
import { takeFrom } from '../../../scripts/test/docs-snippets/blocks.ts'
import { byteToken, EOS, generate, template, user, writeTinyModel } from './llama-support.ts'
import { ensemble, javascript, repository, serve, tensor, until } from './support.ts'

const files = repository(t)
const TINY = writeTinyModel(join(files, 'tiny.gguf'), template())
const UNTEMPLATED = writeTinyModel(join(files, 'untemplated.gguf'))
const XS = { logit_bias: { [byteToken('x')]: 100 } }
/** It goes on for far longer than any test waits. */
const ENDLESS = { text: 'x', stream: true, max_tokens: 100_000, ...XS }
const WORDS = ' One two three , four'

const text = (name) => tensor(name, 'BYTES')
const SHOUT = javascript(
  'export const execute = ({ inputs: { X } }) => ({ Y: { shape: [1], data: [Buffer.from(X.data[0]).toString().toUpperCase()] } })',
  { maxBatchSize: 0, inputs: [tensor('X', 'BYTES', [-1])], outputs: [text('Y')] },
)
const PIPELINE = ensemble(
  [
    {
      model: 'tiny',
      inputs: { text_input: 'text_input', stream: 'stream', sampling_parameters: 'sampling_parameters' },
      outputs: { text_output: 'words' },
    },
    { model: 'shout', inputs: { X: 'words' }, outputs: { Y: 'text_output' } },
  ],
  {
    maxBatchSize: 0,
    maxInflightRequests: 1,
    inputs: [text('text_input'), tensor('stream', 'BOOL'), text('sampling_parameters')],
    outputs: [text('text_output')],
  },
)

t.test('tiny models', NEEDS_LLAMA, async (t) => {
  const folder = repository(t, { shout: SHOUT, pipeline: PIPELINE })
  writeLanguageModel(folder, 'tiny', TINY)
  writeLanguageModel(folder, 'small', UNTEMPLATED, { context_size: 256, slots: 1 })
  const queue = 'dynamic_batching { default_queue_policy { max_queue_size: 1 } }'
  writeLanguageModel(folder, 'pair', TINY, { slots: 2, context_size: 131_072, prefill_chunk_size: 2 }, queue)
  const { runtime } = await serve(t, folder)
  const start = (options, model = 'tiny') => generate(runtime, model, options)
  const ask = (options, model?) => start(options, model).done

  await t.test("the tensors mean what they do in Triton's vLLM backend", async (t) => {
    t.has(await ask({ text: '@words' }), {
      pieces: [`@words${WORDS}`],
      finish: 'stop',
      inputTokens: 2,
      outputTokens: 7,
    })
    t.has(await ask({ text: '@words', exclude: true, max_tokens: 2 }), { text: ' One two', finish: 'length' })
    const { pieces } = await ask({ text: '@words', stream: true })
    t.same([pieces[0], pieces.join('')], [' One', WORDS])
    t.has(await ask({ text: 'x', exclude: true, ...XS }), { text: 'x'.repeat(16), finish: 'length', outputTokens: 16 })
    t.has(await ask({ text: '@words', parameters: { temperature: 0, stop: 'two', other: 1 } }), { text: '@words One ' })
    t.has(await ask({ text: '@words', ignore_eos: true, max_tokens: 20 }), { finish: 'length', outputTokens: 20 })
  })

  await t.test('a prompt has one BOS, and the special tokens of a template are parsed', async (t) => {
    t.has(await ask({ text: '<s>@words' }), { inputTokens: 2 })
    // BOS, a space, the five bytes of "user:", and the key.
    t.has(await ask({ messages: user('@words') }), { text: WORDS, inputTokens: 8 })
    t.has(await ask({ messages: user([{ type: 'text', text: '@words' }]) }), { text: WORDS, inputTokens: 8 })
  })

  await t.test('a character is never split, and stop strings are cut exactly', async (t) => {
    t.has(await ask({ text: '@emoji', stream: true }), { text: 'Hi😀é', outputTokens: 8 })
    t.has(await ask({ text: '@emoji', stream: true, max_tokens: 3 }), { text: 'Hi\uFFFD', finish: 'length' })
    for (const [stop, expected, outputTokens] of [
      [['wo thre'], ' One t', 4],
      [[' One'], '', 1],
      [['two three', 'o t'], ' One tw', 3],
      [['two threw', 'four!'], WORDS, 7],
    ]) {
      t.has(
        await ask({ text: '@words', stream: true, stop }),
        { text: expected, finish: 'stop', outputTokens },
        stop[0],
      )
    }
    t.has(await ask({ text: '@emoji', stream: true, stop: ['😀é'] }), { text: 'Hi' })
    t.has(await ask({ text: '@words', stream: true, stop: ['two three'], max_tokens: 3 }), { text: ' One two thr' })
  })

  await t.test('sampling', async (t) => {
    const letters = (biases) => Object.fromEntries([...'abcd'].map((letter, at) => [byteToken(letter), biases[at]]))
    const sample = async (options) =>
      (
        await ask({
          text: 'x',
          exclude: true,
          temperature: 1,
          max_tokens: 80,
          logit_bias: letters([31, 30, 29.9, 29.8]),
          ...options,
        })
      ).text
    const used = async (options) => [...new Set(await sample({ seed: 1, ...options }))].sort().join('')
    for (const seed of [0, -1, 2 ** 32 - 1, 2 ** 60])
      t.equal(await sample({ seed }), await sample({ seed }), `seed ${seed}`)
    t.not(await sample({ seed: 1 }), await sample({ seed: 2 }))
    t.not(...(await Promise.all([sample({}), sample({})])), 'with no seed, two requests differ')
    t.equal(await used({}), 'abcd')
    t.equal(await used({ top_k: 2 }), 'ab')
    t.equal(await used({ top_p: 0.6 }), 'ab')
    t.equal(await used({ min_p: 0.32 }), 'abc')
    t.equal(await used({ temperature: 1e-40 }), 'a')

    const greedy = (options) => sample({ text: 'a', temperature: 0, max_tokens: 6, ...options })
    t.equal(await greedy({ presence_penalty: 2 }), 'abcdaa', 'it counts once, and not the prompt')
    t.equal(await greedy({ frequency_penalty: 0.7 }), 'aabcda')
    t.equal(await greedy({ repetition_penalty: 1.5 }), 'bcdaaa', 'it counts the prompt')
    t.has(await ask({ text: '@words', stream: true, logit_bias: { [EOS]: 100 } }), { text: '', finish: 'stop' })
  })

  await t.test('what cannot be honoured is refused before any response', async (t) => {
    const tools = [{ type: 'function', function: { name: 'f' } }]
    for (const [options, message, model] of [
      [{}, /either 'text_input' or 'messages'/],
      [{ text: 'x', messages: user('x') }, /not both/],
      [{ text: Buffer.of(0xff) }, /not UTF-8/],
      [{ text: 'x', stream: true, exclude: false }, /cannot be false/],
      [{ text: 'x', best_of: 2 }, /no sampling parameter 'best_of'/],
      [{ text: 'x', max_tokens: 0 }, /'max_tokens' must be/],
      [{ text: 'x', temperature: '1' }, /'temperature' must be/],
      [{ text: 'x', stop: [''] }, /'stop' must be/],
      [{ text: 'x', logit_bias: { 5000: 1 } }, /token 5000/],
      [{ text: 'x', structured_outputs: { regex: 'a' } }, /'structured_outputs' must be/],
      [{ text: 'x', structured_outputs: { json_object: true }, ignore_eos: true }, /'ignore_eos' cannot/],
      [{ text: 'x', tools }, /'tools' need 'messages'/],
      [{ messages: [] }, /one message or more/],
      [{ messages: [{ role: 'robot', content: '' }] }, /messages\[0\]\.role/],
      [{ messages: user([{ type: 'image_url' }]) }, /only text/],
      [{ messages: user('x'), tool_choice: 'required' }, /no 'tools'/],
      [{ messages: user('x'), tools, tool_choice: { type: 'function', function: { name: 'g' } } }, /names 'g'/],
      [{ messages: user('x'), tools: [...tools, ...tools] }, /two 'tools'/],
      [{ messages: user('x') }, /no chat template/, 'small'],
      [{ text: 'x'.repeat(298) }, /has 300 tokens, but the context holds 256/, 'small'],
      [{ text: 'x'.repeat(254) }, /has 256 tokens/, 'small'],
      [{ text: 'x'.repeat(2e6) }, /has 2000000 bytes, but the context holds 256/, 'small'],
    ]) {
      const { failure, pieces } = await ask(options, model)
      t.match([failure, pieces.length], [{ code: 'INVALID_ARG', message }, 0], String(message))
    }
  })

  await t.test("an answer ends at the context's end", async (t) => {
    t.has(await ask(ENDLESS, 'small'), { finish: 'length', inputTokens: 3, outputTokens: 253 })
    t.has(await ask({ ...ENDLESS, text: 'x'.repeat(253) }, 'small'), { finish: 'length', outputTokens: 1 })
    t.has(await ask({ messages: user('x'), ...XS }), { finish: 'length', inputTokens: 8, outputTokens: 1016 })
  })

  await t.test('a prefix is reused, from a busy slot too, and other conversations keep theirs', async (t) => {
    const cached = async (text) => (await ask({ text, max_tokens: 1 })).cachedTokens
    const [a, b] = ['a'.repeat(200), 'b'.repeat(200)]
    t.ok((await cached(`${a}1`)) < 20)
    await cached(`${b}1`)
    t.same([await cached(`${a}1 and more`), await cached(`${b}2`)], [203, 202])
    t.equal(await cached(`${a.slice(150)}${b}`), 52)
    t.equal(await cached(`${a}1 and more`), 211)
    const together = await Promise.all([1, 2, 3, 4].map((n) => cached(`${'c'.repeat(600)}${n}`)))
    t.ok(together.filter((count) => count >= 450).length >= 3, 'the prompt is decoded about once', { together })
  })

  await t.test('requests beyond the slots wait in the queue, and a cancelled one frees its slot', async (t) => {
    const first = start(ENDLESS, 'pair')
    await first.started()
    const second = start(ENDLESS, 'pair')
    await second.started()
    const third = start({ text: '@words', stream: true }, 'pair')
    t.match((await ask({ text: 'x' }, 'pair')).failure, { code: 'UNAVAILABLE', message: /maximum queue size/ })
    const before = second.outputTokens
    await until(() => second.outputTokens > before + 100)
    t.same(third.pieces, [])
    t.match((await first.cancel()).failure, { code: 'CANCELLED' })
    t.equal((await third.done).text, WORDS)
    t.notOk(second.hasEnded)
    await second.cancel()
  })

  await t.test('a long prompt lets the others go on, and can be cancelled half way', async (t) => {
    // A slot is freed a moment after its client hears of the end.
    const isIdle = () => until(() => runtime.workers().every(({ state }) => state === 'idle'))
    await isIdle()
    const long = { text: 'y'.repeat(8000), stream: true, max_tokens: 1 }
    const prefilling = start(long, 'pair')
    t.equal((await ask({ text: 'A short one: @words', stream: true }, 'pair')).text, WORDS)
    t.same(prefilling.pieces, [])
    await prefilling.cancel()
    await isIdle()
    const { cachedTokens } = await ask(long, 'pair')
    t.ok(cachedTokens > 3 && cachedTokens < 8000, 'it was given up', { cachedTokens })
  })

  await t.test('a reader that has stalled holds neither the batch nor its slot, and loses nothing', async (t) => {
    const slow = start({ ...ENDLESS, paused: true }, 'small')
    t.equal((await ask({ text: '@words', stream: true }, 'small')).text, WORDS)
    slow.resume()
    t.has(await slow.done, { text: 'x'.repeat(253), outputTokens: 253, finish: 'length' })
    t.ok(slow.pieces.length < 100, 'what it had no room for was joined')
  })

  await t.test('it streams as a step of an ensemble', async (t) => {
    const answers = await Promise.all([
      ask({ text: '@words', stream: true }, 'pipeline'),
      ask({ ...ENDLESS, max_tokens: 300 }, 'pipeline'),
    ])
    t.same(
      answers.map(({ text }) => text),
      [WORDS.toUpperCase(), 'X'.repeat(300)],
    )
    t.equal(answers[0].pieces[0], ' ONE')
  })

  await t.test('a killed process fails its requests, and its replacement has the same weights', async (t) => {
    const running = start(ENDLESS, 'pair')
    await running.started()
    rmSync(join(folder, 'pair/1/model.gguf'))
    copyFileSync(UNTEMPLATED, join(folder, 'pair/1/model.gguf'))
    process.kill(runtime.workers().find(({ models }) => models.includes('pair:1')).id, 'SIGKILL')
    t.match((await running.done).failure, { code: 'INTERNAL', message: /SIGKILL/ })
    t.equal((await ask({ messages: user('@words') }, 'pair')).text, WORDS)
  })
})

t.test('loading', NEEDS_LLAMA, async (t) => {
  const bytes = readFileSync(TINY)
  const file = (name, content) => (writeFileSync(join(files, name), content), join(files, name))
  const folder = repository(t, {
    manual: { config: takeFrom('language-models')('protobuf'), files: { '1/model.gguf': bytes } },
  })
  writeLanguageModel(folder, 'junk', file('junk', 'Not found'))
  writeLanguageModel(folder, 'header', file('header', bytes.subarray(0, 2000)))
  writeLanguageModel(folder, 'weights', file('weights', bytes.subarray(0, -2000)))
  const variant = (name, metadata) => writeLanguageModel(folder, name, writeTinyModel(join(files, name), '', metadata))
  variant('pooled', { 'llama.pooling_type': 1 })
  variant('encoder', { 'llama.attention.causal': false })
  writeLanguageModel(folder, 'long', TINY, { context_size: 200_000 })
  writeLanguageModel(folder, 'gpu', TINY, {}, 'instance_group { kind: KIND_GPU }')
  const { runtime, log } = await serve(t, folder, { modelControlMode: 'explicit', machine: { cores: 1, gpus: [0] } })
  await t.rejects(runtime.control.load('junk'), /model.gguf is not a GGUF file/)
  await t.rejects(runtime.control.load('header'), /llama.cpp cannot load it: .*failed to read/)
  await t.rejects(runtime.control.load('weights'), /llama.cpp cannot load it: .*not within the file/)
  for (const name of ['pooled', 'encoder']) await t.rejects(runtime.control.load(name), /it is an embedder/)
  await t.rejects(runtime.control.load('long'), /200000, but it was trained for 131072/)
  await t.rejects(runtime.control.load('gpu'), /build for CUDA is not installed/)

  await runtime.control.load('manual')
  const said = log.map(({ message }) => message).join('\n')
  t.match(said, /it runs on the CPU, since .*install-llama --build cuda/)
  t.match(said, 'slots: 4, context_size: 4096, threads: 1, gpu_layers: 0')
  const running = generate(runtime, 'manual', ENDLESS)
  await running.started()
  await runtime.control.unload('manual')
  t.has(await running.done, { finish: 'length', outputTokens: 4093 }, 'an unload waits for its answers')
})

t.test('a config is checked without the engine', async (t) => {
  const cases = {
    batching: ['max_batch_size: 8', /forms its own batches/],
    single: ['model_transaction_policy { decoupled: false }', /must be decoupled/],
    stateful: ['sequence_batching {}', /cannot have 'sequence_batching'/],
    tensor: ['input { name: "prompt" data_type: TYPE_STRING dims: [1] }', /'prompt' is not among/],
    parameter: ['parameters { key: "slot" value { string_value: "2" } }', /no parameter 'slot'.*'slots'/],
    listed: ['input { name: "text_input" data_type: TYPE_STRING dims: [1] optional: true }'],
  }
  const modelRepository = repository(t)
  for (const [name, [config]] of Object.entries(cases)) writeLanguageModel(modelRepository, name, TINY, {}, config)
  writeModel(modelRepository, 'guessed', undefined, { '1/model.gguf': 'GGUF' })
  const { models } = await inspect({ modelRepository })
  t.has(models.get('guessed').compiled.get(1).config, { decoupled: true })
  for (const [name, [, expected]] of Object.entries(cases)) {
    const errors = models.get(name).findings.filter(({ severity }) => severity === 'error')
    t.match(errors.map(({ message }) => message).join('\n'), expected ?? /^$/, name)
  }
})
