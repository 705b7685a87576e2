// Load from wrk. A client in Node would take more of the machine than the server does.
import type { Tensor } from 'consort/client'
import { execFile, spawnSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { finished } from 'node:stream/promises'
import { promisify } from 'node:util'
import { request } from 'undici'
import { bytesOf, encodeStrings } from '../packages/tensor/dist/index.js'
import { checkAnswer, type Tensors } from './answers.ts'
import { closedLoop, type Contender, type Load, type Sample } from './measure.ts'
import { scratchFolder } from './scratch.ts'
import { fromRoot } from './servers.ts'

const JSON_LENGTH = 'inference-header-content-length'

export function requireWrk(): void {
  if (!spawnSync('wrk', ['--version']).error) return
  throw new Error(
    'wrk is not on the PATH. Install it (apt install wrk, brew install wrk), or pass --sections ensembles.',
  )
}

export type CountedSample = Sample & { readonly requests: number }

export interface Exchange {
  readonly inputs: Tensors
  readonly expected: Tensors
  /** By default, the one that the traffic is named after. */
  readonly model?: string
}

/** A model with its one request, or with several that are sent in turn. */
export type Traffic = { readonly name: string } & (Exchange | { readonly exchanges: readonly Exchange[] })

/** A workload's requests, with binary tensors both ways. */
export class WrkRequest {
  readonly #name: string
  readonly #posts: readonly Post[]
  readonly #file = join(scratchFolder(), 'bodies')

  constructor(traffic: Traffic) {
    this.#name = traffic.name
    this.#posts = ('exchanges' in traffic ? traffic.exchanges : [traffic]).map((one) => toPost(one, traffic.name))
    const parts = this.#posts.flatMap(({ path, body, jsonLength }) => [
      Buffer.from(`${jsonLength} ${body.length} ${path}\n`),
      body,
    ])
    writeFileSync(this.#file, Buffer.concat(parts))
  }

  /** Sends the very bytes that wrk does, once each and together, and checks the answers. */
  async check(url: string): Promise<void> {
    const checkOne = async (post: Post) => {
      const response = await this.#send(url, post)
      const outputs = decodeFloats(await response.arrayBuffer(), Number(response.headers.get(JSON_LENGTH)))
      checkAnswer(this.#name, outputs, post.expected)
    }
    await Promise.all(this.#posts.map(checkOne))
  }

  /** In place of `run`, for a request that takes much of a second: wrk would leave the last one half done. */
  async runToTheEnd(url: string, load: Load): Promise<CountedSample> {
    let requests = 0
    // `fetch` copies a body several times, which takes cores from the server.
    const send = async () => {
      const { path, body, jsonLength } = this.#posts[requests++ % this.#posts.length]!
      const headers = { [JSON_LENGTH]: String(jsonLength) }
      const { statusCode, body: answer } = await request(url + path, { method: 'POST', headers, body })
      if (statusCode !== 200) throw new Error(`${this.#name} answered ${statusCode}: ${await answer.text()}`)
      await finished(answer.resume())
    }
    return { ...(await closedLoop(send, load)), requests }
  }

  /** Runs with the answer checked before and after. */
  checkedOn(url: string): Contender {
    return async (load) => {
      await this.check(url)
      const sample = await this.run(url, load)
      await this.check(url)
      return sample
    }
  }

  /** Fails on any status but 200, and on any socket error. wrk counts in whole seconds. */
  async run(url: string, { connections, seconds }: Load): Promise<CountedSample> {
    const load = ['--threads=1', `--connections=${connections}`, `--duration=${Math.ceil(seconds)}s`, '--timeout=30s']
    const script = [`--script=${fromRoot('bench/wrk.lua')}`, url, '--', this.#file]
    const { stdout } = await promisify(execFile)('wrk', [...load, ...script])
    const { requests, durationUs, p50Us, p99Us, refused, socketErrors } = JSON.parse(stdout.slice(stdout.indexOf('{')))
    if (requests === 0 || refused > 0 || socketErrors > 0) {
      const counts = `${requests} answers, ${refused} with a status other than 200, and ${socketErrors} socket errors`
      throw new Error(`${this.#name} failed under load: ${counts}`)
    }
    return { requests, perSecond: (1e6 * requests) / durationUs, p50Ms: p50Us / 1000, p99Ms: p99Us / 1000 }
  }

  async #send(url: string, { path, body, jsonLength }: Post): Promise<Response> {
    const response = await fetch(url + path, { method: 'POST', headers: { [JSON_LENGTH]: String(jsonLength) }, body })
    if (response.status !== 200) throw new Error(`${this.#name} answered ${response.status}: ${await response.text()}`)
    return response
  }
}

interface Post {
  readonly path: string
  readonly body: Buffer
  readonly jsonLength: number
  readonly expected: Tensors
}

function toPost({ inputs, expected, model }: Exchange, name: string): Post {
  const tensors = Object.entries(inputs)
  const parts = tensors.map(([, { data }]) => (Array.isArray(data) ? encodeStrings(data) : bytesOf(data)))
  const described = tensors.map(([name, { datatype, shape }], at) => {
    return { name, datatype, shape, parameters: { binary_data_size: parts[at]!.length } }
  })
  const json = Buffer.from(JSON.stringify({ inputs: described, parameters: { binary_data_output: true } }))
  return {
    path: `/v2/models/${model ?? name}/infer`,
    body: Buffer.concat([json, ...parts]),
    jsonLength: json.length,
    expected,
  }
}

function decodeFloats(body: ArrayBuffer, jsonLength: number): Record<string, Tensor> {
  const tensors: Record<string, Tensor> = {}
  let offset = jsonLength
  for (const { name, datatype, shape, parameters } of JSON.parse(Buffer.from(body, 0, jsonLength).toString()).outputs) {
    const data = new Float32Array(body.slice(offset, (offset += parameters.binary_data_size)))
    tensors[name] = { datatype, shape, data }
  }
  return tensors
}
