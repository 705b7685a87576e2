// The llama backend on a real model: a greedy answer does not depend on what else runs, or ran before.
import { pathToFileURL } from 'node:url'
import t from 'tap'
import { NEEDS_LLAMA, smolLm, smolLmFolder, writeLanguageModel } from '../../../scripts/llama.ts'
import { ChatTemplate } from '../../backends/dist/llama/chat/template.js'
import { PREBUILT_ONLY } from '../../backends/dist/llama/library.js'
import { findLlamaEngine } from '../../backends/dist/llama/location.js'
import { NEEDS_FRAMEWORKS, runWithFrameworks } from './frameworks-support.ts'
import { generate, user } from './llama-support.ts'
import { repository, serve } from './support.ts'

const system = (content) => ({ role: 'system', content })
const GUIDE = system(
  'You are a guide in a museum of natural history. Answer in full sentences, never make up a date, speak so that a ' +
    'child of ten can follow, and end each answer with a question for the visitor.',
)
const CONVERSATIONS = [
  [GUIDE, ...user('Why did the dinosaurs die out?')],
  [system('Be a poet.'), ...user('Write about the sea.')],
  [GUIDE, ...user('How do bees make honey?')],
  user('Translate:  naïve café, 東京 😀\n\n1234.5'),
  [system('Be brief.'), ...user('Hi'), { role: 'assistant', content: 'Hello!' }, ...user('List some fruit.')],
]

/** All at once on fewer slots, and with unequal lengths, so that slots are taken again in another order. */
const together = (runtime, model, maxTokens) =>
  Promise.all(
    [...CONVERSATIONS.keys(), ...[...CONVERSATIONS.keys()].reverse()].map(async (index, order) => {
      const max_tokens = order < CONVERSATIONS.length && order % 2 === 1 ? 3 * order : maxTokens
      return {
        index,
        ...(await generate(runtime, model, { messages: CONVERSATIONS[index], stream: true, max_tokens }).done),
      }
    }),
  )

function compare(t, answers, expected) {
  for (const { index, text, outputTokens } of answers) {
    const whole = expected[index]
    // One that was cut short may end inside a character.
    const start = text.replace(/\uFFFD$/, '')
    if (outputTokens < whole.outputTokens) t.equal(start, whole.text.slice(0, Math.max(1, start.length)))
    else t.equal(text, whole.text)
  }
  t.ok(
    answers.some(({ cachedTokens }) => cachedTokens > 40),
    'a prefix was reused',
  )
}

t.test(
  "F32 weights give transformers' ids and answers",
  { ...NEEDS_LLAMA, skip: NEEDS_LLAMA.skip || NEEDS_FRAMEWORKS.skip },
  async (t) => {
    const [gguf, folder] = [await smolLm('F32'), repository(t)]
    const expected = await runWithFrameworks(
      'llama_reference.py',
      await smolLmFolder(),
      JSON.stringify(CONVERSATIONS),
      '16',
    )
    writeLanguageModel(folder, 'chat', gguf, { slots: 4, context_size: 256, prefill_chunk_size: 48 })
    const { runtime } = await serve(t, folder)
    const answers = await together(runtime, 'chat', 16)
    compare(t, answers, expected)
    t.ok(answers.every(({ index, inputTokens }) => inputTokens === expected[index].ids.length))
    const alone = await generate(runtime, 'chat', { messages: CONVERSATIONS[1], max_tokens: 16 }).done
    t.equal(alone.text, expected[1].text)

    const { getLlama } = await import(pathToFileURL(findLlamaEngine().entry).href)
    const llama = await getLlama({ ...PREBUILT_ONLY, logLevel: 'error' })
    t.teardown(() => llama.dispose())
    const model = await llama.loadModel({ modelPath: gguf, vocabOnly: true })
    const template = new ChatTemplate(model.fileInfo.metadata.tokenizer.chat_template, '', '')
    t.same(
      CONVERSATIONS.map((messages) => model.tokenize(template.render(messages, [], {}).prompt, true)),
      expected.map(({ ids }) => ids),
    )
  },
)

t.test('Q8_0 weights', NEEDS_LLAMA, async (t) => {
  const [gguf, folder] = [await smolLm('Q8_0'), repository(t)]
  writeLanguageModel(folder, 'alone', gguf, { slots: 1, context_size: 256 })
  writeLanguageModel(folder, 'chat', gguf, { slots: 4, context_size: 512, prefill_chunk_size: 23 })
  const { runtime } = await serve(t, folder)

  await t.test('give the same answers together as alone', async (t) => {
    const expected = []
    for (const messages of CONVERSATIONS)
      expected.push(await generate(runtime, 'alone', { messages, max_tokens: 40 }).done)
    compare(t, await together(runtime, 'chat', 40), expected)
  })

  await t.test('call a tool, and read its result, though the template knows no tools', async (t) => {
    const parameters = { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] }
    const tools = [{ type: 'function', function: { name: 'weather', parameters } }]
    const question = user('What is the weather in Paris?')
    const { calls, finish } = await generate(runtime, 'chat', { messages: question, tools, tool_choice: 'required' })
      .done
    t.match([finish, calls.length, JSON.parse(calls[0].arguments)], ['tool_calls', 1, { city: 'Paris' }])
    const [{ id, ...called }] = calls
    const messages = [
      ...question,
      { role: 'assistant', content: null, tool_calls: [{ id, type: 'function', function: called }] },
      { role: 'tool', tool_call_id: id, content: 'It is 31 degrees and sunny.' },
    ]
    const structured_outputs = { json: { properties: { degrees: { type: 'integer' } }, required: ['degrees'] } }
    const { text } = await generate(runtime, 'chat', { messages, structured_outputs }).done
    t.same(JSON.parse(text), { degrees: 31 })
  })
})
