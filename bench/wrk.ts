// Load from wrk. A client in Node would take more of the machine than the server does.
import type { Tensor } from 'consort/client'
import { execFile, spawnSync } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { checkAnswer } from './answers.ts'
import type { Contender, Load, Sample } from './measure.ts'
import { scratchFolder } from './scratch.ts'
import { fromRoot } from './servers.ts'
import type { Workload } from './workloads.ts'

const JSON_LENGTH = 'inference-header-content-length'

export function requireWrk(): void {
  if (!spawnSync('wrk', ['--version']).error) return
  throw new Error(
    'wrk is not on the PATH. Install it (apt install wrk, brew install wrk), or pass --sections ensembles.',
  )
}

/** A workload's request, with binary tensors both ways. */
export class WrkRequest {
  readonly #workload: Workload
  readonly #path: string
  readonly #body: Buffer
  readonly #jsonLength: string
  readonly #file = join(scratchFolder(), 'body')

  constructor(workload: Workload) {
    const tensors = Object.entries(workload.inputs)
    const inputs = tensors.map(([name, { datatype, shape, data }]) => {
      return { name, datatype, shape, parameters: { binary_data_size: data.byteLength } }
    })
    const json = Buffer.from(JSON.stringify({ inputs, parameters: { binary_data_output: true } }))
    this.#workload = workload
    this.#path = `/v2/models/${workload.name}/infer`
    this.#body = Buffer.concat([json, ...tensors.map(([, { data }]) => Buffer.from(data.buffer))])
    this.#jsonLength = String(json.length)
    writeFileSync(this.#file, this.#body)
  }

  /** Sends the very bytes that wrk does, once, and checks the answer. */
  async check(url: string): Promise<void> {
    const { name, expected } = this.#workload
    const headers = { [JSON_LENGTH]: this.#jsonLength }
    const response = await fetch(url + this.#path, { method: 'POST', headers, body: this.#body })
    if (response.status !== 200) throw new Error(`${name} answered ${response.status}: ${await response.text()}`)
    checkAnswer(name, decodeFloats(await response.arrayBuffer(), Number(response.headers.get(JSON_LENGTH))), expected)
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
  async run(url: string, { connections, seconds }: Load): Promise<Sample & { requests: number }> {
    const load = ['--threads=1', `--connections=${connections}`, `--duration=${Math.ceil(seconds)}s`, '--timeout=30s']
    const script = [`--script=${fromRoot('bench/wrk.lua')}`, url + this.#path, '--', this.#file, this.#jsonLength]
    const { stdout } = await promisify(execFile)('wrk', [...load, ...script])
    const { requests, durationUs, p50Us, p99Us, refused, socketErrors } = JSON.parse(stdout.slice(stdout.indexOf('{')))
    if (requests === 0 || refused > 0 || socketErrors > 0) {
      const counts = `${requests} answers, ${refused} with a status other than 200, and ${socketErrors} socket errors`
      throw new Error(`${this.#workload.name} failed under load: ${counts}`)
    }
    return { requests, perSecond: (1e6 * requests) / durationUs, p50Ms: p50Us / 1000, p99Ms: p99Us / 1000 }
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
