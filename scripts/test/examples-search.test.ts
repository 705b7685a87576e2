// search and answer, over passages of the test's own, so that an edit to the manual changes nothing here.
import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { repository, row } from '../../packages/runtime/test/support.ts'
import { serveHttp } from '../../packages/server/test/support.ts'
import { SOURCES } from '../examples/catalog.ts'
import { LARGE_SOURCES } from '../examples/large.ts'
import { indexPassages, passagesOf } from '../examples/passages.ts'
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

const large = readdirSync(fromRoot('models/.large')).filter((name) => name !== 'passage_index')
const steps = ['text_embedding', 'tokenizer', 'minilm', 'pooling', ...large.map((name) => `.large/${name}`)]
const folder = linkExamples(repository(t), steps)
cpSync(fromRoot('models/.large/passage_index'), join(folder, 'passage_index'), { recursive: true })
writeFileSync(join(folder, 'passage_index/1/passages.json'), await indexPassages(PASSAGES, fromRoot('models')))
const { port, client, call, statistics } = await serveHttp(t, folder)

const embedder = { model: downloaded(SOURCES.minilm), tokenizer: downloaded(SOURCES.minilmTokenizer) }
const text = (bytes) => Buffer.from(bytes).toString()
const distance = (a, b) => b.reduce((worst, value, index) => Math.max(worst, Math.abs(value - a[index])), 0)
const eventsOf = (body) => [...String(body).matchAll(/^data: (.*)$/gm)].map(([, json]) => JSON.parse(json))

const searchInPython = (queries) =>
  python(
    'reference_text.py',
    {
      embedder,
      weights: downloaded(LARGE_SOURCES.crossEncoder),
      tokenizer: downloaded(LARGE_SOURCES.crossEncoderTokenizer),
      passages: TEXTS,
      queries,
    },
    'search',
  )

const writeInPython = (prompts) =>
  python(
    'reference_text.py',
    { weights: downloaded(LARGE_SOURCES.gpt2), tokenizer: downloaded(LARGE_SOURCES.gpt2Tokenizer), prompts },
    'write',
  )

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

t.test('answer streams what NumPy writes, with the sources in its first event only', async (t) => {
  const best = found[0].hits.slice(0, 3).map(([passage]) => PASSAGES[passage])
  const prompt = [...best.map(({ text }) => text), `The answer to the question "${VAGUE}" is that`].join('\n\n')
  // The second is continued with a closing quote, whose bytes span two tokens, and then a line break.
  const [answer, quote] = writeInPython([
    [prompt, 6],
    ['The end.', 6],
  ])

  const response = await call('/v2/models/answer/generate_stream', JSON.stringify({ question: VAGUE, max_tokens: 6 }))
  const events = eventsOf(response.body)
  t.equal(events.map(({ text }) => text).join(''), answer.text)
  t.strictSame(
    events.map(({ sources }) => sources),
    [best.map(({ source }) => source), ...new Array(5).fill(undefined)],
  )

  const ids = (data) => ({ shape: [1, data.length], data: BigInt64Array.from(data, BigInt) })
  let past = { shape: [12, 12, 0, 64], data: new Float32Array() }
  let logits
  for (const part of [answer.ids, answer.written.slice(0, 4), answer.written.slice(4, 5)]) {
    ;({ logits, present: past } = (await client.infer('distilgpt2', { input_ids: ids(part), past })).outputs)
  }
  t.ok(distance(logits.data, answer.logits) < 1e-3, 'every logit, through the cache')

  const pieces = []
  for (const item of eventsOf(
    (await call('/v2/models/writer/generate_stream', JSON.stringify({ input_ids: quote.ids }))).body,
  )) {
    const inputs = { ids: ids([item.ids].flat()), previous_ids: ids([item.previous_ids].flat()) }
    pieces.push(text((await client.infer('gpt2_decoder', inputs)).outputs.text.data[0]))
  }
  t.strictSame([pieces, quote.text], [['', '”', '\n'], '”\n'])
})

t.test("bad input is the caller's error", async (t) => {
  const cases = [
    ['search/generate', { query: VAGUE, hits: -1 }, /hits must be 0 or more, not -1/],
    ['answer/generate_stream', { question: CLEAR, max_tokens: 0 }, /at least 1 token.* not \d+ and 0/],
    ['answer/generate_stream', { question: `${CLEAR} `.repeat(200) }, /together at most 1024/],
  ]
  for (const [route, body, message] of cases) {
    const response = await call(`/v2/models/${route}`, JSON.stringify(body))
    t.match([response.status, String(response.body)], [400, message])
  }
})

t.test("the manual's commands work", async (t) => {
  t.equal(JSON.parse(await runManual('search', port)).passages.length, 3)
  t.match(eventsOf(await runManual('answer', port))[0], { text: String, sources: { length: 3 } })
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
