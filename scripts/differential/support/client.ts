// One server as the suite sees it. Every answer is plain data: `ok`, a `status`, and the content or an `error`.
import { parseJson, stringifyJson } from '../../../packages/protocol/dist/index.js'
import { connectGrpc } from '../../../packages/server/test/grpc-support.ts'
import { bytesOf, show } from './tensors.ts'

const JSON_LENGTH = 'inference-header-content-length'
const PLAIN = { longs: Number, enums: String, defaults: true }

/** The ways to send one request for one response, each a method of a client. */
export const WIRES = ['json', 'binary', 'grpc']

export const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value, key)]))
export const keyBy = (list, keyOf) => Object.fromEntries(list.map((each) => [keyOf(each), each]))

export async function connect(t, server) {
  const channel = await connectGrpc(t, server.grpcAddress)

  async function http(method, path, body?, headers = {}) {
    const sent = typeof body === 'object' && !Buffer.isBuffer(body) ? stringifyJson(body) : body
    const response = await fetch(server.url + path, { method, body: sent, headers })
    const bytes = Buffer.from(await response.arrayBuffer())
    const { status, ok } = response
    if (!ok) return { ok, status, error: bytes.toString() }
    const type = response.headers.get('content-type')
    if (type?.startsWith('text/event-stream')) return { ok, status, type, events: eventsIn(bytes) }
    const length = Number(response.headers.get(JSON_LENGTH) ?? bytes.length)
    const json = length === 0 ? undefined : parseJson(bytes.subarray(0, length))
    return { ok, status, body: json?.outputs && json.model_name ? withOutputs(json, bytes.subarray(length)) : json }
  }

  async function exchange(method, requests, headers = {}) {
    const call = channel.open(method, { te: 'trailers', ...headers })
    call.send(...requests)
    call.stream.end()
    const [, status, error] = /^(\w+) ?(.*)/s.exec(await call.status)
    const messages = call.messages.map((message) => message.$type.toObject(message, PLAIN))
    return status === 'OK' ? { ok: true, status, messages } : { ok: false, status, error, messages }
  }

  async function rpc(method, fields = {}, headers?) {
    const { messages, ...answer } = await exchange(method, [fields], headers)
    return answer.ok ? { ...answer, body: method === 'ModelInfer' ? fromGrpc(messages[0]) : messages[0] } : answer
  }

  const get = (path) => http('GET', path)
  const post = (path, body = {}, headers?) => http('POST', path, body, headers)
  return {
    ...server,
    http,
    get,
    post,
    rpc,
    json: (request) =>
      post(
        `${pathOf(request)}/infer`,
        toJson(request, ({ data }) => ({ data })),
        request.headers,
      ),
    binary(request) {
      const { body, headers } = toBinary(request)
      return post(`${pathOf(request)}/infer`, body, { ...headers, ...request.headers })
    },
    grpc: (request) => rpc('ModelInfer', toGrpc(request), request.headers),
    /** Sends all on one call. The responses are kept by id, since those of different requests may interleave. */
    async stream(requests, headers?) {
      const { messages, ...answer } = await exchange('ModelStreamInfer', requests.map(toGrpc), headers)
      const responses = {}
      for (const { error_message: error, infer_response: response } of messages) {
        ;(responses[response?.id ?? ''] ??= []).push({ ok: !error, error, ...(response && fromGrpc(response)) })
      }
      return { ...answer, responses }
    },
  }
}

export const pathOf = ({ model, version }) => `/v2/models/${model}${version ? `/versions/${version}` : ''}`
const outputsOf = ({ outputs }) => outputs?.map((each) => (typeof each === 'string' ? { name: each } : each))
/** Inputs are an object, or its entries where a name is to be repeated. */
const inputsOf = ({ inputs }) =>
  (Array.isArray(inputs) ? inputs : Object.entries(inputs)).map(([name, input]) => ({ name, ...input }))

function toJson(request, contentOf) {
  const inputs = inputsOf(request).map((input) => {
    const { name, datatype, shape, parameters } = input
    return { name, datatype, shape, ...(parameters ? { parameters } : contentOf(input)) }
  })
  return { id: request.id, parameters: request.parameters, inputs, outputs: outputsOf(request) }
}

export function toBinary(request) {
  const outputs = outputsOf(request)?.map((each) => ({
    ...each,
    parameters: { ...each.parameters, binary_data: true },
  }))
  const parameters = { ...request.parameters, binary_data_output: true }
  const sizeOf = (input) => ({ parameters: { binary_data_size: bytesOf(input).length } })
  const json = Buffer.from(stringifyJson(toJson({ ...request, outputs, parameters }, sizeOf)))
  return { body: Buffer.concat([json, ...inputsOf(request).map(bytesOf)]), headers: { [JSON_LENGTH]: json.length } }
}

function toGrpc(request) {
  const parameterOf = (value) => {
    if (typeof value === 'number') return Number.isInteger(value) ? { int64_param: value } : { double_param: value }
    return typeof value === 'object' ? value : { [typeof value === 'string' ? 'string_param' : 'bool_param']: value }
  }
  const typed = (owner) => ({ ...owner, parameters: mapValues(owner.parameters ?? {}, parameterOf) })
  const inputs = inputsOf(request)
  return {
    ...typed(request),
    model_name: request.model,
    model_version: `${request.version ?? ''}`,
    inputs: inputs.map(typed),
    outputs: outputsOf(request)?.map(typed),
    raw_input_contents: inputs.filter((input) => input.data || input.bytes).map(bytesOf),
  }
}

// Outputs are kept by name, as clients read them.
function withOutputs(body, tail) {
  let at = 0
  const outputs = body.outputs.map((output) => {
    const size = output.parameters?.binary_data_size
    return size === undefined ? output : { ...output, bytes: show(output.datatype, tail.subarray(at, (at += size))) }
  })
  return { ...body, outputs: keyBy(outputs, ({ name }) => name), unreadBytes: tail.length - at }
}

function fromGrpc({ outputs, raw_output_contents: contents, ...rest }) {
  const filled = outputs.map((output, at) => ({
    ...output,
    bytes: contents[at] && show(output.datatype, contents[at]),
  }))
  return { ...rest, outputs: keyBy(filled, ({ name }) => name) }
}

function eventsIn(bytes) {
  const events = [...bytes.toString().matchAll(/^data: (.*)\n\n/gm)].map(([, json]) => parseJson(Buffer.from(json)))
  return events.map((event) => ({ ok: !event.error, ...event }))
}
