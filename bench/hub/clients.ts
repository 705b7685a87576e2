// One request of each workload, over the routes that every contender has.
import { Readable } from 'node:stream'
import { createInterface } from 'node:readline'
import { request } from 'undici'

export interface Endpoint {
  readonly url: string
  readonly model: string
}

export interface Chat {
  readonly firstTokenMs: number
  readonly tokens: number
}

/** In base64, as OpenAI's own clients ask for them. */
export async function embed(endpoint: Endpoint, input: readonly string[]): Promise<Float32Array[]> {
  const body = await post(endpoint, 'embeddings', { input, encoding_format: 'base64' })
  const { data } = (await body.json()) as { data: { embedding: string }[] }
  return data.map(({ embedding }) => new Float32Array(Uint8Array.from(Buffer.from(embedding, 'base64')).buffer))
}

/** Gives the scores in the order of the documents. */
export async function rerank(endpoint: Endpoint, query: string, documents: readonly string[]): Promise<number[]> {
  const body = await post(endpoint, 'rerank', { query, documents, return_documents: false })
  const { results } = (await body.json()) as { results: { index: number; relevance_score: number }[] }
  return results.sort((a, b) => a.index - b.index).map((result) => result.relevance_score)
}

export async function chat(endpoint: Endpoint, content: string, maxTokens: number): Promise<Chat> {
  const sentMs = performance.now()
  const body = await post(endpoint, 'chat/completions', {
    messages: [{ role: 'user', content }],
    max_tokens: maxTokens,
    temperature: 0,
    stream: true,
    stream_options: { include_usage: true },
  })
  let firstTokenMs: number | undefined
  let tokens: number | undefined
  for await (const line of createInterface(Readable.from(body))) {
    if (!line.startsWith('data: {')) continue
    const chunk = JSON.parse(line.slice('data: '.length)) as {
      choices?: { delta: { content?: string | null } }[]
      usage?: { completion_tokens: number } | null
    }
    if (chunk.choices?.[0]?.delta.content) firstTokenMs ??= performance.now() - sentMs
    tokens = chunk.usage?.completion_tokens ?? tokens
  }
  if (firstTokenMs === undefined || !tokens) throw new Error(`a chat with ${endpoint.url} ended with no text or usage`)
  return { firstTokenMs, tokens }
}

async function post({ url, model }: Endpoint, route: string, fields: object) {
  const { statusCode, body } = await request(`${url}/v1/${route}`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ model, ...fields }),
    // llama.cpp's server closes the connection after a stream, though its headers say that it stays open.
    reset: 'stream' in fields,
  })
  if (statusCode !== 200) throw new Error(`${url}/v1/${route} answered ${statusCode}: ${await body.text()}`)
  return body
}
