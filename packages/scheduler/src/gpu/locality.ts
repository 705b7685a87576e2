// Which of a queue's calls an instance may take, given where their inputs are.
import type { ModelConfig } from '@consort/config'
import { extentOf, type Block, type Failure } from '@consort/tensor'
import type { Backend } from '../backend.ts'
import type { Entry } from '../queue/entry.ts'
import { areOnHost, mainMemoryOf, type Transfers } from './transfers.ts'

/** A call waits for the GPU that holds its inputs this long, and as long again as it would take to move them. */
const PATIENCE_US = 5000
const MOVED_BYTES_PER_US = 2000
/** An instance looks past only so many calls that are not for it, so that a long queue costs no more than a short one. */
const MAX_SKIPPED_CALLS = 256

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
    this.#download(entry, (block) => !block.isLost && this.#backend.readsGpu?.(block.gpuMemory!.gpu) === true)
  }

  /**
   * Those of `waiting` that an instance which reads these GPUs can run now. It leaves a call to the GPU that holds its
   * inputs, unless it has nothing else to do and that GPU has kept the call waiting.
   */
  *runnable(waiting: Iterable<Entry>, gpus: readonly number[], nowUs: number): Generator<Entry, undefined> {
    const isOrdered = this.#queue.config.batching?.preserveOrdering
    const isInPlace = (block: Block): boolean => block.isOnGpu(gpus)
    const isReadable = ({ inputs }: Entry): boolean =>
      inputs.every((input) => !input || input.block.isOnHost || isInPlace(input.block))
    const elsewhere: Entry[] = []
    // These are being downloaded for another instance, which would never get a call if this one took them first.
    const leaving: Entry[] = []
    let skipped = 0
    let hasOwn = false
    for (const entry of waiting) {
      if (!isOrdered && this.#belongsElsewhere(entry, gpus)) {
        elsewhere.push(entry)
      } else if (!isReadable(entry)) {
        this.#download(entry, isInPlace)
        if (isOrdered) return
      } else if (!isOrdered && this.#downloading.has(entry)) {
        leaving.push(entry)
      } else {
        hasOwn = true
        yield entry
        continue
      }
      if (++skipped === MAX_SKIPPED_CALLS) break
    }
    if (hasOwn || leaving.length > 0) return void (yield* leaving)
    const overdue = this.#overdue(elsewhere, nowUs)
    if (overdue.some((entry) => this.#downloading.has(entry))) return
    // To fill the batch up would take more downloads, during which their own GPU would take those that are ready.
    if (overdue.some(isReadable)) yield* overdue.filter(isReadable)
    else for (const entry of overdue) this.#download(entry, isInPlace)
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
      else if (rows > 0 && (!batching || rows + entry.rows > maxBatchSize)) break
      else {
        rows += entry.rows
        overdue.push(entry)
      }
    }
    return overdue
  }

  /** Downloads the inputs that cannot be read in place, if there are any, and then wakes the queue. */
  #download(entry: Entry, isInPlace: (block: Block) => boolean): void {
    if (areOnHost(entry.inputs) || this.#downloading.has(entry)) return
    const missing = entry.inputs.map((input) =>
      !input || input.block.isOnHost || isInPlace(input.block) ? undefined : input,
    )
    if (areOnHost(missing)) return
    this.#downloading.add(entry)
    this.#transfers.download(missing, { span: entry.call.span, specs: this.#queue.config.inputs }, (failure) => {
      this.#downloading.delete(entry)
      if (failure && entry.isWaiting) this.#queue.evict(entry, failure)
      else this.#queue.wake()
    })
  }
}
