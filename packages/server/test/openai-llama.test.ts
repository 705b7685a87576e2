// What the OpenAI routes make of a language model's refusals and counts.
import { join } from 'node:path'
import OpenAI from 'openai'
import t from 'tap'
import { NEEDS_LLAMA, writeLanguageModel } from '../../../scripts/llama.ts'
import { template, user, writeTinyModel } from '../../runtime/test/llama-support.ts'
import { repository } from '../../runtime/test/support.ts'
import { serveHttp } from './support.ts'

t.test('a language model on the routes', NEEDS_LLAMA, async (t) => {
  const folder = repository(t)
  writeLanguageModel(folder, 'tiny', writeTinyModel(join(repository(t), 'tiny.gguf'), template()), { slots: 1 })
  const { port } = await serveHttp(t, folder)
  const client = new OpenAI({ baseURL: `http://127.0.0.1:${port}/v1`, apiKey: 'none', maxRetries: 0 })
  const chat = (fields) => client.chat.completions.create({ model: 'tiny', messages: user('@words'), ...fields })

  await t.test('reused tokens are in the usage', async (t) => {
    const usage = { prompt_tokens: 8, completion_tokens: 1, total_tokens: 9 }
    t.strictSame((await chat({ max_tokens: 1 })).usage, usage)
    t.strictSame((await chat({ max_tokens: 1 })).usage, { ...usage, prompt_tokens_details: { cached_tokens: 7 } })
  })

  await t.test('a refusal names its field', async (t) => {
    const [schema, long] = [{ multipleOf: 2 }, 'x'.repeat(2000)]
    const tool = (name, parameters?) => ({ type: 'function', function: { name, parameters } })
    for (const fields of [
      { response_format: { type: 'json_schema', json_schema: { name: 'even', schema } } },
      { tools: [tool('f', { properties: { count: schema } })] },
      { tools: [tool('a b')] },
      { tools: [tool('f'), tool('f')] },
      { messages: user([{ type: 'image_url' }]) },
      { messages: user(long) },
    ]) {
      await t.rejects(chat(fields), { status: 400, param: Object.keys(fields)[0] })
    }
    await t.rejects(client.completions.create({ model: 'tiny', prompt: long }), { status: 400, param: 'prompt' })
  })
})
