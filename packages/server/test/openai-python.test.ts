import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { aimedAt, takeFrom } from '../../../scripts/test/docs-snippets/blocks.ts'
import { embedder, generator } from './openai-support.ts'
import { serveHttp } from './support.ts'

t.test("OpenAI's Python client, LangChain and the manual's code work unchanged", async (t) => {
  const take = takeFrom('openai')
  const parrot = { config: take('protobuf'), files: { '1/model.js': take('js') } }
  const { port } = await serveHttp(t, { embedder: embedder(8), chat: generator, parrot })
  const blocks = ['from openai', 'from langchain'].map((words) => aimedAt({ http: port }, take('python', words)))
  // Nothing is inherited, since these libraries take addresses, proxies and tracing from the environment.
  const env = { HTTP_ADDRESS: `127.0.0.1:${port}`, MANUAL: JSON.stringify(blocks) }
  const script = fileURLToPath(new URL('openai_clients.py', import.meta.url))
  const { stderr } = await promisify(execFile)(PYTHON, ['-B', script], { env })
  t.match(stderr, /Ran [1-9]\d* tests.*\s+OK/)
})
