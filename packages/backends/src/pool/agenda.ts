import { isFailure, NO_COMPUTE, totalUs, type Execution, type Timer } from '@consort/scheduler'
import type { DeviceUsage } from '../devices/usage.ts'
import type { HostedModel } from './hosted-model.ts'
import { removeFrom } from './line.ts'
import { deathOf, type Environment, type JobReport, type Runner } from './runner.ts'

/** How much cheap work may be lined up on one worker: enough to keep it busy across a hop, and soon over. */
export const LINE_UP_US = 3000
const LINE_UP_JOBS = 64
/** Lined-up jobs cannot be paused when memory runs short, so their outputs may be only this share of the budget. */
const LINE_UP_SHARE = 1 / 64

interface Job {
  readonly slot: number
  /** Undefined once it has been given back. Its slot stays taken until the worker has passed it. */
  execution: Execution | undefined
  /** The model, and those that it is chained to. */
  readonly steps: readonly HostedModel[]
  /** Those of which it still holds an instance. */
  held: readonly HostedModel[]
  /** How many steps had started when the rest were taken back. */
  started: number | undefined
  readonly costUs: number
  readonly outputBytes: number
  readonly timeout: Timer | undefined
}

/** The jobs that one worker has been given and has not yet reported. */
export class Agenda {
  /** What its jobs are expected to take, while they are all cheap. */
  costUs = 0
  /** Goes up with every job that ends, and when work starts after a rest. */
  progress = 0
  readonly #environment: Environment
  readonly #wakeUs: number
  readonly #runner: () => Runner
  readonly #device: string
  /** In the order in which they start. */
  readonly #jobs: Job[] = []
  readonly #freeSlots: number[] = []
  #outputBytes = 0
  #allCheap = true
  #unsentJobs = 0
  /** When its oldest job's turn came. */
  #turnUs = 0
  readonly #usage: DeviceUsage

  constructor(environment: Environment, device: string, wakeUs: number, runner: () => Runner) {
    this.#device = device
    this.#usage = environment.usages.of(device)
    this.#environment = environment
    this.#wakeUs = wakeUs
    this.#runner = runner
  }

  get size(): number {
    return this.#jobs.length
  }

  /** The busy time that its device has not been told of. */
  get untoldBusyUs(): number {
    return this.size === 0 ? 0 : this.#environment.clock.nowUs() - this.#turnUs
  }

  /** Whether any of its jobs has not been given back. */
  get isRunning(): boolean {
    return this.#jobs.some(({ execution }) => execution)
  }

  isRunningModel(model: number): boolean {
    return this.#jobs.some(({ execution, steps }) => execution && steps.some(({ id }) => id === model))
  }

  /** Whether it is busy, and only with jobs that should soon be over. */
  get linedUp(): boolean {
    return this.size > 0 && this.#allCheap
  }

  /** Whether the worker has not yet been woken for any of its jobs. */
  get allUnsent(): boolean {
    return this.#unsentJobs === this.size
  }

  get hasRoomInLine(): boolean {
    const hasMemory = this.#outputBytes < this.#environment.budget.limitBytes * LINE_UP_SHARE
    return this.linedUp && this.costUs < LINE_UP_US && this.size < LINE_UP_JOBS && hasMemory
  }

  /** Cheap jobs go in one message at the end of this turn of the event loop, or once they are worth waking a worker for. */
  add(execution: Execution, steps: readonly HostedModel[]): void {
    const slot = this.#freeSlots.pop() ?? this.size
    const { cheap } = steps[0]!
    const { outputBytes } = steps.at(-1)!
    let costUs = 0
    for (const step of steps) {
      step.hold(this)
      if (cheap) costUs += step.costUs
    }
    if (this.size === 0) {
      this.progress++
      this.#turnUs = execution.turnUs
    }
    const timeout = this.#limitTime(steps[0]!)
    this.#jobs.push({ slot, execution, steps, held: steps, started: undefined, costUs, outputBytes, timeout })
    this.costUs += costUs
    this.#outputBytes += outputBytes
    this.#allCheap &&= cheap

    for (const { span } of execution.calls) span?.placed(this.#device)
    this.#runner().add(slot, execution, steps)
    this.#unsentJobs++
    // A script holds its instance while it waits, so its call does not wait for company at an idle worker.
    const isUrgent = this.size === 1 && execution.calls[0]!.isFromScript
    if (!cheap || isUrgent || (this.allUnsent && this.costUs >= this.#wakeUs)) this.#flush()
    else if (this.#unsentJobs === 1) setImmediate(this.#flush)
  }

  /** `onRoom` comes before the job's callers hear, so that the worker is not idle while their responses are written. */
  settle({ slot, steps, outcomes, parameters }: JobReport, onRoom: () => void): void {
    const job = this.#find(slot)
    if (job.execution) job.execution.turnUs = Math.max(job.execution.turnUs, this.#turnUs)
    this.#remove(job)
    if (steps.length === 0) {
      job.execution?.giveBack()
      return onRoom()
    }
    steps.forEach((times, index) => job.steps[index]!.measured(totalUs(times)))
    const last = job.steps[steps.length - 1]!
    last.outputBytes = 0
    for (const outcome of outcomes) {
      if (!outcome || isFailure(outcome)) continue
      for (const output of outcome) last.outputBytes += output?.block.byteLength ?? 0
    }
    onRoom()
    job.execution!.finish(outcomes, steps, parameters)
  }

  executionIn(slot: number): Execution {
    return this.#find(slot).execution!
  }

  interrupt(execution: Execution, call: number): void {
    const job = this.#jobs.find((job) => job.execution === execution)
    if (!job) return
    this.#runner().cancel(job.slot, call)
    if (execution.abandoned) this.#takeBack(job)
  }

  /** For when a job turns out to be slow: all that has not started goes back to wait for another worker. */
  recall(): void {
    this.#allCheap = false
    for (const job of [...this.#jobs]) this.#takeBack(job)
  }

  /** Reads reports that are waiting, so that a busy coordinator does not take the worker for a slow one. */
  catchUp(): void {
    this.#runner().receivePending()
  }

  /** For when the runner has ended: the jobs that were running fail, and the others wait again. Says if any was. */
  abandon(cause: string): boolean {
    this.#unsentJobs = 0
    this.recall()
    const wasRunning = this.isRunning
    for (const job of [...this.#jobs]) {
      this.#remove(job)
      const { execution, steps, started } = job
      if (!execution) continue
      const ran = steps.slice(0, started)
      const failure = deathOf(ran.at(-1)!.config, cause)
      execution.finish(
        execution.calls.map(() => failure),
        ran.map(() => NO_COMPUTE),
      )
    }
    this.#allCheap = true
    return wasRunning
  }

  readonly #flush = (): void => {
    if (this.#unsentJobs === 0) return
    this.#unsentJobs = 0
    this.#runner().flush()
  }

  #limitTime({ settings: { timeoutMs } }: HostedModel): Timer | undefined {
    if (timeoutMs === 0) return undefined
    const { clock } = this.#environment
    const cause = `it was ended because an execution took over ${timeoutMs} ms (execution_timeout_ms)`
    return clock.at(clock.nowUs() + timeoutMs * 1000, () => void this.#runner().stop(cause))
  }

  #find(slot: number): Job {
    return this.#jobs.find((job) => job.slot === slot)!
  }

  #takeBack(job: Job): void {
    if (job.started !== undefined) return
    job.started = this.#runner().takeBack(job.slot)
    if (job.started === undefined) return
    this.#holdOnly(job, job.started === 0 ? [] : [job.steps[job.started - 1]!])
    if (job.started > 0) return
    const execution = job.execution!
    job.execution = undefined
    execution.giveBack()
  }

  #holdOnly(job: Job, steps: readonly HostedModel[]): void {
    for (const step of steps) step.hold(this)
    for (const step of job.held) step.letGo(this)
    job.held = steps
  }

  #remove(job: Job): void {
    const nowUs = this.#environment.clock.nowUs()
    this.#usage.busyUs += nowUs - this.#turnUs
    this.#turnUs = nowUs
    removeFrom(this.#jobs, job)
    this.#freeSlots.push(job.slot)
    for (const step of job.held) step.letGo(this)
    job.timeout?.cancel()
    this.progress++
    this.costUs = this.size === 0 ? 0 : this.costUs - job.costUs
    this.#outputBytes -= job.outputBytes
    this.#allCheap ||= this.size === 0
  }
}
