// A gRPC client on bare HTTP/2. It does little for each message, since it shares the cores with the server.
import { connect, type ClientHttp2Session, type ClientHttp2Stream, type IncomingHttpHeaders } from 'node:http2'
import { hangUp } from '../scripts/http2.ts'
import { encodeFrame, FRAME_HEADER_BYTES, grpcSchema } from '../packages/protocol/dist/index.js'
import { checkAnswer } from './answers.ts'
import type { Floats, Workload } from './workloads.ts'

export interface InferResponse {
  readonly outputs: readonly { name: string; datatype: string; shape: unknown[] }[]
  readonly raw_output_contents: readonly Buffer[]
}

export interface StreamResponse {
  readonly error_message: string
  readonly infer_response: InferResponse
}

const SILENCE_LIMIT_MS = 60_000

type Method = 'ModelInfer' | 'ModelStreamInfer'

/** Its errors reach its streams too. */
export function openSession(address: string): ClientHttp2Session {
  return connect(`http://${address}`).on('error', () => {})
}

export function openStream(session: ClientHttp2Session, name: Method, signal?: AbortSignal): ClientHttp2Stream {
  const path = `/inference.GRPCInferenceService/${name}`
  const headers = { ':method': 'POST', ':path': path, 'content-type': 'application/grpc', te: 'trailers' }
  // Its reader hears of errors, but `signal` may abort it after the last read.
  return session.request(headers, { signal }).on('error', () => {})
}

export function requestFrame(name: Method, request: object): Uint8Array {
  return encodeFrame(methodOf(name).resolvedRequestType!, request)
}

/** Sends one request on a connection of its own, and resolves when the call ends with OK. `receive` may throw. */
export async function call<Response>(
  address: string,
  name: Method,
  request: object,
  receive: (response: Response) => void,
): Promise<void> {
  const session = openSession(address)
  try {
    await callOn(session, name, request, receive)
  } finally {
    await hangUp(session)
  }
}

/** The same on a connection that other calls share. */
export async function callOn<Response>(
  session: ClientHttp2Session,
  name: Method,
  request: object,
  receive: (response: Response) => void,
  signal?: AbortSignal,
): Promise<void> {
  const { resolvedResponseType } = methodOf(name)
  const stream = openStream(session, name, signal)
  const answered: IncomingHttpHeaders = {}
  for (const event of ['response', 'trailers']) stream.on(event, (fields) => Object.assign(answered, fields))
  stream.setTimeout(SILENCE_LIMIT_MS, () => stream.destroy(new Error(`${name} was silent for ${SILENCE_LIMIT_MS} ms`)))
  stream.end(requestFrame(name, request))

  let rest = Buffer.alloc(0)
  for await (const chunk of stream) {
    rest = Buffer.concat([rest, chunk])
    while (rest.length >= FRAME_HEADER_BYTES) {
      const end = FRAME_HEADER_BYTES + rest.readUInt32BE(1)
      if (rest.length < end) break
      receive(resolvedResponseType!.decode(rest.subarray(FRAME_HEADER_BYTES, end)) as Response)
      rest = rest.subarray(end)
    }
  }
  const { 'grpc-status': status, 'grpc-message': message = '' } = answered
  if (status !== '0') throw new Error(`${name} ended with status ${status}: ${decodeURIComponent(String(message))}`)
}

function methodOf(name: Method) {
  return grpcSchema().lookupService('GRPCInferenceService').methods[name]!
}

/** The fields of a request with raw tensors. */
export function inferRequest(
  model: string,
  inputs: Readonly<Record<string, { datatype: string; shape: number[]; data: Float32Array | Int32Array }>>,
): object {
  return {
    model_name: model,
    inputs: Object.entries(inputs).map(([name, { datatype, shape }]) => ({ name, datatype, shape })),
    raw_input_contents: Object.values(inputs).map(({ data }) => Buffer.from(data.buffer)),
  }
}

/** Sends a workload's request once, and checks the answer. */
export async function checkOverGrpc(address: string, { name, inputs, expected }: Workload): Promise<void> {
  const tensors: Record<string, Floats> = {}
  await call<InferResponse>(address, 'ModelInfer', inferRequest(name, inputs), ({ outputs, raw_output_contents }) => {
    for (const [index, { name, datatype, shape }] of outputs.entries()) {
      const data = new Float32Array(Uint8Array.from(raw_output_contents[index]!).buffer)
      tensors[name] = { datatype: datatype as 'FP32', shape: shape.map(Number), data }
    }
  })
  checkAnswer(name, tensors, expected)
}
