import type { GpuMemory, TensorList } from '@consort/tensor'
import type { Submitted } from './call.ts'
import { NO_WAIT, type Breakable, type Wait } from './deadlock.ts'
import { List, type ListNode } from './list.ts'

/** An admitted request. Every call made on its behalf carries it. */
export class Ticket {
  /** Older requests have lower numbers. */
  readonly number: number
  /** How many of its calls wait for another request: at the entrance of an ensemble, or in a sequence. */
  waits = 0
  /** Whether it has been found to wait for a request that is paused for memory. */
  isPassedOver = false
  /** Whether its calls wait behind all others, because its model is overloaded. */
  isDeferred = false
  readonly request: Submitted
  /** The open requests to the same model. */
  readonly group: RequestGroup
  /** What it held when it was admitted. */
  readonly inputBytes: number
  /** What the steps of ensembles have made for it, or are expected to. Tensors that have been freed still count. */
  madeBytes = 0
  /** What its models have left on GPUs. Tensors that have been freed still count. */
  gpuBytes = 0
  /** The request itself, and each call that a script has made for it and that has not ended. */
  holds = 0
  /** Its places among all open requests, and in its group. */
  node: ListNode<Ticket> | undefined
  groupNode: ListNode<Ticket> | undefined

  constructor(request: Submitted, number: number, group: RequestGroup, inputBytes: number) {
    this.request = request
    this.number = number
    this.group = group
    this.inputBytes = inputBytes
  }

  /** `byteLength` is that of an ensemble's tensors so far, with its inputs. */
  grewTo(byteLength: number): void {
    const madeBytes = byteLength - this.inputBytes
    this.group.expectedBytes = Math.max(this.group.expectedBytes, madeBytes)
    this.reserve(madeBytes)
  }

  /** Hears each response that a model gives for it. */
  noteOutputs(outputs: TensorList): void {
    const { group } = this
    for (const output of outputs) {
      const memory = output?.block.gpuMemory
      if (!memory) continue
      group.gpus.set(memory.gpu, memory)
      group.expectedGpuBytes = Math.max(group.expectedGpuBytes, (this.gpuBytes += output.block.byteLength))
    }
  }

  reserve(madeBytes: number): void {
    if (madeBytes <= this.madeBytes) return
    this.group.madeBytes += madeBytes - this.madeBytes
    this.madeBytes = madeBytes
  }
}

/** Open requests whose first steps pause together for memory: all of the server's, or those to one model. */
export class RequestGroup implements Breakable {
  readonly givesWay = true
  readonly tickets = new List<Ticket>()
  /** The sums over a model's tickets. */
  inputBytes = 0
  madeBytes = 0
  /** The most that steps have lately made for one request. */
  expectedBytes = 0
  expectedGpuBytes = 0
  /** The GPU memories in which its requests have had tensors, by GPU. Only their budgets hold it back. */
  readonly gpus = new Map<number, GpuMemory>()
  readonly #onPassOver: () => void

  constructor(onPassOver: () => void) {
    this.#onPassOver = onPassOver
  }

  /** Of all its GPU memories together. */
  get gpuCapacityBytes(): number {
    let capacityBytes = 0
    for (const memory of this.gpus.values()) capacityBytes += memory.capacityBytes
    return capacityBytes
  }

  /** One of its GPU memories of which at least this share is in use. */
  gpuFullerThan(share: number): GpuMemory | undefined {
    for (const memory of this.gpus.values()) if (memory.liveBytes >= memory.capacityBytes * share) return memory
    return undefined
  }

  /**
   * The number of the youngest request whose first steps may start while the group is paused. That is the oldest one, so
   * that something always finishes. If that one waits for a permit or a slot, it needs the next to move, which may hold it.
   */
  youngestToStart(): number {
    return this.#leader()?.number ?? Infinity
  }

  waitsFor(): Wait {
    const leader = this.#leader()
    return leader ? { need: 'all', on: [leader.request] } : NO_WAIT
  }

  /** The oldest request needs something that a paused one holds, so the next moves as well. */
  break(): void {
    this.#leader()!.isPassedOver = true
    this.#onPassOver()
  }

  #leader(): Ticket | undefined {
    let node = this.tickets.first
    while (node && (node.value.waits > 0 || node.value.isPassedOver)) node = node.next
    return node?.value
  }
}
