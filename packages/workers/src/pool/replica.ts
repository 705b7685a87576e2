import { isDeepStrictEqual } from 'node:util'
import type { ModelConfig } from '@consort/config'
import { messageOf } from '@consort/tensor'
import type { ProcessLink, Program } from '../coordinator/contracts.ts'
import { specOf, type ModelSpec, type Opened } from '../protocol/operations.ts'
import { within, type PoolContext } from './context.ts'
import type { Host } from './host.ts'
import type { Waiter, WorkerPool } from './pool.ts'
import type { Worker } from './worker.ts'

const CLOSE_TIMEOUT_US = 10_000_000
const READY_TIMEOUT_US = 5_000_000
const NO_GPUS: readonly number[] = []

export interface ReplicaSpec {
  /** `name:version` */
  readonly label: string
  readonly backend: string
  readonly device: string
  /**
   * All but the last are in the device's host, and are for models that keep no state and have no side effects. One on
   * shared threads is loaded once for all of them, and must not wait for the event loop. One on a pinned thread is the
   * same but for a thread of its own.
   */
  readonly runsOn: 'shared threads' | 'pinned thread' | 'own thread' | 'own process'
  /** The GPUs on which it can read its inputs. */
  readonly gpus?: readonly number[]
  /** How many executions may use it at once. Only one on shared threads can have more than 1. */
  readonly instances: number
  readonly program: Program
  /** The URL of the backend's code for a Node host. */
  readonly module: string
  readonly isLenient?: boolean
  /** For a Python process: each job has one call, which is the whole batch. */
  readonly takesWholeBatches?: boolean
  /** What the backend's code is told of the model, asked for each load. Throws if it would no longer be the same model. */
  source(): Promise<unknown>
}

export interface Start {
  readonly config: ModelConfig
  readonly concurrency: number
  warmUp(replica: Replica): Promise<void>
}

/** A model that runs on a replica. */
export interface ReplicaUser extends Waiter {
  onReplicaChange(replica: Replica): void
}

/** One loaded copy of a model version. It is loaded again whenever its process is replaced. */
export class Replica {
  readonly id: number
  readonly spec: ReplicaSpec
  readonly runsCode: boolean
  readonly users = new Set<ReplicaUser>()
  state: 'loading' | 'warming' | 'ready' | 'lost' | 'closed' = 'loading'
  /** Why it could not be loaded again, until it can. */
  failure: string | undefined
  /** What its first load took. It is set once that has succeeded. */
  loadUs: number | undefined
  /** How many deaths of its host it has been blamed for. */
  strikes = 0
  host!: Host
  pool!: WorkerPool
  readonly #context: PoolContext
  readonly #createdUs: number
  readonly #closed: Promise<never>
  #onClosed!: (error: Error) => void
  #process: ProcessLink | undefined
  #opened: Opened & { source?: unknown } = {}
  #start: (Start & { spec: ModelSpec }) | undefined
  #jobs = 0
  #onIdle: (() => void) | undefined
  #readiness: Promise<boolean> | undefined

  constructor(id: number, spec: ReplicaSpec, context: PoolContext) {
    this.id = id
    this.spec = spec
    this.runsCode = spec.runsOn === 'own process'
    this.#context = context
    this.#createdUs = context.clock.nowUs()
    this.#closed = new Promise((_, reject) => (this.#onClosed = reject))
    this.#closed.catch(() => {})
  }

  /** A host that a replica has to itself for its crashes has no part in its GPU's arena. */
  get gpus(): readonly number[] {
    return ((this.runsCode || this.host.isShared) && this.spec.gpus) || NO_GPUS
  }

  /** Whether its host's main thread loads it. */
  get isLoadedByHost(): boolean {
    return this.spec.runsOn === 'shared threads' || this.spec.runsOn === 'pinned thread'
  }

  open(): Promise<Opened> {
    return this.#loadFirst(() => this.#open())
  }

  async start(start: Start): Promise<void> {
    this.#start = { ...start, spec: specOf(start.config) }
    await this.#loadFirst(async () => {
      if (this.state === 'lost' && this.host.isShared) throw new Error('its process ended')
      if (this.#process !== this.host.process) await this.#open()
      await this.#begin()
    })
    this.loadUs = this.#context.clock.nowUs() - this.#createdUs
  }

  async reload(): Promise<void> {
    await this.#open()
    await this.#begin()
  }

  /** Tells a shared thread of it, ahead of its first job there. */
  openOn({ opened, link }: Worker): void {
    if (!this.pool.isShared || opened.has(this.id)) return
    opened.add(this.id)
    link.notify('open', { model: this.id, module: this.spec.module, source: this.#opened.source })
    link.notify('start', { model: this.id, spec: this.#start!.spec, concurrency: 1 })
  }

  /** Takes a promise only if the model's own code has a say. */
  isReady(): boolean | Promise<boolean> {
    if (!this.#opened.reportsReadiness) return true
    // One question at a time, so that a model that hangs does not collect them.
    this.#readiness ??= this.pool.workers[0]!.link.request('ready', {})
      .catch(() => false)
      .finally(() => (this.#readiness = undefined))
    return within(this.#context.clock, READY_TIMEOUT_US, this.#readiness).then(
      (answer) => answer === true,
      () => false,
    )
  }

  /** Each job holds its replica, which is not freed under it. */
  hold(): void {
    this.#jobs++
  }

  release(): void {
    if (--this.#jobs === 0) this.#onIdle?.()
  }

  /** Its process has ended, or with a `failure`, could not load it. */
  lose(failure?: string): void {
    if (this.state === 'closed') return
    this.failure = failure ?? this.failure
    this.#become('lost')
  }

  /** Never throws. A model that is still running is not asked to clean up, and one that hangs is not waited for. */
  async close(): Promise<void> {
    if (this.state === 'closed') return
    const isStarted = this.state === 'ready'
    this.failure = 'it was unloaded'
    this.#become('closed')
    this.#onClosed(new Error('its load was given up'))
    for (const user of this.users) this.pool.forget(user)
    if (this.runsCode) return this.host.stop(isStarted && (await this.#finalize()))
    if (this.#jobs === 0 || this.host.endsWithNextRemoval) return this.#unload()
    this.#onIdle = () => queueMicrotask(() => void this.#unload())
    for (const worker of this.pool.workers) worker.abandon(({ held }) => held.some(({ id }) => id === this.id))
  }

  /** A first load that dies with a shared host may be innocent, so it is tried once more in a host of its own. */
  #loadFirst<T>(load: () => Promise<T>): Promise<T> {
    const attempts = load().catch((error: unknown) => {
      if (this.state === 'closed' || !this.host.isShared || !this.#process?.hasEnded) throw error
      this.host.isolate(this, 'was loading when its host died')
      return load()
    })
    attempts.catch(() => {})
    return Promise.race([attempts, this.#closed])
  }

  async #open(): Promise<Opened> {
    const process = (this.#process = await this.host.whenRunning())
    this.#advance('loading')
    const args = { model: this.id, module: this.spec.module, source: await this.spec.source() }
    this.#advance('loading')
    const loading = this.isLoadedByHost ? process.control?.request('load', args) : undefined
    const [loaded] = await Promise.all([loading, this.pool.fill()])
    const openOnThread = (source: unknown) => this.pool.workers[0]!.link.request('open', { ...args, source })
    if (loaded && !this.pool.isShared) await openOnThread(loaded.source)
    this.#opened = loaded ?? (await openOnThread(args.source))
    // A new process takes a while to read the model's files, and they may have been edited meanwhile.
    if (this.loadUs === undefined || isDeepStrictEqual(await this.spec.source(), args.source)) return this.#opened
    if (loaded) await process.control!.request('unload', { model: this.id })
    return this.#open()
  }

  async #begin(): Promise<void> {
    const { spec, concurrency, warmUp } = this.#start!
    if (!this.pool.isShared) await this.pool.workers[0]!.link.request('start', { model: this.id, spec, concurrency })
    this.#advance('warming')
    await warmUp(this)
    this.#advance('ready')
  }

  /** For a load, which ends here if the replica has been closed or its process has ended. */
  #advance(state: 'loading' | 'warming' | 'ready'): void {
    if (this.state === 'closed' || this.#process!.hasEnded) throw new Error('its process ended')
    if (state === 'ready') this.failure = undefined
    this.#become(state)
  }

  #become(state: Replica['state']): void {
    this.state = state
    for (const user of this.users) user.onReplicaChange(this)
  }

  /** Says whether the model has cleaned up. */
  async #finalize(): Promise<boolean> {
    const { clock, log } = this.#context
    try {
      if (this.#jobs > 0) log.warn({}, `model ${this.spec.label} is not finalized, since its worker is still busy`)
      else await within(clock, CLOSE_TIMEOUT_US, this.pool.workers[0]!.link.request('close', { model: this.id }))
      return this.#jobs === 0
    } catch (error) {
      log.error({}, `model ${this.spec.label} failed to finalize: ${messageOf(error)}`)
      return false
    }
  }

  #unload(): Promise<void> {
    this.#onIdle = undefined
    return this.host.remove(this)
  }
}
