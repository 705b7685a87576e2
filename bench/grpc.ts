// A gRPC client on bare HTTP/2. It does little for each message, since it shares the cores with the server.
import { connect, type IncomingHttpHeaders } from 'node:http2'
import { encodeFrame, FRAME_HEADER_BYTES, grpcSchema } from '../packages/protocol/dist/index.js'
import { checkAnswer } from './answers.ts'
import type { Floats, Workload } from './workloads.ts'

export interface InferResponse {
  readonly outputs: readonly { name: string; datatype: string; shape: unknown[] }[]
  readonly raw_output_contents: readonly Buffer[]
}

const SILENCE_LIMIT_MS = 60_000

/** Sends one request on a connection of its own, and resolves when the call ends with OK. `receive` may throw. */
export async function call<Response>(
  address: string,
  name: 'ModelInfer' | 'ModelStreamInfer',
  request: object,
  receive: (response: Response) => void,
): Promise<void> {
  const { resolvedRequestType, resolvedResponseType } =
    grpcSchema().lookupService('GRPCInferenceService').methods[name]!
  // Its errors reach the stream too.
  const session = connect(`http://${address}`).on('error', () => {})
  try {
    const path = `/inference.GRPCInferenceService/${name}`
    const stream = session.request({
      ':method': 'POST',
      ':path': path,
      'content-type': 'application/grpc',
      te: 'trailers',
    })
    const answered: IncomingHttpHeaders = {}
    for (const event of ['response', 'trailers']) stream.on(event, (fields) => Object.assign(answered, fields))
    stream.setTimeout(SILENCE_LIMIT_MS, () =>
      stream.destroy(new Error(`${name} was silent for ${SILENCE_LIMIT_MS} ms`)),
    )
    stream.end(encodeFrame(resolvedRequestType!, request))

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
  } finally {
    session.destroy()
  }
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
