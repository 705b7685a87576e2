// Work on a payload that is too large for the scheduler's thread.
import { releaseAll, totalLength } from '@consort/tensor'
import type { Block, Concatenator, Extent, Failure, TensorList } from '@consort/tensor'
import { CANCELLED, type Call, type Submitted } from './call.ts'
import type { SchedulerContext } from './context.ts'
import { NO_WAIT, type Wait } from './deadlock.ts'
import { refuse } from './rows/skip.ts'
import type { Span } from './span.ts'

/** Runs on another thread, and calls back later. If `parts` are freed meanwhile, the result is wrong and does no harm. */
export interface Offload {
  /** Less than this is not worth a thread. */
  readonly minBytes: number
  /** As `Arena.write`, but the block is filled only by `done`. It keeps a reference of its own until then. */
  write(parts: readonly Uint8Array[], done: (failure?: Failure) => void): Block
  digest(parts: readonly Uint8Array[], done: (digest: string | Failure) => void): void
}

export type CopyContext = Pick<SchedulerContext, 'arena' | 'offload' | 'transfers'>

/** Joins tensors: on a GPU if any part is there. Nothing may read them before `whenFilled` calls back. */
export class Copies implements Concatenator {
  readonly #context: CopyContext
  readonly #span: Span | undefined
  #pending = 0
  #failure: Failure | undefined
  #onFilled: (() => void) | undefined

  constructor(context: CopyContext, span: Span | undefined) {
    this.#context = context
    this.#span = span
  }

  concatenate(parts: readonly Extent[]): Block {
    const { arena, offload, transfers } = this.#context
    const extents = merged(parts)
    let block: Block
    if (extents.some(({ block }) => block.isLost || block.gpuMemory?.isLost === false)) {
      block = transfers!.concatenate(extents, this.#span, this.#onCopied)
    } else {
      const bytes = extents.map(({ block, start, byteLength }) => block.bytes().subarray(start, start + byteLength))
      if (!offload || totalLength(bytes) < offload.minBytes) return arena.write(bytes)
      block = offload.write(bytes, this.#onCopied)
    }
    this.#pending++
    return block
  }

  /** Submits a call that reads the joined tensors, once they are filled. */
  submit(call: Call, sources: TensorList, submit: (call: Call) => Submitted): Submitted {
    const deferred = new DeferredCall(call)
    this.whenFilled(sources, (failure) => deferred.resume(failure, () => submit(call)))
    return deferred
  }

  /** Calls back at once if nothing is pending. `sources` are what was copied from, and are released first. */
  whenFilled(sources: TensorList, then: (failure: Failure | undefined) => void): void {
    this.#onFilled = () => {
      releaseAll(sources)
      then(this.#failure)
    }
    if (this.#pending === 0) this.#onFilled()
  }

  readonly #onCopied = (failure?: Failure): void => {
    this.#failure ??= failure
    if (--this.#pending === 0) this.#onFilled?.()
  }
}

/** Rows that follow each other in a block are one copy, and empty ones none. */
function merged(parts: readonly Extent[]): Extent[] {
  const extents: Extent[] = []
  for (const part of parts) {
    const last = extents.at(-1)
    if (last?.block === part.block && last.start + last.byteLength === part.start) {
      extents[extents.length - 1] = {
        block: last.block,
        start: last.start,
        byteLength: last.byteLength + part.byteLength,
      }
    } else if (part.byteLength > 0) {
      extents.push(part)
    }
  }
  return extents
}

/** A call that goes on once some offloaded work is done, unless it was cancelled before. */
export class DeferredCall implements Submitted {
  readonly #call: Call
  #submitted: Submitted | undefined
  #state: 'deferred' | 'resumed' | 'cancelled' = 'deferred'

  constructor(call: Call) {
    this.#call = call
  }

  get isWaiting(): boolean {
    return this.#submitted?.isWaiting ?? false
  }

  resume(failure: Failure | undefined, submit: () => Submitted): void {
    if (this.#state !== 'deferred') return
    this.#state = 'resumed'
    this.#submitted = failure ? refuse(this.#call, failure) : submit()
    // Its caller may have cancelled it from within `submit`.
    if (this.#state !== 'resumed') this.#submitted.cancel()
  }

  cancel(): void {
    const wasDeferred = this.#state === 'deferred'
    this.#state = 'cancelled'
    if (wasDeferred) refuse(this.#call, CANCELLED)
    else this.#submitted?.cancel()
  }

  waitsFor(): Wait {
    return this.#submitted?.waitsFor() ?? NO_WAIT
  }
}
