import type { ModelConfig } from '@consort/config'
import { allReady, CANCELLED, NO_COMPUTE, type Backend, type Execution, type WorkSource } from '@consort/scheduler'
import type { Failure } from '@consort/tensor'
import type { JobStep, Work } from '../coordinator/contracts.ts'
import type { PoolContext } from './context.ts'
import type { Waiter, WorkerPool } from './pool.ts'
import type { Replica, ReplicaUser } from './replica.ts'
import { PREFETCH_US, type Worker } from './worker.ts'

/** Below this, a hop to a worker is a large part of what an execution costs. */
const QUICK_US = 2000

export interface ExecutionSettings {
  /** How many executions an instance may overlap. */
  readonly concurrency: number
  /** An instance whose execution takes longer is replaced. 0 is no limit. */
  readonly timeoutMs: number
}

export const ONE_AT_A_TIME: ExecutionSettings = { concurrency: 1, timeoutMs: 0 }

/** The instances of a model that run on one replica. A worker that has any job for them counts as one instance. */
export class InstanceSet implements JobStep {
  readonly id: number
  readonly config: ModelConfig
  readonly runsCode: boolean
  readonly isLenient: boolean
  readonly takesWholeBatches: boolean
  readonly model: PooledModel
  readonly replica: Replica
  readonly count: number
  readonly #jobsOn = new Map<Worker, number>()

  constructor(model: PooledModel, replica: Replica, count: number) {
    this.id = replica.id
    this.config = model.config
    this.runsCode = replica.runsCode
    this.isLenient = replica.spec.isLenient ?? false
    this.takesWholeBatches = replica.spec.takesWholeBatches ?? false
    this.model = model
    this.replica = replica
    this.count = count
  }

  get gpus(): readonly number[] {
    return this.replica.gpus
  }

  get runsOnGpu(): number | undefined {
    return this.replica.runsCode ? undefined : this.replica.spec.gpus?.[0]
  }

  get hasFreeInstance(): boolean {
    return this.#jobsOn.size < this.count
  }

  mayRunOn(worker: Worker): boolean {
    return this.hasFreeInstance || this.#jobsOn.has(worker)
  }

  hold(worker: Worker): void {
    this.#jobsOn.set(worker, (this.#jobsOn.get(worker) ?? 0) + 1)
    this.replica.hold()
  }

  release(worker: Worker): void {
    const jobs = this.#jobsOn.get(worker)! - 1
    if (jobs === 0) this.#jobsOn.delete(worker)
    else this.#jobsOn.set(worker, jobs)
    this.replica.release()
  }
}

/** A model version as the scheduler sees it. It takes work from its queue, and places each execution on a worker. */
export class PooledModel implements Backend, Waiter, ReplicaUser {
  readonly config: ModelConfig
  readonly settings: ExecutionSettings
  readonly takesGpuTensors: boolean
  /** A moving average of its executions' times. It is not quick until it has been measured. */
  costUs = Infinity
  /** The size of its last outputs. */
  outputBytes = 0
  readonly #sets: readonly InstanceSet[]
  readonly #context: PoolContext
  /** The state in which a replica takes its work. */
  readonly #runsWhen: 'ready' | 'warming'
  readonly #mayGoAhead: boolean
  /** Work of the pool's own, which goes before the queue's. */
  readonly #direct: Work[] = []
  #source: WorkSource | undefined
  /** Those for which the queue may have work. It has other work for those that read other GPUs. */
  #candidates: readonly InstanceSet[] = []

  /** Each share is a replica, and how many of its instances are this model's. */
  constructor(
    config: ModelConfig,
    shares: readonly (readonly [Replica, number])[],
    settings: ExecutionSettings,
    context: PoolContext,
    runsWhen: 'ready' | 'warming' = 'ready',
  ) {
    this.config = config
    this.settings = settings
    this.#sets = shares.map(([replica, count]) => new InstanceSet(this, replica, count))
    this.takesGpuTensors = shares.some(([{ spec }]) => spec.gpus?.length)
    this.#context = context
    this.#runsWhen = runsWhen
    // A batcher's queue stays exact, a time limit counts from the start of an execution, and a producer may pause.
    const isScheduled = config.batching || config.sequence || config.decoupled
    this.#mayGoAhead = !isScheduled && settings.concurrency === 1 && settings.timeoutMs === 0
    for (const [replica] of shares) replica.users.add(this)
  }

  get capacity(): number {
    let instances = 0
    for (const { replica, count } of this.#sets) if (!replica.failure) instances += count
    return instances * this.settings.concurrency
  }

  get isAlive(): boolean {
    return this.#sets.some(({ replica }) => replica.state === 'ready')
  }

  /** Whether its jobs may be sent ahead, and chained. */
  get isQuick(): boolean {
    return this.costUs <= QUICK_US && this.#mayGoAhead
  }

  readsGpu(gpu: number): boolean {
    return this.#sets.some((set) => this.#isUp(set) && set.gpus.includes(gpu))
  }

  /** It takes one live instance, and none that says that it is not ready. */
  isReady(): boolean | Promise<boolean> {
    const alive = this.#sets.filter(({ replica }) => replica.state === 'ready')
    return alive.length > 0 && allReady(alive.map(({ replica }) => replica.isReady()))
  }

  wake(source: WorkSource): void {
    this.#source = source
    this.#wait()
  }

  /** Runs work that comes from no queue. Its `giveBack` is to submit it again. */
  submit(work: Work): void {
    this.#direct.push(work)
    this.#wait()
  }

  interrupt(execution: Execution, call: number): void {
    for (const pool of new Set(this.#sets.map(({ replica }) => replica.pool))) {
      for (const worker of pool.workers) worker.interrupt(execution, call)
      pool.dispatch()
    }
  }

  measured(us: number): void {
    this.costUs = this.costUs === Infinity ? us : this.costUs + (us - this.costUs) / 8
  }

  onReplicaChange(replica: Replica): void {
    if (replica.state === 'ready') this.#source?.instanceRecovered?.()
    // A user's code may keep a sequence's state in its process. Any other model's is in the arena.
    else if (replica.state === 'lost' && replica.runsCode) this.#source?.instanceLost?.()
    this.#wait()
  }

  lacksWorkerIn(pool: WorkerPool): boolean {
    return this.#candidates.some((set) => set.replica.pool === pool && this.#isUp(set) && set.hasFreeInstance)
  }

  serve(): 'served all' | 'served some' | 'no room' {
    for (let served = 0; this.#candidates.length > 0 && (this.#direct.length > 0 || this.#source?.hasWaiting);) {
      const place = this.#place()
      if (!place) return served > 0 ? 'served some' : 'no room'
      const work: Work | undefined = this.#direct.shift() ?? this.#source?.take(place.set.gpus)
      if (work) served++
      if (!work) this.#candidates = this.#candidates.filter(({ gpus }) => !isSameList(gpus, place.set.gpus))
      else if (work.origin?.abandoned) fail(work, CANCELLED)
      else place.set.replica.pool.add(place.worker, work, this.#chain(place.set, work, place.worker))
    }
    return 'served all'
  }

  #wait(): void {
    const cause = this.#hopelessBecause()
    this.#candidates = cause === undefined ? this.#sets : []
    if (cause === undefined) {
      for (const { replica } of this.#sets) if (this.#candidates.length > 0) replica.pool.wait(this)
      return
    }
    const failure: Failure = {
      code: 'UNAVAILABLE',
      message: `model '${this.config.name}' has no live instance: ${cause}`,
    }
    for (const work of this.#direct.splice(0)) fail(work, failure)
    this.#source?.failWaiting(failure)
  }

  /** Undefined if a replica can take work, or is expected to. A warm-up belongs to one life of its replica. */
  #hopelessBecause(): string | undefined {
    const first = this.#sets[0]!
    if (this.#runsWhen === 'warming') return this.#isUp(first) ? undefined : 'its process ended'
    return this.#sets.every(({ replica }) => replica.failure) ? first.replica.failure : undefined
  }

  #isUp({ replica }: InstanceSet): boolean {
    return replica.state === this.#runsWhen
  }

  #place(): { set: InstanceSet; worker: Worker } | undefined {
    let free: { set: InstanceSet; worker: Worker } | undefined
    let shortest: typeof free
    for (const set of this.#candidates) {
      if (!this.#isUp(set)) continue
      for (const worker of set.replica.pool.workers) {
        if (worker.state !== 'alive' || !set.mayRunOn(worker)) continue
        if (worker.size < (free?.worker.size ?? this.settings.concurrency)) free = { set, worker }
        else if (this.isQuick && worker.canPrefetch && worker.costUs < (shortest?.worker.costUs ?? Infinity)) {
          shortest = { set, worker }
        }
      }
    }
    // A worker that is about to be woken for a little work does this sooner than a second one would.
    return shortest?.worker.isAsleep ? shortest : (free ?? shortest)
  }

  /** The model, and as many of the steps after it as are quick and have an instance free on this worker. */
  #chain(first: InstanceSet, { onward }: Work, worker: Worker): InstanceSet[] {
    const steps = [first]
    const { pool } = first.replica
    if (!this.#context.chains || !pool.isShared || !this.isQuick) return steps
    let costUs = this.costUs
    for (const { model } of onward) {
      const next = model.chainable
      if (!(next instanceof PooledModel) || !next.isQuick || (costUs += next.costUs) > PREFETCH_US) break
      const set = next.#sets.find((set) => set.replica.pool === pool && next.#isUp(set) && set.mayRunOn(worker))
      if (!set) break
      steps.push(set)
    }
    return steps
  }
}

function isSameList(a: readonly number[], b: readonly number[]): boolean {
  return a.length === b.length && a.every((item, at) => item === b[at])
}

/** Ends work that has run `stepCount` steps, the last of them without an answer. */
export function fail(work: Work, failure: Failure, stepCount = 1): void {
  work.finish(
    work.calls.map(() => failure),
    Array.from({ length: stepCount }, () => NO_COMPUTE),
  )
}
