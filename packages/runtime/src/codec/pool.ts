import { CANCELLED } from '@consort/scheduler'
import { ConsortError, type Arena } from '@consort/tensor'
import { HOST_FOLDER, trimHeap } from '@consort/workers'
import type { Piscina } from 'piscina'
import type { Tasks } from './tasks.ts'
import type { TaskMessage, TaskResult, ThreadData } from './thread.ts'
import { countBytes, pack, unpack } from './transfer.ts'

/** Tasks up to each size have threads of their own, so that none waits behind a much larger one. */
const SIZE_CLASSES = [2 ** 20, 2 ** 23, Infinity]
const MAX_THREADS_PER_CLASS = 4
export const IDLE_TIMEOUT_MS = 20_000
/** By then a thread that was told to end has freed its memory. */
const THREAD_EXIT_MS = 500

export interface TaskOptions<Result, Value> {
  /** Asked when its turn comes. If not, it fails as CANCELLED. */
  readonly isWanted?: () => boolean
  /** Adopts the blocks that the task has allocated as `owner`. */
  readonly adopt?: (result: Result, owner: number) => Value
}

/** The codec threads, which start when they are first needed. Whoever gives a task counts its bytes, which bounds the queue. */
export class CodecPool {
  readonly #arena: Arena
  readonly #threadsPerClass: number
  /** Tasks wait here and not in Piscina, which can drop one only in a way that may also end its thread. */
  readonly #queues = SIZE_CLASSES.map((maxBytes) => ({ maxBytes, running: 0, waiting: [] as (() => void)[] }))
  #piscina: Promise<Piscina<TaskMessage, TaskResult>> | undefined
  #isClosed = false

  constructor(arena: Arena, cores: number) {
    this.#arena = arena
    this.#threadsPerClass = Math.min(Math.ceil(cores / 2), MAX_THREADS_PER_CLASS)
  }

  /** Bytes of the arena in `args` must stay valid until it settles. Other buffers there may be moved to the thread. */
  async run<Name extends keyof Tasks, Value = ReturnType<Tasks[Name]>>(
    name: Name,
    args: Parameters<Tasks[Name]>,
    { isWanted, adopt = (result) => result as Value }: TaskOptions<ReturnType<Tasks[Name]>, Value> = {},
  ): Promise<Value> {
    const byteLength = countBytes(args)
    const queue = this.#queues.find(({ maxBytes }) => byteLength <= maxBytes)!
    if (queue.running < this.#threadsPerClass) queue.running++
    else await new Promise<void>((resolve) => queue.waiting.push(resolve))
    const owner = this.#arena.addOwner()
    try {
      if (this.#isClosed) throw new ConsortError('UNAVAILABLE', 'the server is shutting down')
      if (isWanted?.() === false) throw new ConsortError(CANCELLED.code, CANCELLED.message)
      const piscina = await (this.#piscina ??= this.#start())
      const transferList: ArrayBuffer[] = []
      const { value, failure } = await piscina.run({ name, args: pack(args, transferList), owner }, { transferList })
      if (failure) throw new ConsortError(failure.code, failure.message)
      return adopt(unpack(value, this.#arena.memory.buffer), owner)
    } finally {
      this.#arena.removeOwner(owner)
      const next = queue.waiting.shift()
      if (next) next()
      else queue.running--
    }
  }

  /** Running tasks finish, since they use the arena, and the others fail. */
  async close(): Promise<void> {
    this.#isClosed = true
    await (await this.#piscina)?.close()
  }

  async #start(): Promise<Piscina<TaskMessage, TaskResult>> {
    const { Piscina } = await import('piscina')
    const { buffer, start, capacityBytes } = this.#arena.memory
    const piscina = new Piscina<TaskMessage, TaskResult>({
      filename: new URL('../codec.js', HOST_FOLDER).href,
      workerData: { buffer, start, capacityBytes } satisfies ThreadData,
      minThreads: 0,
      maxThreads: this.#threadsPerClass * SIZE_CLASSES.length,
      idleTimeout: IDLE_TIMEOUT_MS,
      // An idle thread collects its garbage only if its event loop turns.
      atomics: 'disabled',
      execArgv: [],
    })
    piscina.on('workerDestroy', () => setTimeout(() => void trimHeap(), THREAD_EXIT_MS).unref())
    // The task's outcome tells of every failure.
    return piscina.on('error', () => {})
  }
}
