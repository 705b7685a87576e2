// A thread of a Node host: the worker's end of the protocol.
import { Allocator } from '@consort/tensor'
import { Claims } from '../claims.ts'
import type { GpuOperations } from '../gpu/operations.ts'
import { IdMap } from '../id-map.ts'
import { viewsOf, type Mapping } from '../mapping.ts'
import { Channel, dispatch } from '../protocol/channel.ts'
import type { Frame } from '../protocol/frames.ts'
import { ANSWER, CANCEL, CREDIT, decodeAnswer, decodeRun, encodeResult, RUN, type Run } from '../protocol/messages.ts'
import type { CoordinatorOperations, Handlers, WorkerOperations } from '../protocol/operations.ts'
import { enlargeNativeStacks } from '../system.ts'
import { ModelCalls } from './calls.ts'
import { GpuAllocator, type Bytes } from './gpu-memory.ts'
import type { HostBackend, Instance, ThreadContext } from './instance.ts'
import { runJob, shortened, type JobContext, type Started } from './job.ts'
import { OpenRequest } from './requests.ts'

export interface ThreadTask {
  readonly fd: number
  readonly owner: number
  readonly mapping: Mapping
  readonly interruptHandle: BigUint64Array
}

/** The thread's one Piscina task. It resolves when the socket closes, and a rejection ends the process. */
export default function serve(task: ThreadTask): Promise<void> {
  enlargeNativeStacks()
  return new Promise((resolve, reject) => new WorkerThread(task, resolve, reject))
}

class WorkerThread {
  readonly #channel: Channel<CoordinatorOperations & GpuOperations>
  readonly #context: JobContext & ThreadContext
  readonly #instances = new Map<number, Instance<Bytes>>()
  readonly #models = new Map<number, Started>()
  /** Of the jobs that wait or run. */
  readonly #requests = new IdMap<readonly OpenRequest[]>()
  readonly #onError: (error: unknown) => void
  #overlaps = false
  #previous: Promise<unknown> = Promise.resolve()

  readonly #handlers: Handlers<Omit<WorkerOperations, 'dropMemory'>> = {
    hello: async ({ modules }) => {
      const backends = (await Promise.all(modules.map((module) => import(module)))) as HostBackend[]
      for (const backend of backends) Object.assign(this.#handlers, backend.operations?.(this.#context))
    },
    open: ({ model, module, source }) =>
      this.#inTurn(async () => {
        const backend = (await import(module)) as HostBackend<unknown>
        this.#instances.set(model, await backend.open(source, this.#context))
        return {}
      }),
    start: ({ model, spec, concurrency }) =>
      this.#inTurn(async () => {
        const instance = this.#instances.get(model)!
        await instance.start(spec)
        this.#models.set(model, { instance, spec })
        this.#overlaps = concurrency > 1
      }),
    ready: () => true,
    close: ({ model }) =>
      this.#inTurn(async () => {
        const instance = this.#instances.get(model)
        this.#instances.delete(model)
        this.#models.delete(model)
        await instance?.close?.()
      }),
  }

  constructor(
    { fd, owner, mapping, interruptHandle }: ThreadTask,
    onClose: () => void,
    onError: (error: unknown) => void,
  ) {
    const onRetire: (() => void)[] = []
    const channel = new Channel<CoordinatorOperations & GpuOperations>(fd, 'worker', {
      onFrame: (frame) => this.#receive(frame),
      onRequest: (operation, args) => dispatch(this.#handlers, operation, args),
      onError,
      onClose: () => (onRetire.forEach((callback) => callback()), onClose()),
    })
    const { memory, claims } = viewsOf(mapping)
    const allocator = new Allocator(memory, owner)
    const send = (frame: Frame): void => channel.send(frame)
    this.#channel = channel
    this.#onError = onError
    this.#context = {
      allocator,
      gpuAllocator: undefined,
      attachGpu: async () => new GpuAllocator(await channel.request('attachMemory', {}), mapping, owner),
      view: (offset, byteLength) => allocator.view(offset, byteLength),
      noteCopies: (gpu, copied) => channel.queueNotice('copied', { gpu, ...copied }),
      abort: (cause) => new Promise(() => channel.notify('fatal', { cause })),
      onRetire: (callback) => void onRetire.push(callback),
      claims: new Claims(claims),
      models: this.#models,
      calls: new ModelCalls(send, allocator),
      interruptHandle,
      send,
      log: (level, message) => channel.notify('log', { level, message: shortened(message) }),
    }
  }

  #receive(frame: Frame): void {
    const { kind, words } = frame
    if (kind === RUN) this.#accept(decodeRun(frame))
    else if (kind === ANSWER) this.#context.calls.receive(decodeAnswer(frame))
    else if (kind === CANCEL) this.#requests.get(words[0]!)?.[words[1]!]!.cancel()
    else if (kind === CREDIT) this.#requests.get(words[0]!)?.[words[1]!]!.producer?.credit(words[2]!)
    else throw new Error(`a frame is of an unknown kind, ${kind}`)
  }

  #accept(run: Run): void {
    const requests = run.calls.map((_, member) => new OpenRequest(run.job, member))
    this.#requests.set(run.job, requests)
    const execute = async (): Promise<void> => {
      this.#channel.send(encodeResult(await runJob(run, requests, this.#context)))
      this.#requests.delete(run.job)
    }
    // A job that cannot be reported would hang its request. Ending the process fails it, and frees what it wrote.
    ;(this.#overlaps ? execute() : this.#inTurn(execute)).catch(this.#onError)
  }

  #inTurn<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#previous.then(task, task)
    this.#previous = result
    return result
  }
}
