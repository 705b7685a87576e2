// The README's first command as a user runs it, with the real models from the hub, and OpenAI's client.
import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import OpenAI from 'openai'
import t from 'tap'
import { FREE_PORTS, launch } from '../../packages/cli/test/support.ts'
import { NEEDS_FRAMEWORKS } from '../../packages/runtime/test/frameworks-support.ts'
import { repository } from '../../packages/runtime/test/support.ts'
import { SOURCES } from '../examples/catalog.ts'
import { NEEDS_LLAMA, smolLm } from '../llama.ts'
import { FRAMEWORKS_PYTHON } from '../python.ts'
import { downloaded, fromRoot, python } from './support.ts'

const [EMBEDDER, RERANKER] = ['sentence-transformers/all-MiniLM-L6-v2', 'cross-encoder/ms-marco-MiniLM-L6-v2']
const QUESTION = 'What is the capital of France?'
const DOCUMENTS = ['A violin has four strings.', 'Paris is the capital of France.']

t.test(
  'one command serves an embedder, a reranker and a chat model',
  { ...NEEDS_LLAMA, skip: NEEDS_LLAMA.skip || NEEDS_FRAMEWORKS.skip },
  async (t) => {
    const cwd = repository(t)
    symlinkSync(await smolLm('Q8_0'), join(cwd, 'chat.gguf'))
    // The downloads are kept between runs, but the models are made anew.
    const env = { ...process.env, XDG_CACHE_HOME: cwd, HF_HUB_CACHE: fromRoot('.cache/downloads/hub') }
    const models = [EMBEDDER, RERANKER, './chat.gguf'].flatMap((source) => ['--model', source])
    const server = launch(t, ['serve', ...models, '--python', FRAMEWORKS_PYTHON, ...FREE_PORTS], { cwd, env })
    // `logged` gives up after a minute, and two downloads and exports may take longer.
    let hasEnded = false
    const ended = server.status.then(() => (hasEnded = true))
    while (!hasEnded && !server.lines.some((line) => line.includes('Started HTTPService')))
      await Promise.race([once(server.child.stderr, 'data'), ended])
    const { port } = await server.logged(/Started HTTPService/)
    const client = new OpenAI({ baseURL: `http://127.0.0.1:${port}/v1`, apiKey: 'unused', maxRetries: 0 })

    const { data: listed } = await client.models.list()
    for (const name of [EMBEDDER, RERANKER, 'chat'])
      t.ok(
        listed.some(({ id }) => id === name),
        name,
      )

    const job = { model: downloaded(SOURCES.minilm), tokenizer: downloaded(SOURCES.minilmTokenizer), texts: DOCUMENTS }
    const expected = python('reference.py', job, 'embed')
    const { data, usage } = await client.embeddings.create({ model: EMBEDDER, input: DOCUMENTS })
    for (const [index, { embedding }] of expected.entries())
      t.ok(embedding.every((value, at) => Math.abs(value - data[index].embedding[at]) < 1e-4))
    t.equal(usage.prompt_tokens, expected[0].tokens + expected[1].tokens)

    const readme = { model: EMBEDDER, input: 'One call, three models.' }
    const curl = ['--silent', `127.0.0.1:${port}/v1/embeddings`, '-d', JSON.stringify(readme)]
    t.equal(JSON.parse((await promisify(execFile)('curl', curl)).stdout).data[0].embedding.length, 384)

    const { results } = await client.post('/rerank', {
      body: { model: RERANKER, query: QUESTION, documents: DOCUMENTS },
    })
    t.strictSame(
      results.map(({ index, relevance_score }) => [index, relevance_score.toFixed(1)]),
      [
        [1, '1.0'],
        [0, '0.0'],
      ],
    )

    const messages = [{ role: 'user', content: QUESTION }]
    const request = { model: 'chat', messages, temperature: 0, max_tokens: 12, stream_options: { include_usage: true } }
    t.match(await client.chat.completions.stream(request).finalChatCompletion(), {
      choices: [{ message: { content: /Paris/ }, finish_reason: 'length' }],
      usage: { prompt_tokens: 37, completion_tokens: 12 },
    })
  },
)
