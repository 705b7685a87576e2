// A workload's requests to a server: to its ensemble, or to its steps one by one.
import { closedLoop, type Load, type Sample } from '../measure.ts'
import { checkRows, splitRows, type Rows } from './answers.ts'
import { Connection, postTo, type Chunks, type Post } from './load.ts'
import type { GpuWorkload } from './workloads.ts'

export class Requests {
  /** The share of the latest run for which this thread was busy. Near 1, the load is the limit, and not the server. */
  busyShare = NaN
  readonly #url: string
  readonly #workload: GpuWorkload
  readonly #posts: readonly Post[]
  /** Each starts at another of the workload's rows. */
  readonly #inputs: readonly Chunks[]

  constructor(url: string, workload: GpuWorkload, calls: 'ensemble' | 'one by one') {
    const { name, steps, batchSize, requestRows } = workload
    const ensemble = { model: name, input: steps[0]!.input, output: steps.at(-1)!.output }
    const rows = Array.from({ length: batchSize }, (_, index) => workload.row(index))
    this.#url = url
    this.#workload = workload
    this.#posts = (calls === 'ensemble' ? [ensemble] : steps).map((step) => postTo(step, requestRows))
    this.#inputs = rows.map((_, first) => [...rows, ...rows].slice(first, first + requestRows))
  }

  /** Sends one request on each connection, all together, so that they are batched as under load. */
  check(reference: Rows): Promise<unknown> {
    const checkOne = async (connection: Connection, index: number) => {
      const output = new Float32Array(Uint8Array.from(Buffer.concat(await this.#send(connection, index))).buffer)
      checkRows(splitRows(output, this.#workload.requestRows), reference, index)
    }
    return this.#withConnections((connections) => Promise.all(connections.map(checkOne)))
  }

  /** Its rate counts rows. */
  run(load: Load): Promise<Sample> {
    return this.#withConnections(async (connections) => {
      const idle = [...connections]
      let sent = 0
      const request = async () => {
        const connection = idle.pop()!
        await this.#send(connection, sent++)
        idle.push(connection)
      }
      const before = performance.eventLoopUtilization()
      const sample = await closedLoop(request, load)
      this.busyShare = performance.eventLoopUtilization(before).utilization
      return { ...sample, perSecond: sample.perSecond * this.#workload.requestRows }
    })
  }

  async #send(connection: Connection, index: number): Promise<Chunks> {
    let tensor = this.#inputs[index % this.#inputs.length]!
    for (const post of this.#posts) tensor = await connection.send(post, tensor)
    return tensor
  }

  async #withConnections<T>(use: (connections: Connection[]) => Promise<T>): Promise<T> {
    const connections = Array.from({ length: this.#workload.connections }, () => new Connection(this.#url))
    try {
      await Promise.all(connections.map((connection) => connection.opened()))
      return await use(connections)
    } finally {
      for (const connection of connections) connection.close()
    }
  }
}
