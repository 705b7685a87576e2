import { isFailure, totalUs, type Timer } from '@consort/scheduler'
import type { JobHandle, JobResult, Work, WorkerLink } from '../coordinator/contracts.ts'
import { removeFrom, type DeviceUsage, type PoolContext } from './context.ts'
import type { InstanceSet } from './model.ts'

/** How much quick work may be sent ahead to one worker: enough to keep it busy across a hop, and soon over. */
export const PREFETCH_US = 3000
const MAX_PREFETCHED_JOBS = 64
/** Prefetched jobs cannot be paused when memory runs short, so their outputs may be only this share of the budget. */
const PREFETCH_SHARE = 1 / 64
/** Less work than this waits for the end of this turn of the event loop, so that more can share the wake-up. */
const WAKE_US = 150
/** How long a run that nobody wants may go on before its host is replaced. */
export const GRACE_US = 30_000_000

export interface Job {
  readonly work: Work
  /** The model, and those that it is chained to. */
  readonly steps: readonly InstanceSet[]
  readonly handle: JobHandle
  /** Those of which it still holds an instance. */
  held: readonly InstanceSet[]
  /** Set once the rest have been recalled: how many steps had started. With 0, its work has been given back. */
  started: number | undefined
  readonly costUs: number
  readonly outputBytes: number
  /** Ends its process if it takes too long. */
  deadline: Timer | undefined
}

/** What a worker needs of its pool and its host. */
export interface WorkerOwner {
  readonly device: string
  readonly usage: DeviceUsage
  /** A job has ended, so there may be room for another. */
  onRoom(): void
  /** Asks the host to stop the job's run. False if it has no way to, and is not to be ended for it either. */
  interrupt(worker: Worker, job: Job): boolean
  /** Ends the process because of `culprit`. */
  kill(cause: string, culprit: Job): void
}

/** One life of a thread or process as the pool sees it: the jobs that it has been given and has not yet reported. */
export class Worker {
  readonly link: WorkerLink
  state: 'starting' | 'alive' | 'dead' = 'starting'
  /** What its jobs are expected to take, while they are all quick. */
  costUs = 0
  /** Goes up with every job that ends, and when work starts after a rest. */
  progress = 0
  /** The numbers of the shared models that it has been told to open. */
  readonly opened = new Set<number>()
  readonly #context: PoolContext
  readonly #owner: WorkerOwner
  /** In the order in which they start. */
  readonly #jobs: Job[] = []
  #outputBytes = 0
  #allQuick = true
  #unsentJobs = 0
  /** When its oldest job's turn came. */
  #turnUs = 0

  constructor(link: WorkerLink, owner: WorkerOwner, context: PoolContext) {
    this.link = link
    this.#owner = owner
    this.#context = context
  }

  get size(): number {
    return this.#jobs.length
  }

  /** The busy time that is not yet in its device's usage. */
  get currentBusyUs(): number {
    return this.size === 0 ? 0 : this.#context.clock.nowUs() - this.#turnUs
  }

  /** Whether it is busy, and only with jobs that should soon be over. */
  get isPrefetching(): boolean {
    return this.size > 0 && this.#allQuick
  }

  get canPrefetch(): boolean {
    const hasMemory = this.#outputBytes < this.#context.budgetBytes * PREFETCH_SHARE
    return this.isPrefetching && this.costUs < PREFETCH_US && this.size < MAX_PREFETCHED_JOBS && hasMemory
  }

  /** Whether it has not yet been woken for any of its jobs. */
  get isAsleep(): boolean {
    return this.#unsentJobs === this.size
  }

  add(work: Work, steps: readonly InstanceSet[]): void {
    const { isQuick, settings } = steps[0]!.model
    const { outputBytes } = steps.at(-1)!.model
    let costUs = 0
    for (const step of steps) {
      step.hold(this)
      step.replica.openOn(this)
      if (isQuick) costUs += step.model.costUs
    }
    if (this.size === 0) {
      this.progress++
      this.#turnUs = this.#context.clock.nowUs()
    }
    for (const { span } of work.calls) span?.placed(this.#owner.device)
    const handle = this.link.add(work, steps, (result) => this.#settle(job, result))
    const job: Job = { work, steps, handle, held: steps, started: undefined, costUs, outputBytes, deadline: undefined }
    this.#jobs.push(job)
    this.costUs += costUs
    this.#outputBytes += outputBytes
    this.#allQuick &&= isQuick
    if (settings.timeoutMs > 0) {
      const cause = `an execution took over ${settings.timeoutMs} ms (execution_timeout_ms)`
      this.#limit(job, settings.timeoutMs * 1000, cause)
    }

    this.#unsentJobs++
    // A script holds its instance while it waits, so its call does not wait for company at an idle worker.
    const isUrgent = this.size === 1 && work.calls[0]!.isFromScript
    if (!isQuick || isUrgent || (this.isAsleep && this.costUs >= WAKE_US)) this.#flush()
    else if (this.#unsentJobs === 1) setImmediate(this.#flush)
  }

  /** One call of `work` has been cancelled. */
  interrupt(work: Work, call: number): void {
    const job = this.#jobs.find((job) => (job.work.origin ?? job.work) === work && job.started !== 0)
    if (!job) return
    job.handle.cancel(call)
    if (work.abandoned) this.#abandon(job)
  }

  /** Stops the jobs that `isUnwanted` picks. */
  abandon(isUnwanted: (job: Job) => boolean): void {
    for (const job of this.#jobs.filter(isUnwanted)) this.#abandon(job)
  }

  /** For when a job turns out to be slow: all that has not started goes back to wait for another worker. */
  recall(): void {
    this.#allQuick = this.size === 0
    for (const job of [...this.#jobs]) this.#recall(job, false)
  }

  /** For when its process has ended. The jobs that had not started wait again, and the others are the caller's to end. */
  takeRunning(): Job[] {
    this.recall()
    const jobs = [...this.#jobs]
    for (const job of jobs) this.#remove(job)
    return jobs.filter(({ started }) => started! > 0)
  }

  readonly #flush = (): void => {
    if (this.#unsentJobs === 0) return
    this.#unsentJobs = 0
    this.link.flush()
  }

  /** There is room before the job's callers hear, so that the worker is not idle while their responses are written. */
  #settle(job: Job, { steps, outcomes, parameters }: JobResult): void {
    const { work } = job
    work.turnUs = Math.max(work.turnUs, this.#turnUs)
    this.#remove(job)
    if (steps.length === 0) {
      if (job.started !== 0) work.giveBack()
      return this.#owner.onRoom()
    }
    for (let at = 0; at < steps.length; at++) job.steps[at]!.model.measured(totalUs(steps[at]!))
    const { model } = job.steps[steps.length - 1]!
    model.outputBytes = 0
    for (const outcome of outcomes) {
      if (!outcome || isFailure(outcome)) continue
      for (const output of outcome) model.outputBytes += output?.block.byteLength ?? 0
    }
    this.#owner.onRoom()
    work.finish(outcomes, steps, parameters)
  }

  #abandon(job: Job): void {
    this.#recall(job, true)
    // A job that has not started though none is ahead of it may have found its thread blocked, as by a model's timer.
    const mayBeStuck = job.started !== 0 || job === this.#jobs[0]
    if (mayBeStuck && this.#owner.interrupt(this, job) && !job.deadline) this.#giveGrace(job)
  }

  /** Executions that overlap others are left alone while their thread answers, unless they take up all of its room. */
  #giveGrace(job: Job): void {
    const { clock } = this.#context
    const limit = () => this.#limit(job, GRACE_US, `a cancelled execution went on for ${GRACE_US / 1e6} s`)
    const abandoned = this.#jobs.filter(({ started }) => started !== undefined)
    if (abandoned.length >= job.steps[0]!.model.settings.concurrency) return limit()
    const onAnswer = (): void => {
      job.deadline!.cancel()
      if (this.#jobs.includes(job)) job.deadline = clock.at(clock.nowUs() + GRACE_US, () => this.#giveGrace(job))
    }
    limit()
    this.link.request('ready', {}).then(onAnswer, () => {})
  }

  #recall(job: Job, isAbandoned: boolean): void {
    if (job.started === 0) return
    const started = job.handle.recall(isAbandoned)
    if (job.started !== undefined) return
    job.started = started
    const held = started === 0 ? [] : [job.steps[started - 1]!]
    for (const step of held) step.hold(this)
    for (const step of job.held) step.release(this)
    job.held = held
    if (started > 0) return
    job.deadline?.cancel()
    job.deadline = undefined
    job.work.giveBack()
  }

  #limit(job: Job, limitUs: number, reason: string): void {
    const { clock } = this.#context
    job.deadline = clock.at(clock.nowUs() + limitUs, () => this.#owner.kill(`it was ended because ${reason}`, job))
  }

  #remove(job: Job): void {
    const nowUs = this.#context.clock.nowUs()
    this.#owner.usage.busyUs += nowUs - this.#turnUs
    this.#turnUs = nowUs
    removeFrom(this.#jobs, job)
    for (const step of job.held) step.release(this)
    job.deadline?.cancel()
    this.progress++
    this.costUs = this.size === 0 ? 0 : this.costUs - job.costUs
    this.#outputBytes -= job.outputBytes
    this.#allQuick ||= this.size === 0
  }
}
