import type { Timer } from '@consort/scheduler'
import { messageOf } from '@consort/tensor'
import { deathOf, type ProcessLink, type Program } from '../coordinator/contracts.ts'
import type { GpuHost, HostUser } from '../gpu/arenas.ts'
import { within, type DeviceUsage, type PoolContext } from './context.ts'
import { fail } from './model.ts'
import { WorkerPool, type PoolOwner } from './pool.ts'
import type { Replica, ReplicaSpec } from './replica.ts'
import { rerun } from './rerun.ts'
import { Restarts } from './restarts.ts'
import type { Job } from './worker.ts'

/** Loading a replica again may take this long, and five times what its first load took. */
const RELOAD_TIMEOUT_US = 60_000_000
const STRIKES_TO_ISOLATE = 2
/** How long a job that runs again may hold up the next. */
const RERUN_ALONE_US = 10_000_000

type State =
  | { readonly kind: 'running' | 'reloading' | 'stopped' }
  | { readonly kind: 'dead'; readonly restart: Timer; readonly waiters: (() => void)[] }

/** What a host needs of the set of all hosts. */
export interface HostOwner {
  usageOf(device: string): DeviceUsage
  /** Starts a host for one replica. */
  addPrivateHost(replica: Replica): Host
  onStopped(host: Host): void
}

/** A process that belongs to one device for life, with its replicas. When it dies, another takes its place. */
export class Host implements PoolOwner, GpuHost {
  readonly device: string
  readonly usage: DeviceUsage
  /** Whether it is its device's, and takes any model there. */
  readonly isShared: boolean
  readonly replicas = new Set<Replica>()
  readonly pools = new Set<WorkerPool>()
  readonly restarts = new Restarts()
  process: ProcessLink
  readonly #program: Program
  readonly #owner: HostOwner
  readonly #context: PoolContext
  readonly #users = new Set<HostUser>()
  #state: State = { kind: 'running' }
  /** When its replicas were last all loaded. */
  #sinceUs: number
  /** The job because of which the process is being ended. */
  #culprit: Job | undefined
  /** The jobs that were running at a death, and are to run again. */
  readonly #suspects: Job[] = []
  #reruns: Promise<void> = Promise.resolve()

  constructor(
    spec: Pick<ReplicaSpec, 'device' | 'program'>,
    isShared: boolean,
    owner: HostOwner,
    context: PoolContext,
  ) {
    this.device = spec.device
    this.usage = owner.usageOf(spec.device)
    this.isShared = isShared
    this.#program = spec.program
    this.#owner = owner
    this.#context = context
    this.#sinceUs = context.clock.nowUs()
    this.process = this.#launch()
  }

  get isStopped(): boolean {
    return this.#state.kind === 'stopped'
  }

  get endsWithNextRemoval(): boolean {
    return this.replicas.size === 1 && !this.#isInUse
  }

  get #isInUse(): boolean {
    return [...this.#users].some(({ isInUse }) => isInUse)
  }

  addUser(user: HostUser): void {
    this.#users.add(user)
  }

  stopIfUnused(): void {
    if (this.replicas.size === 0 && !this.#isInUse && !this.isStopped) void this.stop(false)
  }

  add(replica: Replica): void {
    const shares = replica.spec.runsOn === 'shared threads'
    const pool =
      [...this.pools].find(({ isShared }) => shares && isShared) ?? new WorkerPool(this, shares, this.#context)
    this.pools.add(pool)
    this.replicas.add(replica)
    pool.replicas.add(replica)
    replica.host = this
    replica.pool = pool
  }

  /** For a replica that has no job running. A host ends with its last, unless its GPU's arena is in use. */
  async remove(replica: Replica): Promise<void> {
    const { pool, id: model } = replica
    if (!this.replicas.delete(replica)) return
    if (this.replicas.size === 0 && !this.#isInUse) return this.stop(false)
    pool.replicas.delete(replica)
    for (const worker of pool.workers) {
      if (!pool.isShared) pool.retire(worker)
      else if (worker.opened.delete(model)) worker.link.notify('close', { model })
    }
    if (!pool.isShared) this.pools.delete(pool)
    pool.trimLater()
    if (replica.isLoadedByHost) await this.process.control?.request('unload', { model }).catch(() => {})
  }

  /** Moves a replica that is not loaded to a host of its own, where it can harm no other model. */
  isolate(replica: Replica, reason: string): void {
    this.#context.log.warn({}, `model ${replica.spec.label} ${reason}, so it gets a host of its own`)
    void this.remove(replica)
    const host = this.#owner.addPrivateHost(replica)
    if (replica.loadUs !== undefined) void host.#reload()
  }

  /** Gives its process, once it has one. */
  async whenRunning(): Promise<ProcessLink> {
    const state = this.#state
    if (state.kind === 'dead') await new Promise<void>((resolve) => state.waiters.push(resolve))
    return this.process
  }

  onResult(): void {
    this.restarts.served()
  }

  kill(cause: string, culprit: Job): void {
    this.#culprit ??= culprit
    void this.process.kill(cause)
  }

  /** One whose model `isFinalized` may run its exit handlers. */
  async stop(isFinalized: boolean): Promise<void> {
    this.#enter({ kind: 'stopped' })
    // The next shared host may start before this one has gone.
    this.#dropUsers()
    await (isFinalized ? this.process.stop() : this.process.kill('it was stopped'))
    this.#rerunSuspects()
    this.#owner.onStopped(this)
  }

  #launch(): ProcessLink {
    return this.#context.launch(this.#program, (cause) => this.#onExit(cause))
  }

  #dropUsers(): void {
    for (const user of this.#users) user.onExit()
    this.#users.clear()
  }

  #enter(state: State): void {
    const before = this.#state
    this.#state = state
    if (before.kind !== 'dead') return
    before.restart.cancel()
    for (const resume of before.waiters) resume()
  }

  /** Those that have loaded once. Whoever loads another hears of a death by its error. */
  #serving(): Replica[] {
    return [...this.replicas].filter(({ loadUs, state }) => loadUs !== undefined && state !== 'closed')
  }

  #onExit(cause: string): void {
    const { clock } = this.#context
    const { kind } = this.#state
    const isWanted = kind !== 'stopped' && this.#serving().length > 0
    const isNews = isWanted ? kind === 'running' || this.isShared : kind !== 'stopped' && this.#isInUse
    if (isNews) this.#log('error', `died: ${cause}`)
    if (!isWanted) this.#enter({ kind: 'stopped' })
    if (this.replicas.size === 0) this.#owner.onStopped(this)
    this.#dropUsers()
    // No worker is alive from here on, so that jobs which are given back do not return to one.
    for (const pool of this.pools) pool.markDead()
    for (const replica of this.replicas) replica.lose()
    const running = [...this.pools].flatMap(({ workers }) => workers.flatMap((worker) => worker.takeRunning()))
    if (isWanted) {
      const livedUs = kind === 'running' ? clock.nowUs() - this.#sinceUs : 0
      const delayUs = this.restarts.died(livedUs, running.length > 0)
      // No request waits for a replica that has failed, so an embedding program may end.
      const keepsAlive = this.isShared || !this.#serving()[0]!.failure
      const restart = clock.at(clock.nowUs() + delayUs, () => this.#restart(), { keepsAlive })
      this.#enter({ kind: 'dead', restart, waiters: [] })
    }
    this.#blame(running, cause)
    if (!isWanted || !this.restarts.isHopeless) return
    for (const replica of this.replicas) replica.lose(replica.failure ?? `it keeps dying: ${cause}`)
    this.#rerunSuspects()
  }

  /**
   * A crash does not say which job caused it. Unless that is plain, each stateless call that was running goes again by
   * itself, and fails only if the process dies under it a second time.
   */
  #blame(running: readonly Job[], cause: string): void {
    const isAlone = running.length === 1 && running[0]!.work.calls.length === 1
    const culprit = this.#culprit ?? (isAlone ? running[0] : undefined)
    this.#culprit = undefined
    for (const job of running) {
      const { work, steps, started } = job
      const { replica, config } = steps[started! - 1]!
      const isBlamed = job === culprit || (work.origin !== undefined && !culprit)
      const mayRerun = !replica.runsCode && work.call !== undefined && !work.abandoned && !this.isStopped
      if (mayRerun && !isBlamed) this.#suspects.push(job)
      else fail(work, deathOf(config, cause), started)
      if (isBlamed) this.#strike(replica)
    }
  }

  #strike(replica: Replica): void {
    if (++replica.strikes < STRIKES_TO_ISOLATE || !this.isShared || !this.#serving().includes(replica)) return
    if (this.#serving().length > 1) this.isolate(replica, 'keeps ending its host')
  }

  /** One at a time, so that a second death shows the culprit. The latest goes first, as the likeliest to be short. */
  #rerunSuspects(): void {
    for (const { work, steps } of this.#suspects.splice(0).sort((a, b) => b.work.turnUs - a.work.turnUs)) {
      const runAlone = () => within(this.#context.clock, RERUN_ALONE_US, rerun(work, steps[0]!.model))
      this.#reruns = this.#reruns.then(runAlone).catch(() => {})
    }
  }

  #restart(): void {
    for (const pool of this.pools) if (pool.replicas.size === 0) this.pools.delete(pool)
    this.process = this.#launch()
    this.restarts.count++
    this.usage.restarts++
    void this.#reload()
  }

  /** One replica at a time, so that a death shows whose load caused it. Each serves as soon as it is back. */
  async #reload(): Promise<void> {
    const { clock } = this.#context
    const { process } = this
    this.#enter({ kind: 'reloading' })
    for (const replica of this.#serving().sort((a, b) => a.loadUs! - b.loadUs!)) {
      const giveUp = (): void => void process.kill('it took too long to start')
      const timer = clock.at(clock.nowUs() + RELOAD_TIMEOUT_US + 5 * replica.loadUs!, giveUp)
      const failure = await replica.reload().then(() => undefined, messageOf)
      timer.cancel()
      if (failure !== undefined && replica.state !== 'closed' && !this.isStopped)
        this.#onReloadFailure(replica, failure, process)
      if (process.hasEnded || this.isStopped) return
      if (failure !== undefined && !this.isShared) return void process.kill('it failed to start')
    }
    this.#enter({ kind: 'running' })
    this.#sinceUs = clock.nowUs()
    this.#log('info', `took over ${this.#labels().join(', ')}`)
    this.#rerunSuspects()
  }

  /** A host of its own keeps trying a replica that does not load, and the others are not held up. */
  #onReloadFailure(replica: Replica, failure: string, process: ProcessLink): void {
    if (this.isShared && process.hasEnded) return this.#strike(replica)
    this.#log('error', `failed to start: ${failure}`)
    replica.lose(failure)
    if (this.isShared) this.isolate(replica, 'did not load again')
    else this.#rerunSuspects()
  }

  #labels(): string[] {
    return [...new Set(this.#serving().map(({ spec }) => spec.label))]
  }

  #log(level: 'info' | 'error', event: string): void {
    const { device, process } = this
    const fields = { worker: process.pid, device, models: this.#labels() }
    this.#context.log[level](fields, `worker ${process.pid} on ${device} ${event}`)
  }
}
