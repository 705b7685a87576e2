// What one large request, or many connections at once, do to everybody else.
import { once } from 'node:events'
import { readFileSync } from 'node:fs'
import { request } from 'node:http'
import { connect } from 'node:net'
import { setTimeout } from 'node:timers/promises'
import { modelConfig, writeModel } from '../../scripts/generate.ts'
import { hangUp } from '../../scripts/http2.ts'
import { openSession, openStream, requestFrame } from '../grpc.ts'
import { repositoryOf } from '../scratch.ts'
import { startConsort, withServer, type Server } from '../servers.ts'
import { fixed, mebibytes, startTable, whole } from '../table.ts'

const PROBE_EVERY_MS = 5
const CROWD = 1000

/** Gives as many floats as its parameter says. */
const SOURCE = `export function execute({ parameters: { count = 1 } }) {
  return { Y: { shape: [count], data: new Float32Array(count).map((_, at) => Math.sin(at)) } }
}
`
const CONFIG = modelConfig({
  backend: 'javascript',
  maxBatchSize: 0,
  inputs: [{ name: 'X', datatype: 'UINT8', dims: [-1] }],
  outputs: [{ name: 'Y', datatype: 'FP32', dims: [-1] }],
})

/** Made before the probes start. What it gives sends the request, and gives the bytes of the answer. */
type Prepare = () => { readonly byteLength: number; send(server: Server): Promise<number> }

const json = (elements: number, parameters: string): string =>
  `{"parameters":{${parameters}},"inputs":[{"name":"X","datatype":"UINT8","shape":[${elements}],"data":[${'7,'.repeat(elements - 1)}7]}]}`

const CASES: readonly [name: string, tensorBytes: number, Prepare][] = [
  ['30 million UINT8 in, as JSON', 30e6, () => overHttp(json(30e6, ''), 200)],
  ['12 million FP32 out, as JSON', 48e6, () => overHttp(json(1, '"count":12000000'), 200)],
  [
    'a million parameters, refused',
    0,
    () => overHttp(json(1, Array.from({ length: 1e6 }, (_, at) => `"p${at}":1`).join()), 400),
  ],
  ['200 MB in and out, over gRPC', 400e6, () => overGrpc(200e6)],
]

export async function benchPayloads(): Promise<void> {
  const repository = repositoryOf({
    name: 'payloads',
    write: (folder) => writeModel(folder, 'm', CONFIG, { '1/model.mjs': SOURCE }),
  })
  const printRow = startTable(
    "One large request, with health probes beside it, and the growth of the server's own peak memory",
    [
      ['request', -30],
      ['seconds', 7],
      ['slowest probe ms', 16],
      ['tensors and bodies MiB', 22],
      ['peak growth MiB', 15],
    ],
  )
  for (const [name, tensorBytes, prepare] of CASES) {
    const { byteLength, send } = prepare()
    await withServer(startConsort(repository), async (server) => {
      await probe(server)
      const [startMs, peakBefore] = [performance.now(), peakBytes(server)]
      let [isDone, slowestMs] = [false, 0]
      const sent = send(server).finally(() => (isDone = true))
      for (; !isDone; await setTimeout(PROBE_EVERY_MS)) slowestMs = Math.max(slowestMs, await probe(server))
      const sizes = [tensorBytes + byteLength + (await sent), peakBytes(server) - peakBefore]
      printRow(name, fixed((performance.now() - startMs) / 1000, 2), fixed(slowestMs, 1), ...sizes.map(mebibytes))
    })
  }
  const crowdMs = await withServer(startConsort(repository), timeCrowd)
  console.log(
    `\n${whole(CROWD)} busy connections that were opened at once had each been answered after ${whole(crowdMs)} ms.`,
  )
}

function overHttp(text: string, status: number): ReturnType<Prepare> {
  const body = Buffer.from(text)
  const send = async ({ url }: Server): Promise<number> => {
    const [response] = await once(request(`${url}/v2/models/m/infer`, { method: 'POST' }).end(body), 'response')
    if (response.statusCode !== status) throw new Error(`the status is ${response.statusCode}, not ${status}`)
    return countBytes(response)
  }
  return { byteLength: body.length, send }
}

function overGrpc(byteLength: number): ReturnType<Prepare> {
  const frame = requestFrame('ModelInfer', {
    model_name: 'm',
    parameters: { count: { int64_param: byteLength / 4 } },
    inputs: [{ name: 'X', datatype: 'UINT8', shape: [byteLength] }],
    raw_input_contents: [Buffer.alloc(byteLength)],
  })
  const send = async ({ grpcAddress }: Server): Promise<number> => {
    const session = openSession(grpcAddress)
    const answerBytes = await countBytes(openStream(session, 'ModelInfer').end(frame))
    await hangUp(session)
    if (answerBytes < byteLength) throw new Error(`the answer has only ${answerBytes} bytes`)
    return answerBytes
  }
  return { byteLength: frame.length, send }
}

async function countBytes(stream: AsyncIterable<Buffer>): Promise<number> {
  let byteLength = 0
  for await (const { length } of stream) byteLength += length
  return byteLength
}

async function probe({ url }: Server): Promise<number> {
  const startMs = performance.now()
  const [response] = await once(request(`${url}/v2/health/live`).end(), 'response')
  await countBytes(response)
  return performance.now() - startMs
}

/** NaN where there is no /proc. */
function peakBytes({ pid }: Server): number {
  if (process.platform !== 'linux') return NaN
  return 1024 * Number(/^VmHWM:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))![1])
}

/** Each connection sends its next request as soon as it has an answer. */
async function timeCrowd({ url }: Server): Promise<number> {
  const { host, hostname, port } = new URL(url)
  const body = json(1, '')
  const text = `POST /v2/models/m/infer HTTP/1.1\r\nHost: ${host}\r\nContent-Length: ${body.length}\r\n\r\n${body}`
  const startMs = performance.now()
  const sockets = Array.from({ length: CROWD }, () => connect(Number(port), hostname))
  for (const socket of sockets) socket.on('data', () => socket.write(text)).write(text)
  await Promise.all(sockets.map((socket) => once(socket, 'data')))
  for (const socket of sockets) socket.destroy()
  return performance.now() - startMs
}
