// Load without wrk, which a machine with a GPU may lack, and which cannot pass an answer on to the next step. Requests
// are prepared once and written to plain sockets, and a tensor between two calls is never joined or copied.
import { once } from 'node:events'
import { connect, type Socket } from 'node:net'
import { byteLengthOf } from '../../packages/tensor/dist/index.js'
import type { Step } from './workloads.ts'

/** A tensor's bytes, in pieces. */
export type Chunks = readonly Uint8Array[]

export interface Post {
  readonly model: string
  /** All of the request that comes before its tensor. */
  readonly head: Buffer
  readonly outputBytes: number
}

export function postTo({ model, input, output }: Step, rows: number): Post {
  const shape = [rows, ...input.dims]
  const size = byteLengthOf(input.datatype, shape)
  const inputs = [{ name: 'X', datatype: input.datatype, shape, parameters: { binary_data_size: size } }]
  const json = JSON.stringify({ inputs, parameters: { binary_data_output: true } })
  const lines = [
    `POST /v2/models/${model}/infer HTTP/1.1`,
    'Host: 127.0.0.1',
    'Content-Type: application/octet-stream',
    `Inference-Header-Content-Length: ${json.length}`,
    `Content-Length: ${json.length + size}`,
  ]
  const head = Buffer.from([...lines, '', json].join('\r\n'))
  return { model, head, outputBytes: byteLengthOf(output.datatype, [rows, ...output.dims]) }
}

/** It carries one request at a time. */
export class Connection {
  readonly #socket: Socket
  #failure: Error | undefined
  #call: { onData(chunk: Buffer): void; reject(error: Error): void } | undefined

  constructor(url: string) {
    const { hostname: host, port } = new URL(url)
    const fail = (error: Error) => {
      this.#failure ??= error
      this.#call?.reject(this.#failure)
    }
    this.#socket = connect({ host, port: Number(port), noDelay: true })
      .on('data', (chunk) => this.#call?.onData(chunk))
      .on('error', fail)
      .on('close', () => fail(new Error('the server closed a connection')))
  }

  async opened(): Promise<void> {
    await once(this.#socket, 'connect')
  }

  /** Gives the one output. It fails on any status but 200. */
  send({ model, head, outputBytes }: Post, input: Chunks): Promise<Chunks> {
    return new Promise((resolve, reject) => {
      if (this.#failure) return reject(this.#failure)
      let chunks: Buffer[] = []
      let [header, missingBytes] = ['', 0]
      const onData = (chunk: Buffer) => {
        if (header === '') {
          const start = chunks.length > 0 ? Buffer.concat([chunks[0]!, chunk]) : chunk
          const end = start.indexOf('\r\n\r\n')
          chunks = end < 0 ? [start] : []
          if (end < 0) return
          header = start.toString('latin1', 0, end)
          missingBytes = lengthIn(header, /\ncontent-length: *(\d+)/i)
          chunk = start.subarray(end + 4)
        }
        chunks.push(chunk)
        if ((missingBytes -= chunk.length) > 0) return
        const output = skip(chunks, lengthIn(header, /\ninference-header-content-length: *(\d+)/i))
        const isWhole = output.reduce((sum, { length }) => sum + length, 0) === outputBytes
        if (header.startsWith('HTTP/1.1 200') && isWhole) return resolve(output)
        reject(new Error(`${model} answered ${header.slice(9, 12)}: ${Buffer.concat(chunks).toString('utf8', 0, 500)}`))
      }
      this.#call = { onData, reject }
      this.#socket.cork()
      for (const piece of [head, ...input]) this.#socket.write(piece)
      this.#socket.uncork()
    })
  }

  close(): void {
    this.#socket.destroy()
  }
}

function lengthIn(header: string, field: RegExp): number {
  return Number(field.exec(header)?.[1] ?? 0)
}

function skip(chunks: readonly Buffer[], byteLength: number): Chunks {
  return chunks.map((chunk) => {
    const rest = chunk.subarray(Math.max(byteLength, 0))
    byteLength -= chunk.length
    return rest
  })
}
