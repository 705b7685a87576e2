// The process that opens clients' memory on one GPU. A client that frees its memory or dies can spoil only this one.
import type { Clock } from '@consort/scheduler'
import type { Logger } from '@consort/tensor'
import type { ProcessLink } from '../coordinator/contracts.ts'
import type { Requester } from '../protocol/operations.ts'
import type { GpuArena, Importer } from './arena.ts'
import type { CopyOperations, WireCopy } from './operations.ts'

/** The first request to a process also makes its CUDA context, which can take seconds. */
const REPLY_TIMEOUT_US = 30_000_000

export interface RegionHostContext {
  readonly clock: Clock
  readonly log: Logger
  /** The URL of the code that does the `CopyOperations`. */
  readonly module: string
  launch(gpu: number, onExit: (cause: string) => void): ProcessLink
}

/** What a task of a `RegionHost` rejects with if the process has ended under it. */
export class ProcessEnded extends Error {}

/** Runs one task at a time, so that a death of the process concerns one region, and the others find a new process. */
export class RegionHost {
  readonly #gpu: number
  readonly #context: RegionHostContext
  #process: RegionProcess | undefined
  #lastTask: Promise<unknown> = Promise.resolve()
  #regionCount = 0
  #lastId = 0
  #isStopped = false

  constructor(gpu: number, context: RegionHostContext) {
    this.#gpu = gpu
    this.#context = context
  }

  /** Gives the number of its memory. It is negative, since the others are those of arenas. */
  addRegion(): number {
    this.#regionCount++
    return --this.#lastId
  }

  /** Resolves once the memory is closed. The process ends with the last region. */
  removeRegion(memory: number): Promise<void> {
    return this.inTurn(async () => (--this.#regionCount === 0 ? this.#process?.stop() : this.#process?.close(memory)))
  }

  /** The task starts once all earlier ones have settled. */
  inTurn<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#lastTask.then(task)
    this.#lastTask = result.catch(() => {})
    return result
  }

  /** To be called within `inTurn`. Starts a process if there is none. */
  async use(work: (process: RegionProcess) => Promise<void>): Promise<void> {
    if (this.#isStopped) throw new Error('the server is shutting down')
    if (!this.#process || this.#process.hasEnded) this.#process = new RegionProcess(this.#gpu, this.#context, this)
    const process = this.#process
    try {
      await process.started
      await work(process)
    } catch (error) {
      throw process.hasEnded ? new ProcessEnded() : error
    }
  }

  async stop(): Promise<void> {
    this.#isStopped = true
    await this.#process?.stop()
  }
}

/** One life of that process, with what it has open. */
export class RegionProcess implements Importer {
  readonly started: Promise<void>
  readonly #gpu: number
  readonly #link: ProcessLink
  readonly #clock: Clock
  readonly #host: RegionHost
  /** The size of each memory that is open. */
  readonly #sizes = new Map<number, number>()
  readonly #arenas = new Set<GpuArena>()
  #thread!: Requester<CopyOperations>
  #isStopped = false

  constructor(gpu: number, context: RegionHostContext, host: RegionHost) {
    this.#gpu = gpu
    this.#clock = context.clock
    this.#host = host
    this.#link = context.launch(gpu, (cause) => {
      for (const arena of this.#arenas) arena.removeImporter(this)
      if (this.#isStopped) return
      context.log.warn({ device: `gpu:${gpu}` }, `the process for CUDA shared memory on gpu:${gpu} died: ${cause}`)
    })
    this.started = this.#start(context.module)
  }

  get hasEnded(): boolean {
    return this.#link.hasEnded
  }

  /** Gives the size of the allocation. Memory that is open already stays so. */
  async open(memory: number, handle: string): Promise<number> {
    if (!this.#sizes.has(memory)) {
      const { byteLength } = await this.#inTime(this.#thread.request('openMemory', { memory, gpu: this.#gpu, handle }))
      this.#sizes.set(memory, byteLength)
    }
    return this.#sizes.get(memory)!
  }

  async openArena(arena: GpuArena): Promise<void> {
    if (this.hasEnded) return
    const { id, handle } = arena
    this.#arenas.add(arena)
    arena.addImporter(this)
    await this.open(id, handle)
  }

  copy(copy: WireCopy): Promise<void> {
    return this.#inTime(this.#thread.request('copy', { gpu: this.#gpu, copies: [copy] }))
  }

  /** It never rejects: the end of the process closes what the driver would not. */
  async close(memory: number): Promise<void> {
    if (this.hasEnded || !this.#sizes.delete(memory)) return
    await this.#inTime(this.#thread.request('closeMemory', { memory })).catch(() =>
      this.#link.kill('it could not close a handle'),
    )
  }

  onLost(arena: GpuArena): void {
    this.#arenas.delete(arena)
    void this.#host.inTurn(() => this.close(arena.id))
  }

  stop(): Promise<void> {
    this.#isStopped = true
    return this.#link.stop()
  }

  async #start(module: string): Promise<void> {
    try {
      const worker = this.#link.addWorker([module])
      this.#thread = worker as unknown as Requester<CopyOperations>
      await this.#inTime(worker.opened)
    } catch (error) {
      await this.#link.kill('it could not start its thread')
      throw error
    }
  }

  /** Only the end of the process makes sure that a copy which hangs writes no more. */
  #inTime<T>(reply: Promise<T>): Promise<T> {
    const giveUp = (): void => void this.#link.kill(`it gave no answer in ${REPLY_TIMEOUT_US / 1e6} s`)
    const timer = this.#clock.at(this.#clock.nowUs() + REPLY_TIMEOUT_US, giveUp)
    return reply.finally(() => timer.cancel())
  }
}
