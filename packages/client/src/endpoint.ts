// One server: its pool of connections, and the requests that go to it.
import { encodeInferRequest, joinBody, JSON_LENGTH_HEADER, type InferRequest } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import { Pool, type Dispatcher } from 'undici'
import type { ClientOptions } from './options.ts'
import { sequenceHeaders } from './sequence.ts'

export const JSON_LENGTH = JSON_LENGTH_HEADER.toLowerCase()

export type Request = Dispatcher.DispatchOptions & { readonly headers: string[] }
export type TensorPost = Request & { readonly body: Buffer }

export interface EndpointOptions extends ClientOptions {
  readonly connectTimeoutMs?: number
  /** What follows the URL's own path in every request. */
  readonly root?: string
}

/** Paths are those below its root. */
export class Endpoint {
  readonly pool: Pool
  readonly #origin: string
  readonly #root: string
  /** Names and values in turn. */
  readonly #headers: readonly string[]

  constructor(url: string | URL, options: EndpointOptions) {
    const { connections, headers = {}, tls = {}, connectTimeoutMs, root = '/v2' } = options
    const text = String(url).includes('://') ? String(url) : `http://${url}`
    if (!/^https?:/i.test(text) || !URL.canParse(text)) throw invalidArgument(`'${url}' is not an http or https URL`)
    if (connections !== undefined && !(Number.isInteger(connections) && connections > 0)) {
      throw invalidArgument(`connections must be an integer of 1 or more, not ${connections}`)
    }
    const { origin, pathname, protocol } = new URL(text)
    const { ca, cert, key } = tls
    if ((ca ?? cert ?? key) !== undefined && protocol !== 'https:') {
      throw invalidArgument(`a certificate is given, but '${origin}' is not an https URL`)
    }
    if ((cert === undefined) !== (key === undefined)) throw invalidArgument('a certificate and its key go together')
    this.#origin = origin
    this.#root = pathname.replace(/\/$/, '') + root
    this.#headers = Object.entries(headers).flat()
    // A model may take any time; a caller bounds it with a signal.
    this.pool = new Pool(origin, {
      connections,
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: { ca, cert, key, timeout: connectTimeoutMs },
    })
  }

  get(path: string): Request {
    return { origin: this.#origin, method: 'GET', path: this.#root + path, headers: [...this.#headers] }
  }

  postJson(path: string, body: string | Buffer): Request {
    const headers = [...this.#headers, 'content-type', 'application/json']
    return { origin: this.#origin, method: 'POST', path: this.#root + path, headers, body }
  }

  /** The body is a copy of the inputs. */
  postTensors(path: string, request: InferRequest, binary = true): TensorPost {
    const encoded = encodeInferRequest(request, binary)
    const jsonLength = Buffer.byteLength(encoded.json)
    const headers = [...this.#headers, 'content-type', binary ? 'application/octet-stream' : 'application/json']
    if (binary) headers.push(JSON_LENGTH, String(jsonLength))
    if (request.sequence) headers.push(...sequenceHeaders(request.sequence))
    const body = joinBody(encoded, jsonLength)
    return { origin: this.#origin, method: 'POST', path: this.#root + path, headers, body }
  }
}

export function modelPath(model: string, { version }: { readonly version?: number | undefined } = {}): string {
  if (typeof model !== 'string' || model === '') throw invalidArgument('the model must be given by its name')
  const path = `/models/${encodeURIComponent(model)}`
  return version === undefined ? path : `${path}/versions/${encodeURIComponent(version)}`
}
