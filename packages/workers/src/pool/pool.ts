import type { Timer } from '@consort/scheduler'
import type { ProcessLink, Work } from '../coordinator/contracts.ts'
import { removeFrom, type DeviceUsage, type PoolContext } from './context.ts'
import type { InstanceSet } from './model.ts'
import type { Replica } from './replica.ts'
import { Worker, type Job, type WorkerOwner } from './worker.ts'

/** A worker whose jobs have not moved for this long has met a slow one. */
export const STALL_US = 5000
/** How long after a job the host gives idle memory back, and ends the extra threads that have had no work. */
export const TRIM_US = 5_000_000
const MAX_THREADS = 1024

/** A model that may have work for a pool. */
export interface Waiter {
  /** Gives its work to workers, for as long as there is both. */
  serve(): 'served all' | 'served some' | 'no room'
  /** Whether one of its instances there is free, so that only a worker is wanting. */
  lacksWorkerIn(pool: WorkerPool): boolean
}

/** What a pool needs of its host. */
export interface PoolOwner {
  readonly device: string
  readonly usage: DeviceUsage
  readonly process: ProcessLink
  onResult(): void
  kill(cause: string, culprit: Job): void
}

/**
 * Workers of one host that can all run the same replicas, and the choice of which model goes next. Models take turns.
 * A shared pool grows while slow runs hold its threads, up to one for each instance. Any other has one worker.
 */
export class WorkerPool implements WorkerOwner {
  readonly device: string
  readonly usage: DeviceUsage
  readonly isShared: boolean
  readonly replicas = new Set<Replica>()
  workers: readonly Worker[] = []
  readonly #host: PoolOwner
  readonly #context: PoolContext
  /** Models that may have work, the one that has waited longest first. */
  readonly #waiting: Waiter[] = []
  #stallTimer: Timer | undefined
  #trimTimer: Timer | undefined

  constructor(host: PoolOwner, isShared: boolean, context: PoolContext) {
    this.device = host.device
    this.usage = host.usage
    this.isShared = isShared
    this.#host = host
    this.#context = context
  }

  /** Starts the workers that its replicas call for, and waits until they can take jobs. */
  async fill(): Promise<void> {
    this.workers = this.workers.filter(({ state }) => state !== 'dead')
    while (this.workers.length < this.#size().min) this.#addWorker()
    await Promise.all(this.workers.map(({ link }) => link.opened))
  }

  wait(model: Waiter): void {
    if (!this.#waiting.includes(model)) this.#waiting.push(model)
    this.dispatch()
  }

  forget(model: Waiter): void {
    removeFrom(this.#waiting, model)
  }

  dispatch(): void {
    for (let at = 0, left = this.#waiting.length; left > 0 && at < this.#waiting.length; left--) {
      const model = this.#waiting[at]!
      const turn = model.serve()
      const lacksWorker = turn !== 'served all' && this.isShared && model.lacksWorkerIn(this)
      if (lacksWorker) this.#watch()
      // A model that lacks only a worker keeps those behind it from prefetching, or no worker would ever fall idle.
      if (turn === 'no room' && lacksWorker) break
      if (turn === 'no room') at++
      else removeFrom(this.#waiting, model)
      if (turn === 'served some') this.#waiting.push(model)
    }
  }

  add(worker: Worker, work: Work, steps: readonly InstanceSet[]): void {
    worker.add(work, steps)
    if (worker.isPrefetching) this.#watch()
  }

  onRoom(): void {
    this.#host.onResult()
    this.dispatch()
    this.trimLater()
  }

  interrupt({ link: { owner } }: Worker, { steps, started }: Job): boolean {
    const { control } = this.#host.process
    if (this.isShared && started) control?.notify('interrupt', { model: steps[started - 1]!.id, owner })
    return control !== undefined
  }

  kill(cause: string, culprit: Job): void {
    this.#host.kill(cause, culprit)
  }

  trimLater(): void {
    if (this.#trimTimer || !this.isShared) return
    const { clock } = this.#context
    const before = new Map(this.workers.map((worker) => [worker, worker.progress]))
    const trim = (): void => {
      this.#trimTimer = undefined
      if (this.#host.process.hasEnded) return
      this.#host.process.control?.notify('trim', {})
      for (const worker of this.workers.slice(this.#size().min)) {
        if (worker.state === 'alive' && worker.size === 0 && worker.progress === before.get(worker)) this.retire(worker)
      }
      if (this.workers.slice(this.#size().min).some(({ size }) => size === 0)) this.trimLater()
    }
    this.#trimTimer = clock.at(clock.nowUs() + TRIM_US, trim, { keepsAlive: false })
  }

  retire(worker: Worker): void {
    this.workers = this.workers.filter((other) => other !== worker)
    worker.state = 'dead'
    worker.link.retire()
  }

  /** For when its process has ended. */
  markDead(): void {
    for (const worker of this.workers) worker.state = 'dead'
    this.#stallTimer?.cancel()
    this.#trimTimer?.cancel()
    this.#stallTimer = this.#trimTimer = undefined
  }

  #size(): { min: number; max: number } {
    const byModel = new Map<string, number>()
    for (const { spec } of this.replicas) byModel.set(spec.label, (byModel.get(spec.label) ?? 0) + spec.instances)
    const counts = [...byModel.values()]
    const total = counts.reduce((sum, count) => sum + count, 0)
    const max = Math.min(total, MAX_THREADS)
    return { min: Math.min(Math.max(this.#context.sharedThreads, ...counts), max), max }
  }

  #addWorker(): void {
    const modules = [...new Set(Array.from(this.replicas, ({ spec }) => spec.module))]
    const worker = new Worker(this.#host.process.addWorker(modules), this, this.#context)
    this.workers = [...this.workers, worker]
    worker.link.opened.then(
      () => {
        if (worker.state === 'starting') worker.state = 'alive'
        this.dispatch()
      },
      () => this.#host.process.hasEnded || this.retire(worker),
    )
  }

  /** What a job costs is a guess, and a wrong one must hold up neither the jobs behind it nor another model. */
  #watch(): void {
    if (this.#stallTimer) return
    const { clock } = this.#context
    const before = new Map(this.workers.map((worker) => [worker, worker.progress]))
    const check = (): void => {
      const stalled = this.workers.filter((worker) => worker.size > 0 && worker.progress === before.get(worker))
      for (const worker of stalled) if (worker.isPrefetching) worker.recall()
      this.dispatch()
      this.#stallTimer = undefined
      const { min, max } = this.#size()
      const mayGrow = this.workers.length < max && this.#waiting.some((model) => model.lacksWorkerIn(this))
      const isStarting = this.workers.some(({ state }) => state !== 'alive')
      if (mayGrow && !isStarting && stalled.length > 0 && this.workers.length - stalled.length < min) this.#grow()
      else if ((mayGrow && !isStarting) || this.workers.some(({ isPrefetching }) => isPrefetching)) this.#watch()
    }
    this.#stallTimer = clock.at(clock.nowUs() + STALL_US, check)
  }

  #grow(): void {
    try {
      this.#addWorker()
    } catch (error) {
      this.#context.log.warn({ device: this.device }, `no thread could be added on ${this.device}: ${String(error)}`)
    }
  }
}
