// The ways in which a request reaches the server. Their connections are shared, so one that leaves has neighbours.
import { Client } from 'consort/client'
import type { WorkerStatus } from '../../packages/protocol/dist/index.js'
import { hangUp } from '../../scripts/http2.ts'
import { callOn, inferRequest, openSession, type InferResponse, type StreamResponse } from '../grpc.ts'
import type { Server } from '../servers.ts'
import type { Ints, Pipeline } from './pipelines.ts'

export const WIRE_NAMES = ['HTTP', 'HTTP with JSON', 'gRPC', 'a gRPC stream'] as const
export type WireName = (typeof WIRE_NAMES)[number]

interface Sending {
  readonly signal: AbortSignal
  readonly sequence?: { readonly id: number; readonly start: boolean; readonly end: boolean }
  receive(answer: Ints): void
}

export class Wires {
  readonly http: Client
  readonly #session

  constructor({ url, grpcAddress }: Server) {
    this.http = new Client(url)
    this.#session = openSession(grpcAddress)
  }

  send(wire: WireName, pipeline: Pipeline, X: Ints, sending: Sending): Promise<void> {
    if (wire === 'HTTP' || wire === 'HTTP with JSON') return this.#overHttp(wire === 'HTTP', pipeline, X, sending)
    return this.#overGrpc(wire !== 'gRPC' || pipeline.kind === 'stream', pipeline, X, sending)
  }

  async close(): Promise<void> {
    await hangUp(this.#session)
    await this.http.close()
  }

  async #overHttp(binary: boolean, { name, kind }: Pipeline, X: Ints, { signal, sequence, receive }: Sending) {
    const options = { binary, signal, sequence }
    const results =
      kind === 'stream' ? this.http.inferStream(name, { X }, options) : [await this.http.infer(name, { X }, options)]
    for await (const { outputs } of results) receive(outputs.Y as Ints)
  }

  #overGrpc(isStream: boolean, { name }: Pipeline, X: Ints, { signal, sequence, receive }: Sending) {
    const parameters = sequence && {
      sequence_id: { int64_param: sequence.id },
      sequence_start: { bool_param: sequence.start },
      sequence_end: { bool_param: sequence.end },
    }
    const request = { ...inferRequest(name, { X }), parameters }
    const onResponse = ({ outputs: [output], raw_output_contents: [bytes] }: InferResponse): void => {
      const data = new Int32Array(new Uint8Array(bytes!).buffer)
      receive({ datatype: output!.datatype as 'INT32', shape: output!.shape.map(Number), data })
    }
    const onItem = ({ error_message, infer_response }: StreamResponse): void => {
      if (error_message) throw new Error(error_message)
      onResponse(infer_response)
    }
    return isStream
      ? callOn(this.#session, 'ModelStreamInfer', request, onItem, signal)
      : callOn(this.#session, 'ModelInfer', request, onResponse, signal)
  }
}

/** A call to one of the server's own routes, which leaves no connection open. With a body it is a POST. */
export async function ask<Answer>({ url }: Server, path: string, body?: object): Promise<Answer> {
  const method = body ? 'POST' : 'GET'
  const response = await fetch(`${url}/v2/${path}`, {
    method,
    body: JSON.stringify(body),
    headers: { connection: 'close' },
  })
  const text = await response.text()
  if (!response.ok) throw new Error(`${path} gave ${response.status} ${text}`)
  return (text && JSON.parse(text)) as Answer
}

/** All of them, or those that run a version of one model. */
export async function workersOf(server: Server, model?: string): Promise<WorkerStatus[]> {
  const { workers } = await ask<{ workers: WorkerStatus[] }>(server, 'consort/workers')
  return workers.filter(({ models }) => !model || models.some((label) => label.startsWith(`${model}:`)))
}
