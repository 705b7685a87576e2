// Every request that the console makes. Paths are relative, so that it works under a proxy's prefix.
import type { ConfigJson, Graph, ModelMetadata, ServerStatus } from '@consort/protocol'
import { apiKey } from './key.ts'
import type { Bytes } from './tensor/elements.ts'
import { parseJson } from './tensor/json.ts'

export const JSON_LENGTH_HEADER = 'Inference-Header-Content-Length'
const STATUS_TIMEOUT_MS = 5000

export interface ModelId {
  readonly name: string
  /** The highest, if there is none. */
  readonly version?: string
}

export function modelPath({ name, version }: ModelId): string {
  return `v2/models/${encodeURIComponent(name)}${version ? `/versions/${encodeURIComponent(version)}` : ''}`
}

/** What the paths are relative to. */
export const serverUrl = (): URL => new URL('.', location.href)

/** An answer with any status but success. */
export class Refusal extends Error {
  /** JSON, if the request asked for it and came far enough. */
  readonly explain: unknown
  readonly status: number

  constructor(status: number, { error, explain }: { error?: unknown; explain?: unknown } = {}) {
    // The OpenAI routes give an object, and the others a text.
    const message = (error as { message?: unknown } | undefined)?.message ?? error
    super(typeof message === 'string' ? message : `The server answered with status ${status}.`)
    this.explain = explain
    this.status = status
  }
}

/** Throws the server's own message for any status but success. */
async function request(path: string, init: RequestInit): Promise<Response> {
  const key = apiKey()
  const headers = new Headers(init.headers)
  if (key) headers.set('Authorization', `Bearer ${key}`)
  const response = await fetch(path, { cache: 'no-store', ...init, headers }).catch((cause: unknown) => {
    throw new Error('The server did not answer.', { cause })
  })
  if (response.ok) return response
  const text = await response.text()
  let body: object | undefined
  try {
    // A stream that fails at once has its error as an event.
    body = (JSON.parse(text.replace(/^data:/, '').split('\n\n')[0]!) as object | null) ?? undefined
  } catch {
    // A proxy's page, of which the status says enough.
  }
  throw new Refusal(response.status, body)
}

async function get<T>(path: string, signal: AbortSignal): Promise<T> {
  return parseJson(await (await request(path, { signal })).text()) as T
}

export async function getStatus(): Promise<ServerStatus> {
  const response = await request('v2/consort/status', { signal: AbortSignal.timeout(STATUS_TIMEOUT_MS) })
  return (await response.json()) as ServerStatus
}

export const getMetadata = (model: ModelId, signal: AbortSignal) => get<ModelMetadata>(modelPath(model), signal)
export const getConfig = (model: ModelId, signal: AbortSignal) => get<ConfigJson>(`${modelPath(model)}/config`, signal)
export const getGraph = (model: ModelId, signal: AbortSignal) => get<Graph>(`${modelPath(model)}/graph`, signal)

export function postTensors(path: string, json: Bytes, tensors: Bytes[], signal: AbortSignal): Promise<Response> {
  const headers = { [JSON_LENGTH_HEADER]: String(json.length) }
  return request(path, { method: 'POST', headers, body: new Blob([json, ...tensors]), signal })
}

export function postChat(body: object, signal: AbortSignal): Promise<Response> {
  const headers = { 'Content-Type': 'application/json' }
  return request('v1/chat/completions', { method: 'POST', headers, body: JSON.stringify(body), signal })
}
