// A hub on loopback, and models that need no Python.
import { createHash } from 'node:crypto'
import { once } from 'node:events'
import { mkdirSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { dirname, join } from 'node:path'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { repository } from '../../runtime/test/support.ts'
import { addModel, parseSource } from '../dist/index.js'

export function add(text, folder, { as = undefined, ...more } = {}) {
  const context = { signal: new AbortController().signal, onStep() {}, onProgress() {}, ...more }
  return Promise.resolve(text)
    .then(parseSource)
    .then((source) => addModel(source, folder, as ?? source.name, context))
}

const bytesOf = (content) =>
  Buffer.from(typeof content === 'string' || ArrayBuffer.isView(content) ? content : JSON.stringify(content))

/** `files` maps names to text, bytes or JSON. One that is undefined is left out. */
export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files).filter(([, content]) => content !== undefined)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), bytesOf(content))
  }
  return folder
}

/** Every token's vector is [its id, `mark`]. */
export function embedderGraph(mark = 1, { mask = 'attention_mask', length = -1, weights = undefined } = {}) {
  const graph = new Graph()
  const ids = graph.input('input_ids', 'INT64', [-1, length])
  graph.input(mask, 'INT64', [-1, length])
  const rows = [0, 1, 2, 3, 4, 5].flatMap((id) => [id, mark])
  const table = weights ? graph.externalConstant('FP32', [6, 2], weights) : graph.constant('FP32', [6, 2], rows)
  graph.output('last_hidden_state', 'FP32', [-1, length, 2], graph.node('Gather', [table, ids]))
  return graph.serialize()
}

/** It gives [3, mark] for 'a'. */
export const embedder = (mark = 1) => ({
  'config.json': { architectures: ['BertModel'], model_type: 'bert', hidden_size: 2, vocab_size: 6 },
  'vocab.txt': '[PAD]\n[UNK]\n[CLS]\n[SEP]\na\nb\n',
  'onnx/model.onnx': embedderGraph(mark),
})

export const modules = (...types) =>
  types.map((type, at) => ({ type: `sentence_transformers.models.${type}`, path: at === 0 ? '' : `${at}_${type}` }))

export const gguf = (text) => `GGUF${text}`

const hash = (algorithm, ...parts) => parts.reduce((sum, part) => sum.update(part), createHash(algorithm)).digest('hex')

async function listen(t, handle) {
  const server = createServer(handle)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const close = () => (server.close(), server.closeAllConnections())
  t.teardown(close)
  return { url: `http://127.0.0.1:${server.address().port}`, close }
}

/**
 * `models` maps ids to `{ revisions: { main: files }, token, isGated }`. As on the real hub, weights and a list's second
 * page come from another origin. `hub.send`, if it is set, sends the weights. `hub.env` has an empty cache.
 */
export async function startHub(t, models) {
  const hub = { requests: [], elsewhere: [], send: undefined }
  const stored = new Map()
  const store = await listen(t, (request, response) => {
    hub.elsewhere.push(request.headers)
    const bytes = stored.get(request.url)
    if (request.url.startsWith('/page')) return response.end(bytes)
    const start = Number(/bytes=(\d+)-/.exec(request.headers.range ?? '')?.[1] ?? 0)
    response.statusCode = start > 0 ? 206 : 200
    if (hub.send) hub.send(response, bytes, start)
    else response.end(bytes.subarray(start))
  })

  const { url, close } = await listen(t, (request, response) => {
    const path = request.url.split('?')[0]
    hub.requests.push(`${request.method} ${path}`)
    const refuse = (status, code) => response.writeHead(status, code && { 'x-error-code': code }).end()
    const match = /^(?:\/api\/models)?\/([^/]+\/[^/]+)(?:\/(revision|tree|resolve)\/([^/]+)\/?(.*))?$/.exec(path)
    const [, id, route = 'revision', revision = 'main', name] =
      match?.map((part) => part && decodeURIComponent(part)) ?? []
    const { revisions, token, isGated } = models[id] ?? {}
    const isAllowed = !token || request.headers.authorization === `Bearer ${token}`
    if (!revisions || (!isAllowed && !isGated)) return refuse(401)
    if (!isAllowed && route === 'resolve') return refuse(403, 'GatedRepo')

    const found = Object.keys(revisions).find((one) => one === revision || commitOf(revisions[one]) === revision)
    if (!found) return refuse(404, 'RevisionNotFound')
    const commit = commitOf(revisions[found])
    const entries = Object.entries(revisions[found]).map(([path, content]) => {
      const bytes = bytesOf(content)
      const lfs = /\.(onnx|gguf)$/.test(path) && { oid: hash('sha256', bytes), size: bytes.length, pointerSize: 130 }
      stored.set(`/${lfs.oid}`, bytes)
      return {
        type: 'file',
        path,
        size: bytes.length,
        oid: hash('sha1', `blob ${bytes.length}\0`, bytes),
        ...(lfs && { lfs }),
      }
    })
    if (route === 'revision') return response.end(JSON.stringify({ id, sha: commit }))
    if (route === 'tree') {
      stored.set(`/page-${commit}`, JSON.stringify(entries.slice(1)))
      response.setHeader('link', `<${store.url}/page-${commit}>; rel="next"`)
      return response.end(JSON.stringify(entries.slice(0, 1)))
    }
    const entry = entries.find(({ path }) => path === name)
    if (!entry) return refuse(404, 'EntryNotFound')
    const headers = {
      'x-repo-commit': commit,
      'x-linked-etag': entry.lfs?.oid ?? entry.oid,
      'x-linked-size': entry.size,
    }
    if (entry.lfs) response.writeHead(302, { ...headers, location: `${store.url}/${entry.lfs.oid}` }).end()
    else response.writeHead(200, { ...headers, 'content-length': entry.size }).end(bytesOf(revisions[found][name]))
  })

  const home = repository(t)
  const inherited = Object.entries(process.env).filter(([name]) => !/^(HF_|HUGGING)|_proxy$/i.test(name))
  const env = { ...Object.fromEntries(inherited), HF_ENDPOINT: `${url}/`, XDG_CACHE_HOME: home }
  const downloads = () => hub.requests.filter((line) => /^GET .*\/resolve\//.test(line))
  return Object.assign(hub, { env, home, close, downloads })
}

export const commitOf = (files) => hash('sha1', ...Object.entries(files).flat().map(bytesOf))
