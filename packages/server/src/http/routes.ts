import { DRAINING_HEADER, memoize } from '@consort/protocol'
import { ConsortError, invalidArgument } from '@consort/tensor'
import type { Api } from '../access/apis.ts'
import { isServerReady, modelMetadata, parseVersion, serverMetadata } from '../answers.ts'
import { consoleRoute } from './console.ts'
import { JSON_TYPE, type Exchange } from './exchange.ts'
import { generateStream, inferStream } from './event-stream.ts'
import { generate } from './generate.ts'
import { infer } from './infer.ts'
import { complete } from './openai/generation.ts'
import { describeModel, listModels } from './openai/models.ts'
import { embeddings, rerank } from './openai/rows.ts'
import type { Context } from './options.ts'
import { repositoryIndex, repositoryLoad, repositoryUnload } from './repository.ts'
import { logging, traceSetting } from './settings.ts'
import { sharedMemoryRoute } from './shared-memory.ts'
import { modelGraph, serverStatus } from './status.ts'

/** The model that a path names. */
export interface Target {
  readonly name: string
  readonly version: number | undefined
}

export interface Route<Arguments> {
  /** Decides who may call it. */
  readonly api: Api
  readonly method: 'GET' | 'POST' | 'GET, POST'
  readonly handle: (exchange: Exchange, target: Arguments) => void
}

const DRAINING = { [DRAINING_HEADER]: 'true' }

const SERVER_ROUTES = new Map<string, Route<undefined>>([
  ['/v2', json('metadata', serverMetadata)],
  ['/v2/health/live', probe('health', async ({ service }) => service.live)],
  ['/v2/health/ready', probe('health', isServerReady)],
  ['/v2/models/stats', json('statistics', ({ service }) => ({ model_stats: service.statistics() }))],
  ['/v2/trace/setting', { api: 'trace', method: 'GET, POST', handle: traceSetting }],
  ['/v2/logging', { api: 'logging', method: 'GET, POST', handle: logging }],
  ['/v2/repository/index', { api: 'model-repository', method: 'POST', handle: repositoryIndex }],
  ['/v2/consort/status', laterJson('status', serverStatus)],
  ['/v2/consort/workers', json('statistics', ({ service }) => ({ workers: service.workers() }))],
  ['/v2/consort/memory', json('statistics', ({ service }) => service.memoryStatus())],
  ['/v1/models', json('metadata', ({ service }) => listModels(service))],
  ['/v1/embeddings', { api: 'inference', method: 'POST', handle: embeddings }],
  ['/v1/chat/completions', { api: 'inference', method: 'POST', handle: (exchange) => complete(exchange, 'chat') }],
  ['/v1/completions', { api: 'inference', method: 'POST', handle: (exchange) => complete(exchange, 'completions') }],
  // Jina's clients expect the documents back unless they say otherwise, and those of Cohere's second version do not.
  ['/v1/rerank', { api: 'inference', method: 'POST', handle: (exchange) => rerank(exchange, true) }],
  ['/v2/rerank', { api: 'inference', method: 'POST', handle: (exchange) => rerank(exchange, false) }],
])

/** By what follows `/v2/models/NAME` or `/v2/models/NAME/versions/N`. */
const MODEL_ROUTES = new Map<string, Route<Target>>([
  ['', json('metadata', ({ service }, { name, version }) => modelMetadata(service.model(name, version), version))],
  ['/ready', probe('model-ready', ({ service }, { name, version }) => service.model(name, version).isReady())],
  ['/config', json('model-config', ({ service }, { name, version }) => service.model(name, version).config.json)],
  ['/graph', json('model-config', modelGraph)],
  [
    '/stats',
    json('statistics', ({ service }, { name, version }) => ({ model_stats: service.statistics(name, version) })),
  ],
  ['/trace/setting', { api: 'trace', method: 'GET, POST', handle: traceSetting }],
  ['/infer', { api: 'inference', method: 'POST', handle: infer }],
  ['/infer_stream', { api: 'inference', method: 'POST', handle: inferStream }],
  ['/generate', { api: 'inference', method: 'POST', handle: generate }],
  ['/generate_stream', { api: 'inference', method: 'POST', handle: generateStream }],
])

function json<Arguments>(api: Api, read: (context: Context, target: Arguments) => unknown): Route<Arguments> {
  return { api, method: 'GET', handle: (exchange, target) => exchange.sendJson(read(exchange.context, target)) }
}

function laterJson(api: Api, read: (context: Context) => Promise<unknown>): Route<undefined> {
  return { api, method: 'GET', handle: (exchange) => exchange.sendLater(read(exchange.context)) }
}

/** KServe answers a question of health with the status alone. */
function probe<Arguments>(
  api: Api,
  holds: (context: Context, target: Arguments) => Promise<boolean>,
): Route<Arguments> {
  return {
    api,
    method: 'GET',
    handle: (exchange, target) =>
      void holds(exchange.context, target).then(
        (isSo) => exchange.send(isSo ? 200 : 400, exchange.context.service.draining ? DRAINING : undefined),
        (error: unknown) => exchange.failWith(error),
      ),
  }
}

const MODELS = '/v2/models/'
const OPENAI_MODELS = '/v1/models/'
const CONTROL = /^\/v2\/repository\/models\/([^/]+)\/(load|unload)$/
const VERSIONS = '/versions/'

export function route(exchange: Exchange): void {
  const { url } = exchange
  const method = exchange.request.method!
  const found = endpointOf(url)
  if (method === found.method || found.method.split(', ').includes(method)) return found.handle(exchange, undefined)
  exchange.sendError(405, `${url} takes ${found.method}, not ${method}`, { ...JSON_TYPE, Allow: found.method })
}

export function apiOf(url: string): Api {
  try {
    return endpointOf(url).api
  } catch {
    return 'unknown'
  }
}

const endpointOf = memoize((url) => {
  const found = find(url.slice(0, indexOrEnd(url, '?', 0)))
  if (found) return found
  throw new ConsortError('NOT_FOUND', `there is no route ${url}`)
})

/** Goes by the path alone, so its answer holds whatever is loaded. */
function find(path: string): Route<undefined> | undefined {
  if (path.startsWith(OPENAI_MODELS)) {
    const id = decodeName(path.slice(OPENAI_MODELS.length))
    return json('metadata', ({ service }) => describeModel(service, id))
  }
  return (
    SERVER_ROUTES.get(path) ??
    (path.startsWith(MODELS) ? modelRoute(path) : (controlRoute(path) ?? sharedMemoryRoute(path) ?? consoleRoute(path)))
  )
}

function modelRoute(path: string): Route<undefined> | undefined {
  let end = indexOrEnd(path, '/', MODELS.length)
  const name = decodeName(path.slice(MODELS.length, end))
  let version: number | undefined
  if (path.startsWith(VERSIONS, end)) {
    const start = end + VERSIONS.length
    end = indexOrEnd(path, '/', start)
    version = parseVersion(path.slice(start, end))
  }
  const found = MODEL_ROUTES.get(path.slice(end))
  const target = { name, version }
  return found && { ...found, handle: (exchange) => found.handle(exchange, target) }
}

function controlRoute(path: string): Route<undefined> | undefined {
  const [, segment, action] = CONTROL.exec(path) ?? []
  if (!segment) return undefined
  const name = decodeName(segment)
  return {
    api: 'model-repository',
    method: 'POST',
    handle: (exchange) => (action === 'load' ? repositoryLoad : repositoryUnload)(exchange, name),
  }
}

function indexOrEnd(text: string, character: string, from: number): number {
  const index = text.indexOf(character, from)
  return index === -1 ? text.length : index
}

export function decodeName(segment: string, kind = 'model'): string {
  try {
    return segment.includes('%') ? decodeURIComponent(segment) : segment
  } catch {
    throw invalidArgument(`the ${kind} name '${segment}' is not valid percent-encoded UTF-8`)
  }
}
