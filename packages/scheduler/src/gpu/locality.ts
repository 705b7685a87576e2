// Which of a queue's calls an instance may take, given where their inputs are.
import type { ModelConfig } from '@consort/config'
import { extentOf, type Failure } from '@consort/tensor'
import type { Backend } from '../backend.ts'
import type { Entry } from '../queue/entry.ts'
import { areOnHost, mainMemoryOf, type Transfers } from './transfers.ts'

/** A call waits for the GPU that holds its inputs this long, and as long again as it would take to move them. */
const PATIENCE_US = 5000
const MOVED_BYTES_PER_US = 2000

export interface LocalityOwner {
  readonly config: ModelConfig
  evict(entry: Entry, failure: Failure): void
  wake(): void
  wakeAt(dueUs: number): void
}

export class Locality {
  readonly #queue: LocalityOwner
  readonly #backend: Backend
  readonly #transfers: Transfers
  readonly #downloading = new Set<Entry>()

  constructor(queue: LocalityOwner, backend: Backend, transfers: Transfers) {
    this.#queue = queue
    this.#backend = backend
    this.#transfers = transfers
  }

  /** Starts to download the inputs that no instance can read where they are, while the call waits. */
  prefetch(entry: Entry): void {
    this.#download(entry, (gpu) => this.#backend.readsGpu?.(gpu) ?? false)
  }

  /**
   * Those of `waiting` that an instance which reads these GPUs can run now. It leaves a call to the GPU that holds its
   * inputs, unless it has nothing else to do and that GPU has kept the call waiting.
   */
  *runnable(waiting: Iterable<Entry>, gpus: readonly number[], nowUs: number): Generator<Entry, undefined> {
    const isOrdered = this.#queue.config.batching?.preserveOrdering
    const elsewhere: Entry[] = []
    let hasOwn = false
    for (const entry of waiting) {
      if (!isOrdered && this.#belongsElsewhere(entry, gpus)) {
        elsewhere.push(entry)
      } else if (this.#prepare(entry, gpus)) {
        hasOwn = true
        yield entry
      } else if (isOrdered) {
        return
      }
    }
    if (hasOwn) return
    const overdue = this.#overdue(elsewhere, nowUs)
    if (overdue.filter((entry) => this.#prepare(entry, gpus)).length === overdue.length) yield* overdue
  }

  #belongsElsewhere({ inputs }: Entry, gpus: readonly number[]): boolean {
    if (!inputs.some((input) => input?.block.gpuMemory)) return false
    const memory = mainMemoryOf(inputs.flatMap((input) => (input ? extentOf(input.block) : [])))
    return memory !== undefined && !gpus.includes(memory.gpu) && (this.#backend.readsGpu?.(memory.gpu) ?? false)
  }

  /** One batch at most. */
  #overdue(entries: readonly Entry[], nowUs: number): Entry[] {
    const { batching, maxBatchSize } = this.#queue.config
    const overdue: Entry[] = []
    let rows = 0
    for (const entry of entries) {
      const byteLength = entry.inputs.reduce((sum, input) => sum + (input?.block.byteLength ?? 0), 0)
      const dueUs = entry.arrivalUs + (batching?.maxQueueDelayUs ?? 0) + PATIENCE_US + byteLength / MOVED_BYTES_PER_US
      if (dueUs > nowUs) this.#queue.wakeAt(dueUs)
      if (dueUs > nowUs || (rows > 0 && (!batching || rows + entry.rows > maxBatchSize))) break
      rows += entry.rows
      overdue.push(entry)
    }
    return overdue
  }

  /** Whether all its inputs can be read now. If not, the queue is woken once they can. */
  #prepare(entry: Entry, gpus: readonly number[]): boolean {
    return this.#download(entry, (gpu) => gpus.includes(gpu))
  }

  #download(entry: Entry, canRead: (gpu: number) => boolean): boolean {
    if (areOnHost(entry.inputs)) return true
    const missing = entry.inputs.map((input) => {
      const memory = input?.block.gpuMemory
      return memory && (memory.isLost || !canRead(memory.gpu)) ? input : undefined
    })
    if (areOnHost(missing)) return true
    if (this.#downloading.has(entry)) return false
    this.#downloading.add(entry)
    this.#transfers.download(missing, { span: entry.call.span, specs: this.#queue.config.inputs }, (failure) => {
      this.#downloading.delete(entry)
      if (failure && entry.isWaiting) this.#queue.evict(entry, failure)
      else this.#queue.wake()
    })
    return false
  }
}
