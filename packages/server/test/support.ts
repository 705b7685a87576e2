// A real runtime behind a real front, with three ways to talk to it. The runtime is checked for leaks at the end.
import { once } from 'node:events'
import { Agent, request } from 'node:http'
import { connect } from 'node:net'
import { Client } from '@consort/client'
import { startHttp } from '@consort/server'
import { DATA_TYPES } from '@consort/tensor'
import { generateRepository } from '../../../scripts/generate.ts'
import { javascript, recordingLog, repository, serve, tensor } from '../../runtime/test/support.ts'

export const BUDGET_BYTES = 128 << 20

/** Takes any of one input for each data type, named after it, and gives it back as `NAME_OUT`. */
export const echo = javascript(
  `export function execute({ inputs, parameters }) {
    if (parameters.fail) throw new Error('told to fail with ' + parameters.fail)
    return Object.fromEntries(Object.entries(inputs).map(([name, tensor]) => [name + '_OUT', tensor]))
  }`,
  {
    maxBatchSize: 0,
    inputs: DATA_TYPES.map((datatype) => tensor(datatype, datatype, [-1], { optional: true })),
    outputs: DATA_TYPES.map((datatype) => tensor(`${datatype}_OUT`, datatype, [-1])),
  },
)

/** `echo`, with `ensemble_add_sub`, `ensemble_identity` and their steps. */
export function examples(t, more = {}) {
  const folder = repository(t, { echo, ...more })
  generateRepository(folder)
  generateRepository(folder, { kind: 'identity' })
  return folder
}

/** Asks `echo` for so many bytes back. */
export function binaryRequest(byteLength) {
  const input = { name: 'UINT8', datatype: 'UINT8', shape: [byteLength], parameters: { binary_data_size: byteLength } }
  const json = JSON.stringify({ inputs: [input], parameters: { binary_data_output: true } })
  const body = Buffer.concat([Buffer.from(json), Buffer.alloc(byteLength, 'a pattern of odd length')])
  return { body, headers: { 'inference-header-content-length': json.length } }
}

export const FRONT_OPTIONS = {
  hosts: ['127.0.0.1'],
  port: 0,
  serverName: 'consort',
  serverVersion: '1.2.3',
  strictReadiness: true,
  stallTimeoutMs: 60_000,
}

export async function serveHttp(t, models, { exitOnError = true, runtime: more = {}, ...options } = {}) {
  const { stallTimeoutMs } = options
  const { runtime, statistics } = await serve(t, models, {
    memoryBudget: BUDGET_BYTES,
    exitOnError,
    stallTimeoutMs,
    ...more,
  })
  const log = recordingLog()
  const front = await startHttp(runtime, {
    ...FRONT_OPTIONS,
    maxInputBytes: BUDGET_BYTES,
    log,
    ...options,
  })
  const { host, port } = front.addresses[0]
  const client = new Client(`${host}:${port}`)
  const agent = new Agent({ keepAlive: true, maxSockets: 1 })
  t.teardown(async () => {
    front.destroy()
    agent.destroy()
    await Promise.all([front.close(), client.close()])
  })

  /** A GET, or with a body a POST, always on the same connection. A body in pieces is sent chunked. */
  async function call(path, body?, headers = {}) {
    const sent = request({ host, port, path, agent, headers, method: body === undefined ? 'GET' : 'POST' })
    if (Array.isArray(body)) for (const piece of body) sent.write(piece)
    const [response] = await once(sent.end(Array.isArray(body) ? undefined : body), 'response')
    const { socket, statusCode: status } = response
    const bytes = Buffer.concat(await response.toArray())
    return { status, headers: response.headers, socket, body: bytes, json: () => JSON.parse(bytes) }
  }

  function openSocket() {
    const socket = connect(port, host)
    t.teardown(() => socket.destroy())
    return socket
  }

  const memory = () => runtime.memoryStatus()
  return { runtime, statistics, memory, front, port, log: log.lines, client, call, connect: openSocket }
}
