// Copies between memories that the scheduler asks for. A worker makes those of its own job by itself.
import { ConsortError, extentOf, fitsGpuArena, toFailure } from '@consort/tensor'
import type { Block, Extent, Failure, GpuMemory, TensorList } from '@consort/tensor'
import type { Budget } from '../budget.ts'
import type { Clock } from '../clock.ts'
import type { Span } from '../span.ts'

/** Undefined means that the copy was made. */
export type CopyListener = (failure: Failure | undefined) => void

/** Has the processes that own the GPUs' memories copy bytes. */
export interface GpuCopier {
  /** In host memory if `memory` is undefined. Throws UNAVAILABLE when there is no room. */
  reserve(memory: GpuMemory | undefined, byteLength: number): Block
  /**
   * Copies `parts` end to end into `target`, and calls back later. Each block is in `memory` or else on the host, and
   * the caller holds them all until then.
   */
  copy(memory: GpuMemory, target: Block, parts: readonly Extent[], done: CopyListener): void
}

/** Whose tensors they are, for traces. `specs` name them by index. */
export interface Subject {
  readonly span: Span | undefined
  readonly specs: readonly { readonly name: string }[]
}

export function lossOf({ gpu }: GpuMemory): Failure {
  return { code: 'UNAVAILABLE', message: `a tensor of the request was lost when the host of GPU ${gpu} died` }
}

export function areOnHost(tensors: TensorList): boolean {
  return tensors.every((tensor) => tensor?.block.isOnHost ?? true)
}

export class Transfers {
  readonly #copier: GpuCopier
  readonly #budget: Budget
  readonly #clock: Clock
  /** By the whole block, so that all its readers share one download. */
  readonly #downloads = new Map<Block, CopyListener[]>()

  constructor(copier: GpuCopier, budget: Budget, clock: Clock) {
    this.#copier = copier
    this.#budget = budget
    this.#clock = clock
  }

  /** Gives each tensor a copy on the host. It calls back at once only if they all have one, and holds its own references. */
  download(tensors: TensorList, { span, specs }: Subject, done: CopyListener): void {
    const blocks = tensors.map((tensor) => tensor?.block)
    this.#downloadAll(blocks, (index) => specs[index]?.name, span, done)
  }

  /**
   * Joins `parts`, of which some are on a GPU, on the GPU that has the most of them. The block is filled only by `done`,
   * which comes later. It holds its own references until then. Throws if there is no room, or a part has been lost.
   */
  concatenate(parts: readonly Extent[], span: Span | undefined, done: CopyListener): Block {
    const lost = parts.find(({ block }) => block.isLost)
    if (lost) throw new ConsortError('UNAVAILABLE', lossOf(lost.block.gpuMemory!).message)
    const memory = mainMemoryOf(parts)!
    const byteLength = parts.reduce((sum, part) => sum + part.byteLength, 0)
    const target = this.#reserve(fitsGpuArena(byteLength, memory.capacityBytes) ? memory : undefined, byteLength)
    const held = [target, ...new Set(parts.map(({ block }) => block))]
    for (const block of held) block.retain()
    const finish: CopyListener = (failure) => {
      for (const block of held) block.release()
      done(failure)
      this.#budget.recheck()
    }
    const elsewhere = held.filter(({ gpuMemory }) => gpuMemory !== memory && gpuMemory)
    this.#downloadAll(elsewhere, noName, span, (failure) => {
      if (failure) return finish(failure)
      noteCopy(span, undefined, memory, target, parts)
      this.#copier.copy(memory, target, parts, finish)
    })
    return target
  }

  #downloadAll(
    blocks: readonly (Block | undefined)[],
    nameOf: (index: number) => string | undefined,
    span: Span | undefined,
    done: CopyListener,
  ): void {
    let pending = 1
    let firstFailure: Failure | undefined
    const countDown: CopyListener = (failure) => {
      firstFailure ??= failure
      if (--pending === 0) done(firstFailure)
    }
    blocks.forEach((block, index) => {
      if (!block || block.isOnHost) return
      pending++
      const listeners = this.#downloads.get(block.whole)
      if (listeners) listeners.push(countDown)
      else this.#startDownload(block.whole, nameOf(index), span, countDown)
    })
    countDown(undefined)
  }

  #startDownload(block: Block, name: string | undefined, span: Span | undefined, first: CopyListener): void {
    const memory = block.gpuMemory!
    const listeners = [first]
    let target: Block | undefined
    const finish: CopyListener = (failure) => {
      this.#downloads.delete(block)
      if (failure) target?.release()
      else block.hostCopy = target
      block.release()
      for (const listener of listeners) listener(failure)
      this.#budget.recheck()
    }
    const failLater = (failure: Failure): void => void this.#clock.at(this.#clock.nowUs(), () => finish(failure))
    this.#downloads.set(block, listeners)
    block.retain()
    if (memory.isLost) return failLater(lossOf(memory))
    try {
      target = this.#reserve(undefined, block.byteLength)
    } catch (error) {
      return failLater(toFailure(error))
    }
    noteCopy(span, name, memory, target, [extentOf(block)])
    this.#copier.copy(memory, target, [extentOf(block)], finish)
  }

  #reserve(memory: GpuMemory | undefined, byteLength: number): Block {
    const overflow = memory ? undefined : this.#budget.overflow(byteLength)
    if (overflow) throw new ConsortError(overflow.code, overflow.message)
    return this.#copier.reserve(memory, byteLength)
  }
}

/** The live GPU memory that holds the most of these bytes, if any holds some. */
export function mainMemoryOf(parts: readonly Extent[]): GpuMemory | undefined {
  const sizes = new Map<GpuMemory, number>()
  let main: GpuMemory | undefined
  for (const { block, byteLength } of parts) {
    const memory = block.gpuMemory
    if (!memory || memory.isLost) continue
    sizes.set(memory, (sizes.get(memory) ?? 0) + byteLength)
    if (!main || sizes.get(memory)! > sizes.get(main)!) main = memory
  }
  return main
}

const noName = (): undefined => undefined

function noteCopy(
  span: Span | undefined,
  tensor: string | undefined,
  memory: GpuMemory,
  target: Block,
  parts: readonly Extent[],
): void {
  if (!span) return
  for (const from of [memory, undefined]) {
    const own = parts.filter(({ block }) => (block.gpuMemory === memory) === (from === memory))
    const byteLength = own.reduce((sum, part) => sum + part.byteLength, 0)
    if (byteLength > 0) span.copied({ tensor, from: from?.gpu, to: target.gpuMemory?.gpu, byteLength })
  }
}
