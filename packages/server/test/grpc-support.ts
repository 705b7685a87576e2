// A gRPC front, and a client on bare HTTP/2 that reads only when its test says so.
import { once } from 'node:events'
import { connect, constants } from 'node:http2'
import { gunzipSync } from 'node:zlib'
import { encodeFrame, grpcSchema } from '@consort/protocol'
import { startGrpc } from '@consort/server'
import { status } from '@grpc/grpc-js'
import { hangUp } from '../../../scripts/http2.ts'
import { addGraph, javascript, onnx, recordingLog, serve, tensor, until } from '../../runtime/test/support.ts'
import { BUDGET_BYTES, FRONT_OPTIONS } from './support.ts'

const HEALTH = grpcSchema().lookupService('Health')

export const MODELS = {
  add: onnx(addGraph()),
  /** Streams 1 to X, each `width` times over, and then fails if told to. */
  count: javascript(
    `export async function* execute({ inputs, parameters: { width = 1, fail } }) {
      for (let n = 1; n <= inputs.X.data[0]; n++) yield { Y: { shape: [1, width], data: new Float32Array(width).fill(n) } }
      if (fail) throw new Error('told to fail')
    }`,
    {
      decoupled: true,
      outputs: [tensor('Y', 'FP32', [-1])],
      extra: 'parameters { key: "max_concurrent_executions" value { string_value: "8" } }',
    },
  ),
}

export const EMPTY_FINAL = { triton_enable_empty_final_response: { bool_param: true } }

/** The fields of a request that gives a model X. */
export function ask(model_name, x, more = {}) {
  const inputs = [{ name: 'X', datatype: 'FP32', shape: [1, 1], contents: { fp32_contents: [x] } }]
  return { model_name, id: `${model_name}${x}`, inputs, ...more }
}

/** A streamed message as a line: the id, the first element or the error, and the final flag if there is one. */
function summary({ error_message, infer_response: { id, parameters, raw_output_contents } }) {
  const flag = parameters.triton_final_response?.bool_param
  const content = error_message ? `error: ${error_message}` : raw_output_contents[0]?.readFloatLE()
  return [id, content, flag === undefined ? 'refused' : flag ? 'final' : undefined]
    .filter((x) => x !== undefined)
    .join(' ')
}

export async function serveGrpc(t, models, options = {}) {
  const server = await serve(t, models, { memoryBudget: BUDGET_BYTES, exitOnError: false })
  const memory = () => server.runtime.memoryStatus()
  return { ...server, memory, ...(await openGrpc(t, server.runtime, options)) }
}

export async function openGrpc(t, service, options = {}) {
  const log = recordingLog()
  const front = await startGrpc(service, { ...FRONT_OPTIONS, log, ...options })
  t.teardown(() => (front.destroy(), front.close()))
  const address = `127.0.0.1:${front.addresses[0].port}`
  return { front, address, log: log.lines, ...(await connectGrpc(t, address)) }
}

export async function connectGrpc(t, address) {
  const session = connect(`http://${address}`).on('error', () => {})
  t.teardown(() => hangUp(session))
  await once(session, 'remoteSettings')

  /** `status` gives the code's name and the details, once all the messages have been read. */
  function open(name, headers = {}, { paused = false } = {}) {
    const method = grpcSchema().lookup(`${name in HEALTH.methods ? 'Health' : 'GRPCInferenceService'}.${name}`)
    const path = `/${method.parent.fullName.slice(1)}/${method.name}`
    const stream = session.request({ ':method': 'POST', ':path': path, 'content-type': 'application/grpc', ...headers })
    const messages = []
    const answered = {}
    let rest = Buffer.alloc(0)
    let chunks = []
    let missingBytes = 0
    for (const event of ['response', 'trailers']) stream.on(event, (fields) => Object.assign(answered, fields))
    stream.on('error', () => {})
    stream.on('data', (chunk) => {
      chunks.push(chunk)
      if ((missingBytes -= chunk.length) > 0) return
      rest = Buffer.concat([rest, ...chunks])
      chunks = []
      for (let end; rest.length >= 5 && rest.length >= (end = 5 + rest.readUInt32BE(1)); rest = rest.subarray(end)) {
        const bytes = rest.subarray(5, end)
        const message = method.resolvedResponseType.decode(rest[0] ? gunzipSync(bytes) : bytes)
        messages.push(Object.assign(message, { wireBytes: bytes.length }))
      }
      missingBytes = rest.length < 5 ? 0 : 5 + rest.readUInt32BE(1) - rest.length
    })
    if (paused) stream.pause()
    const ended = new Promise((resolve) => stream.on('end', resolve).on('close', resolve))
    const frame = (fields) => encodeFrame(method.resolvedRequestType, fields)
    return {
      stream,
      messages,
      frame,
      send: (...requests) => requests.forEach((fields) => stream.write(frame(fields))),
      cancel: () => stream.close(constants.NGHTTP2_CANCEL),
      has: (count) => until(() => messages.length >= count, `${count} messages`),
      lines: () => messages.map(summary),
      status: ended.then(() => {
        const { 'grpc-status': code, 'grpc-message': details } = answered
        return code === undefined ? 'reset' : code === '0' ? 'OK' : `${status[code]} ${decodeURI(details)}`
      }),
    }
  }

  /** The one response, or the status if that is not OK. */
  async function call(name, fields = {}, headers = {}) {
    const { stream, frame, status, messages } = open(name, headers)
    stream.end(Buffer.isBuffer(fields) ? fields : frame(fields))
    return (await status) === 'OK' ? messages[0] : status
  }

  const stream = (headers?, options?) => open('ModelStreamInfer', headers, options)
  return { session, open, call, stream }
}

const [major, minor] = process.versions.node.split('.').map(Number)
/** Whether this Node can keep a gRPC header whose value starts or ends in a space. */
export const keepsPaddedMetadata = major > 24 || (major === 24 && minor >= 2) || (major === 22 && minor >= 17)
