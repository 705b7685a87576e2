// A session's CUDA graphs: one for each set of input shapes, up to a limit.
import { usingGpuAlone, type GpuBytes } from '@consort/workers/host'
import type { SessionWorkspace } from './gpu-workspace.ts'

/** ONNX Runtime's id for a run that neither captures nor replays. */
export const NO_GRAPH = -1
const MAX_GRAPHS = 32
/** A capture that other work kept from starting has held new work up, so it is tried ever more rarely. */
const FIRST_RETRY_MS = 1000

/** A replay reads and writes the addresses that were captured. Other graphs may overwrite them between its runs. */
export interface Graph {
  readonly id: number
  readonly inputs: readonly (GpuBytes | undefined)[]
  readonly outputs: readonly GpuBytes[]
  state: 'new' | 'captured' | 'failed'
}

export class Graphs {
  readonly #workspace: SessionWorkspace
  readonly #graphs = new Map<string, Graph>()
  #retry = { atMs: 0, delayMs: FIRST_RETRY_MS }

  constructor(workspace: SessionWorkspace) {
    this.#workspace = workspace
  }

  /** The sizes are in bytes. Undefined if these shapes are to run without a graph. */
  find(key: string, inputSizes: readonly (number | undefined)[], outputSizes: readonly number[]): Graph | undefined {
    const known = this.#graphs.get(key)
    if (known) return known.state === 'failed' ? undefined : known
    if (this.#graphs.size === MAX_GRAPHS || [...inputSizes, ...outputSizes].includes(0)) return undefined
    const buffers: GpuBytes[] = []
    const allocate = (size: number): GpuBytes => buffers[buffers.push(this.#workspace.allocateForLife(size)) - 1]!
    try {
      const inputs = inputSizes.map((size) => (size === undefined ? undefined : allocate(size)))
      const graph: Graph = { id: this.#graphs.size + 1, inputs, outputs: outputSizes.map(allocate), state: 'new' }
      this.#graphs.set(key, graph)
      return graph
    } catch (error) {
      for (const buffer of buffers) this.#workspace.free(buffer)
      throw error
    }
  }

  /** `run` runs the session on the graph's buffers, with the id that it is given. */
  run(graph: Graph, run: (id: number) => void): void {
    if (graph.state === 'captured') return run(graph.id)
    if (performance.now() >= this.#retry.atMs) {
      if (usingGpuAlone(() => this.#capture(graph, run))) return
      this.#retry = { atMs: performance.now() + this.#retry.delayMs, delayMs: 2 * this.#retry.delayMs }
    }
    run(NO_GRAPH)
  }

  #capture(graph: Graph, run: (id: number) => void): true {
    graph.state = 'failed'
    run(graph.id)
    graph.state = 'captured'
    this.#retry.delayMs = FIRST_RETRY_MS
    return true
  }
}
