import { isFailure, NO_COMPUTE } from '@consort/scheduler'
import { releaseAll, toFailure } from '@consort/tensor'
import { GpuAccess } from '../gpu/access.ts'
import { IdMap } from '../id-map.ts'
import { claimsOffset } from '../mapping.ts'
import { Channel, dispatch } from '../protocol/channel.ts'
import type { Frame } from '../protocol/frames.ts'
import { ABORT, CALL, decodeCall, decodeItem, decodeResult, encodeRun } from '../protocol/messages.ts'
import { ITEM, NO_JOB, READ, RESULT } from '../protocol/messages.ts'
import type { CoordinatorOperations, WorkerOperations } from '../protocol/operations.ts'
import type { JobHandle, JobResult, JobStep, Work, WorkerLink } from './contracts.ts'
import { DetachedInputs } from './detached-inputs.ts'
import type { Environment } from './environment.ts'
import { RemoteJob, type JobContext } from './job.ts'
import { LineRate } from './lines.ts'
import { ScriptCalls } from './script-calls.ts'
import { WholeBatchJob } from './whole-batch.ts'

/** A script may use a GPU that the server was told nothing of. Its tensors then pass through host memory. */
const NO_GPUS = { borrow: () => null, copied() {} }

/** What a connection needs of its worker's process. */
export interface ConnectionOwner {
  readonly usesLeases: boolean
  readonly hostedGpu?: number | undefined
  /** For all the operations that the connection does not do itself. */
  readonly handlers: object
  /** The worker has sent what makes no sense. */
  reject(error: unknown): void
  onClose(connection: Connection): void
}

/** The coordinator's end of the worker protocol, for one worker in any language. */
export class Connection implements WorkerLink, JobContext {
  readonly environment: Environment
  readonly owner: number
  readonly usesLeases: boolean
  readonly gpuAccess: GpuAccess | undefined
  readonly opened: Promise<void>
  readonly request: WorkerLink['request']
  readonly notify: WorkerLink['notify']
  expectedBytes = 0
  hasEnded = false
  readonly #channel: Channel<WorkerOperations>
  readonly #jobs = new IdMap<RemoteJob>()
  readonly #wholeBatches = new Set<WholeBatchJob>()
  readonly #calls: ScriptCalls
  readonly #detached = new DetachedInputs(this)
  readonly #soon: (() => Frame)[] = []
  #lastJob = 0

  constructor(fd: number, modules: readonly string[], environment: Environment, process: ConnectionOwner) {
    const { arena } = environment.file
    const lease: CoordinatorOperations['lease'] = ({ job, byteLength }) =>
      (job === NO_JOB ? this.#detached : this.#find(job)).growLease(byteLength)
    const rate = new LineRate()
    const log: CoordinatorOperations['log'] = (entry) => {
      dispatch(process.handlers, 'log', entry as never)
      const pauseMs = rate.pauseMsAfter(String(entry.message))
      if (pauseMs > 0) this.#channel.pause(pauseMs)
    }
    const owner = (this.owner = arena.addOwner())
    this.gpuAccess =
      environment.gpus &&
      new GpuAccess(environment.gpus, {
        owner,
        hostedGpu: process.hostedGpu,
        onLost: (memory) => this.notify('dropMemory', { memory }),
        onRelease: () => environment.budget.recheck(),
      })
    const handlers = { ...process.handlers, ...(this.gpuAccess?.handlers ?? NO_GPUS), lease, log }
    const channel = (this.#channel = new Channel(fd, 'coordinator', {
      onFrame: (frame) => this.#receive(frame),
      onRequest: (operation, args) => dispatch(handlers, operation, args),
      onError: (error) => process.reject(error),
      onClose: () => process.onClose(this),
    }))
    this.environment = environment
    this.usesLeases = process.usesLeases
    this.request = (name, args) => channel.request(name, args)
    this.notify = (name, args) => channel.notify(name, args)
    const takesGpuTensors = this.usesLeases && environment.gpus?.isEnabled
    this.#calls = new ScriptCalls(environment, this.send, takesGpuTensors ? this.gpuAccess : undefined)
    this.opened = this.request('hello', { claimsOffset: claimsOffset(arena.capacityBytes), modules })
  }

  add(work: Work, steps: readonly JobStep[], onResult: (result: JobResult) => void): JobHandle {
    if (steps[0]!.takesWholeBatches) return this.#addWholeBatch(work, steps[0]!, onResult)
    const job = new RemoteJob(++this.#lastJob, work, steps, this, onResult)
    this.#jobs.set(job.id, job)
    this.#channel.hold()
    try {
      this.#channel.queue(encodeRun(job.describe()))
    } catch (error) {
      // Its requests' parameters are too long for a frame. Recalling it takes back the inputs that were lent.
      job.recall(false)
      const result = { steps: [NO_COMPUTE], outcomes: work.calls.map(() => toFailure(error)) }
      queueMicrotask(() => this.hasEnded || (this.#remove(job), onResult(result)))
    }
    return job
  }

  flush(): void {
    this.#channel.flush()
  }

  readonly send = (frame: Frame): void => this.#channel.send(frame)

  readonly sendSoon = (frame: () => Frame): void => {
    if (this.#soon.push(frame) > 1) return
    setImmediate(() => {
      for (const make of this.#soon.splice(0)) this.#channel.queue(make())
      this.flush()
    })
  }

  retire(): void {
    this.end('it was stopped')
  }

  /** For when the worker can write no more, and all that it has sent has been read. */
  end(cause: string): void {
    if (this.hasEnded) return
    this.hasEnded = true
    this.#channel.close(cause)
    this.environment.file.arena.removeOwner(this.owner)
    for (const job of this.#jobs.values()) this.#remove(job, cause)
    for (const job of this.#wholeBatches) job.end()
    this.#calls.end()
    this.#detached.endLease()
    this.gpuAccess?.end()
    this.environment.budget.recheck()
  }

  #addWholeBatch(work: Work, step: JobStep, onResult: (result: JobResult) => void): JobHandle {
    const job = new WholeBatchJob(this, work, step)
    this.#wholeBatches.add(job)
    void job.result.then((result) => {
      this.#wholeBatches.delete(job)
      if (!this.hasEnded) return onResult(result)
      for (const outcome of result.outcomes) if (!isFailure(outcome!)) releaseAll(outcome!)
      this.environment.budget.recheck()
    })
    return job
  }

  #receive(frame: Frame): void {
    switch (frame.kind) {
      case RESULT: {
        const result = decodeResult(frame)
        const job = this.#find(result.job)
        const adopted = job.receiveResult(result)
        if (job.isOver) this.#remove(job)
        return job.onResult(adopted)
      }
      case ITEM: {
        const { job: id, call, response } = decodeItem(frame)
        const job = this.#find(id)
        job.receiveItem(call, response)
        if (!job.isOver) return
        this.#remove(job)
        return this.environment.budget.recheck()
      }
      case CALL: {
        const { call, job: id, inputs, detail } = decodeCall(frame)
        const job = id === NO_JOB ? undefined : this.#find(id)
        return this.#calls.make(call, job, detail, inputs, (job ?? this.#detached).adopt(inputs))
      }
      case READ:
        return this.#calls.read(frame.words[0]!)
      case ABORT:
        return this.#calls.cancel(frame.words[0]!)
      default:
        throw new Error(`it is of an unknown kind, ${frame.kind}`)
    }
  }

  #find(id: number): RemoteJob {
    const job = this.#jobs.get(id)
    if (!job) throw new Error(`there is no job ${id}`)
    return job
  }

  #remove(job: RemoteJob, cause?: string): void {
    this.#jobs.delete(job.id)
    this.#channel.release()
    job.end(cause)
  }
}
