// search and answer, over passages of the test's own, so that an edit to the manual changes nothing here.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import OpenAI from 'openai'
import t from 'tap'
import { repository, row } from '../../packages/runtime/test/support.ts'
import { serveHttp } from '../../packages/server/test/support.ts'
import { SOURCES } from '../examples/catalog.ts'
import { LARGE_SOURCES } from '../examples/large.ts'
import { indexPassages, passagesOf } from '../examples/passages.ts'
import { NEEDS_LLAMA, writeLanguageModel } from '../llama.ts'
import { aimedAt, takeFrom } from './docs-snippets/blocks.ts'
import { run } from './docs-snippets/programs.ts'
import { downloaded, fromRoot, linkExamples, python, runManual } from './support.ts'

const ANIMALS = 'cat dog horse otter owl whale bee fox goat spider seal'.split(' ')
const HABITS = [
  'sleeps by day',
  'eats at dawn',
  'swims',
  'hunts alone when the winter has been long and hard',
  'hides from storms',
  'is afraid of fire',
  'feeds its young until they can find food for themselves',
  'grows old',
  'travels south',
  'drinks from rivers',
]
const TEXTS = [
  ...ANIMALS.flatMap((animal) => HABITS.map((habit) => `The ${animal} ${habit}.`)),
  'A violin has four strings, tuned in fifths.',
]
const PASSAGES = TEXTS.map((text, index) => ({ source: `page ${index}`, text }))

const leftOut = ['passage_index', 'smollm', ...(NEEDS_LLAMA.skip ? ['answer'] : [])]
const large = readdirSync(fromRoot('models/.large')).filter((name) => !leftOut.includes(name))
const steps = ['text_embedding', 'tokenizer', 'minilm', 'pooling', ...large.map((name) => `.large/${name}`)]
const folder = linkExamples(repository(t), steps)
cpSync(fromRoot('models/.large/passage_index'), join(folder, 'passage_index'), { recursive: true })
writeFileSync(join(folder, 'passage_index/1/passages.json'), await indexPassages(PASSAGES, fromRoot('models')))
// The example's own model would take every core, and tests run side by side.
if (!NEEDS_LLAMA.skip)
  writeLanguageModel(folder, 'smollm', fromRoot('models/.large/smollm/1/model.gguf'), { context_size: 2048 })
const { port, client, call, statistics } = await serveHttp(t, folder)
const openai = new OpenAI({ baseURL: `http://127.0.0.1:${port}/v1`, apiKey: 'unused', maxRetries: 0 })

const embedder = { model: downloaded(SOURCES.minilm), tokenizer: downloaded(SOURCES.minilmTokenizer) }
const text = (bytes) => Buffer.from(bytes).toString()
const distance = (a, b) => b.reduce((worst, value, index) => Math.max(worst, Math.abs(value - a[index])), 0)
const eventsOf = (body) => [...String(body).matchAll(/^data: (.*)$/gm)].map(([, json]) => JSON.parse(json))

const searchInPython = (queries) =>
  python('reference_text.py', {
    embedder,
    weights: downloaded(LARGE_SOURCES.crossEncoder),
    tokenizer: downloaded(LARGE_SOURCES.crossEncoderTokenizer),
    passages: TEXTS,
    queries,
  })

const [VAGUE, CLEAR] = ['What do animals do in bad weather?', 'How is a violin tuned?']
/** Each with its number of hits, and whether they are reranked. */
const CASES = [
  [{ query: VAGUE }, 10, true],
  [{ query: VAGUE, hits: 0 }, 0, false],
  [{ query: VAGUE, hits: 1 }, 1, false],
  [{ query: VAGUE, hits: 100 }, 100, true],
  [{ query: VAGUE, min_similarity: 0.99 }, 0, false],
  [{ query: CLEAR, min_similarity: 0.5 }, 1, false],
  [{ query: CLEAR, hits: 1000 }, TEXTS.length, false],
]
const found = searchInPython(CASES.map(([query]) => query))

t.test('search agrees with NumPy for 0, 1 and 100 hits, and reranks only when the best is unclear', async (t) => {
  const search = (query) =>
    client.infer('search', Object.fromEntries(Object.entries(query).map(([name, value]) => [name, typed(name, value)])))
  const typed = (name, value) => ({ ...row(value), datatype: { query: 'BYTES', hits: 'INT32' }[name] ?? 'FP32' })
  // All at once, so that their pairs share batches.
  const results = await Promise.all(CASES.map(([query]) => search(query)))
  for (const [index, [query, count, isReranked]] of CASES.entries()) {
    await t.test(JSON.stringify(query), async (t) => {
      const { passages, sources, scores, reranked } = results[index].outputs
      const expected = new Map(found[index].hits.map(([passage, score]) => [TEXTS[passage], score]))
      t.strictSame([expected.size, found[index].reranked], [count, isReranked], 'the case is what it is meant to be')
      t.strictSame([passages.shape, sources.shape, scores.shape], new Array(3).fill([1, count]))
      t.equal(Boolean(reranked.data[0]), isReranked)

      // Two scores may differ by less than the rounding, so the order is checked apart from the scores.
      const texts = passages.data.map(text)
      t.strictSame(texts.toSorted(), [...expected.keys()].sort())
      const wanted = texts.map((passage) => expected.get(passage))
      t.ok(distance(scores.data, wanted) < 1e-4, 'scores', { actual: [...scores.data], wanted })
      t.strictSame(scores.data, scores.data.toSorted().reverse())
      t.strictSame(
        sources.data.map(text),
        texts.map((passage) => `page ${TEXTS.indexOf(passage)}`),
      )
    })
  }
  t.equal(statistics('cross_encoder').inference_count, 110)
})

const post = async (path, body) => JSON.parse((await call(path, JSON.stringify(body))).body)
const user = (content) => ({ role: 'user', content })
const [INSTRUCTION, VIOLIN] = [
  'Answer the question from the text, in one sentence.',
  `Text: ${TEXTS.at(-1)}\n\nQuestion: `,
]

t.test('text_embedding and relevance serve their routes, and count the tokens without padding', async (t) => {
  const input = [CLEAR, 'Hi']
  const expected = python('reference.py', { ...embedder, texts: input }, 'embed')
  const { data, usage } = await openai.embeddings.create({ model: 'text_embedding', input })
  for (const at of [0, 1]) t.ok(distance(data[at].embedding, expected[at].embedding) < 1e-5)
  t.equal(usage.prompt_tokens, expected[0].tokens + expected[1].tokens)

  const hits = found[0].hits.slice(0, 2)
  const documents = hits.map(([passage]) => TEXTS[passage]).reverse()
  const { results } = await post('/v1/rerank', { model: 'relevance', query: VAGUE, documents })
  t.strictSame(
    results.map(({ index }) => index),
    [1, 0],
  )
  t.ok(
    distance(
      results.map(({ relevance_score }) => relevance_score),
      hits.map(([, logit]) => 1 / (1 + Math.exp(-logit))),
    ) < 1e-4,
  )
  const counted = await post('/v1/rerank', { model: 'relevance', query: 'cat', documents: ['dog', 'a big dog'] })
  t.equal(counted.usage.total_tokens, 5 + 7)
})

/** The second of two equal prompts also reports cached tokens. */
const countsOf = ({ prompt_tokens, completion_tokens, total_tokens }) => [
  prompt_tokens,
  completion_tokens,
  total_tokens,
]

t.test('answer streams what its model says to the best passage, with the same usage', NEEDS_LLAMA, async (t) => {
  const options = { model: 'answer', messages: [user(CLEAR)], stream_options: { include_usage: true } }
  const stream = openai.chat.completions.stream(options)
  let pieces = 0
  const { choices, usage } = await stream.on('content', () => pieces++).finalChatCompletion()
  const messages = [{ role: 'system', content: INSTRUCTION }, user(VIOLIN + CLEAR)]
  const alone = await openai.chat.completions.create({ model: 'smollm', messages, temperature: 0, max_tokens: 100 })
  t.match(choices[0], { finish_reason: 'stop', message: { content: /fifths/ } })
  t.equal(choices[0].message.content, alone.choices[0].message.content)
  t.strictSame(countsOf(usage), countsOf(alone.usage))
  t.ok(pieces > 1)
})

t.test('earlier turns and options reach the model, and a short question finds the same', NEEDS_LLAMA, async (t) => {
  const earlier = [{ role: 'system', content: 'Be kind.' }, user(CLEAR), { role: 'assistant', content: 'In fifths.' }]
  const options = { temperature: 1.5, seed: 7, max_tokens: 5 }
  const ask = (model, content) =>
    openai.chat.completions.create({ model, messages: [...earlier, user(content)], ...options })
  const { choices, usage } = await ask('answer', [{ type: 'text', text: 'And why?' }])
  const alone = await ask('smollm', `${VIOLIN}And why?`)
  t.strictSame([choices, countsOf(usage)], [alone.choices, countsOf(alone.usage)])
  t.match([choices[0].finish_reason, usage.completion_tokens], ['length', 5])
})

t.test('a question gets a stream of text, with the sources in its first event only', NEEDS_LLAMA, async (t) => {
  const events = eventsOf(await runManual('/models/answer/', port))
  t.match(events[0], { text: String, sources: { length: 3 } })
  t.equal(events.filter(({ sources }) => sources).length, 1)
  t.equal(
    events.reduce((sum, event) => sum + event.num_output_tokens, 0),
    12,
  )
  const inputs = { question: row(CLEAR), max_tokens: { ...row(1), datatype: 'INT32' } }
  const { value } = await client.inferStream('answer', inputs)[Symbol.asyncIterator]().next()
  t.strictSame([value.outputs.text.shape, text(value.outputs.sources.data[0])], [[1, 1], `page ${TEXTS.length - 1}`])
})

t.test("bad input is the caller's error", async (t) => {
  const cases = [
    ['search/generate', { query: VAGUE, hits: -1 }, /hits must be 0 or more, not -1/],
    ['answer/generate_stream', {}, /either messages or question/],
    ['answer/generate_stream', { messages: '{}' }, /array of messages/],
    ['answer/generate_stream', { messages: JSON.stringify([user([{ type: 'image_url' }])]) }, /only text/],
    ['answer/generate_stream', { messages: '[]' }, /last message must be the user's/],
    ['answer/generate_stream', { question: CLEAR, sampling_parameters: '[1]' }, /must be a JSON object/],
    ['answer/generate_stream', { question: CLEAR, max_tokens: 0 }, /max_tokens/],
    ['answer/generate_stream', { question: `${CLEAR} `.repeat(2000) }, /context/],
  ]
  for (const [route, body, message] of cases.filter(([route]) => !NEEDS_LLAMA.skip || !route.startsWith('answer'))) {
    const response = await call(`/v2/models/${route}`, JSON.stringify(body))
    t.match([response.status, String(response.body)], [400, message])
  }
})

t.test("the manual's commands work", async (t) => {
  t.equal(JSON.parse(await runManual('/models/search/', port)).passages.length, 3)
  t.equal(JSON.parse(await runManual('/v1/rerank', port)).results[0].index, 1)
})

t.test("the manual's program prints an answer", NEEDS_LLAMA, async (t) => {
  t.match(await run(t.testdir(), 'ts', aimedAt({ http: port }, takeFrom('examples')('ts', 'OpenAI'))), /^(\S+ ){3}/)
})

t.test("set-up's index holds Python's vectors", async (t) => {
  const index = JSON.parse(readFileSync(fromRoot('models/.large/passage_index/1/passages.json'), 'utf8'))
  const some = [index[0], index[index.length >> 1], index.at(-1)]
  const expected = python('reference.py', { ...embedder, texts: some.map(({ text }) => text) }, 'embed')
  for (const [at, { embedding }] of some.entries()) t.ok(distance(embedding, expected[at].embedding) < 1e-5)
})

t.test('a page is cut into its paragraphs and list items', async (t) => {
  const words = 'one two three four five six seven eight nine ten eleven'
  const page = [
    '# Title',
    `A [link](a.md#b)\n${words}`,
    'Too short.',
    `\`\`\`sh\n# ${words}\n\n${words} twelve\n\`\`\``,
    '## Part',
    `| ${words} |`,
    `- First ${words}\n- Second\n  ${words}`,
  ]
  t.strictSame(passagesOf('page.md', page.join('\n\n')), [
    { source: 'page.md: Title', text: `A link ${words}` },
    { source: 'page.md: Part', text: `First ${words}` },
    { source: 'page.md: Part', text: `Second ${words}` },
  ])
})
