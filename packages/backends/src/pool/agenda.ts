import { isFailure, NO_COMPUTE, totalUs, type Execution, type Outcome } from '@consort/scheduler'
import type { Arena, Failure } from '@consort/tensor'
import { writeJob, type Flat } from './codec.ts'
import type { HostedModel } from './hosted-model.ts'
import { JOB_SLOTS, type Descriptors, type Report } from './messages.ts'
import type { Thread } from './thread.ts'

/** How much cheap work may be lined up on one worker: enough to keep it busy across a hop, and soon over. */
export const LINE_UP_US = 2000
/** About what it costs to wake a worker. */
const WAKE_US = 150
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
}

/** The jobs that one worker has been given and has not yet reported. It runs them in order. */
export class Agenda {
  /** What its jobs are expected to take, while they are all cheap. */
  costUs = 0
  /** Goes up with every job that ends, and when work starts after a rest. */
  progress = 0
  readonly #arena: Arena
  readonly #thread: () => Thread
  readonly #sendsOptions: boolean
  /** In the order in which they run. */
  readonly #jobs: Job[] = []
  readonly #freeSlots = Array.from({ length: JOB_SLOTS }, (_, slot) => slot)
  #outputBytes = 0
  #allCheap = true
  #unsent: Flat = []
  #unsentJobs = 0

  constructor(arena: Arena, thread: () => Thread, sendsOptions: boolean) {
    this.#arena = arena
    this.#thread = thread
    this.#sendsOptions = sendsOptions
  }

  get idle(): boolean {
    return this.#jobs.length === 0
  }

  /** Whether it is busy, and only with jobs that should soon be over. */
  get linedUp(): boolean {
    return !this.idle && this.#allCheap
  }

  /** Whether the worker has not yet been woken for any of its jobs. */
  get allUnsent(): boolean {
    return this.#unsentJobs === this.#jobs.length
  }

  get hasRoomInLine(): boolean {
    const hasMemory = this.#outputBytes < this.#arena.capacityBytes * LINE_UP_SHARE
    return this.linedUp && this.costUs < LINE_UP_US && this.#freeSlots.length > 0 && hasMemory
  }

  /** Cheap jobs go in one message at the end of this turn of the event loop, or once they are worth waking a worker for. */
  add(execution: Execution, steps: readonly HostedModel[]): void {
    const slot = this.#freeSlots.pop()!
    const { cheap, id } = steps[0]!
    const { outputBytes } = steps.at(-1)!
    let costUs = 0
    for (const step of steps) {
      step.hold(this)
      if (cheap) costUs += step.costUs
    }
    if (this.idle) this.progress++
    this.#jobs.push({ slot, execution, steps, held: steps, started: undefined, costUs, outputBytes })
    this.costUs += costUs
    this.#outputBytes += outputBytes
    this.#allCheap &&= cheap

    Atomics.store(this.#thread().claims, slot, steps.length)
    writeJob(this.#unsent, {
      slot,
      model: id,
      calls: execution.calls.map(({ inputs, outputs, ticket }) => {
        return { inputs, outputs, options: this.#sendsOptions ? ticket.options : undefined }
      }),
      onward: steps.slice(1).map(({ id }, index) => {
        const { sources, outputs } = execution.onward[index]!
        return { model: id, sources, outputs }
      }),
    })
    this.#unsentJobs++
    if (!cheap || (this.allUnsent && this.costUs >= WAKE_US)) this.#flush()
    else if (this.#unsentJobs === 1) setImmediate(this.#flush)
  }

  settle({ slot, steps, outcomes }: Report): void {
    const job = this.#jobs.find((job) => job.slot === slot)!
    this.#remove(job)
    if (!job.execution) return
    steps.forEach((times, index) => job.steps[index]!.measured(totalUs(times)))
    const last = job.steps[steps.length - 1]!
    last.outputBytes = 0
    job.execution.finish(
      outcomes.map((outcome) => (isFailure(outcome) ? outcome : this.#adopt(last, outcome))),
      steps,
    )
  }

  interrupt(execution: Execution): void {
    const job = this.#jobs.find((job) => job.execution === execution)
    if (job) this.#takeBack(job)
  }

  /** For when a job turns out to be slow: all that has not started goes back to wait for another worker. */
  recall(): void {
    this.#allCheap = false
    for (const job of [...this.#jobs]) this.#takeBack(job)
  }

  /** Reads reports that are waiting, so that a busy coordinator does not take the worker for a slow one. */
  catchUp(): void {
    this.#thread().receivePending()
  }

  /** For when the thread has ended: the job that was running fails, and the others wait again. */
  abandon(cause: string): void {
    this.#unsent = []
    this.#unsentJobs = 0
    this.recall()
    for (const job of [...this.#jobs]) {
      this.#remove(job)
      const { execution, steps, started } = job
      if (!execution) continue
      const ran = steps.slice(0, started)
      const message = `the worker that ran model '${ran.at(-1)!.config.name}' died: ${cause}`
      const failure: Failure = { code: 'INTERNAL', message }
      execution.finish(
        execution.calls.map(() => failure),
        ran.map(() => NO_COMPUTE),
      )
    }
    this.#allCheap = true
  }

  readonly #flush = (): void => {
    if (this.#unsentJobs === 0) return
    this.#thread().send(this.#unsent)
    this.#unsent = []
    this.#unsentJobs = 0
  }

  #takeBack(job: Job): void {
    if (job.started !== undefined) return
    job.started = job.steps.length - Math.max(Atomics.exchange(this.#thread().claims, job.slot, 0), 0)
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
    this.#jobs.splice(this.#jobs.indexOf(job), 1)
    this.#freeSlots.push(job.slot)
    this.#holdOnly(job, [])
    this.progress++
    this.costUs = this.idle ? 0 : this.costUs - job.costUs
    this.#outputBytes -= job.outputBytes
    this.#allCheap ||= this.idle
  }

  #adopt(model: HostedModel, outputs: Descriptors): Outcome {
    return outputs.map((output, index) => {
      if (!output) return undefined
      const { offset, byteLength } = output.block
      model.outputBytes += byteLength
      const { datatype } = model.config.outputs[index]!
      return { datatype, shape: output.shape, block: this.#arena.adopt(offset, byteLength) }
    })
  }
}
