// Work on a payload that is too large for the scheduler's thread.
import { releaseAll, totalLength, type Block, type Failure, type TensorList } from '@consort/tensor'
import { CANCELLED, type Call, type Submitted } from './call.ts'
import type { SchedulerContext } from './context.ts'
import { NO_WAIT, type Wait } from './deadlock.ts'
import { refuse } from './rows/skip.ts'

/** Runs on another thread, and calls back later. If `parts` are freed meanwhile, the result is wrong and does no harm. */
export interface Offload {
  /** Less than this is not worth a thread. */
  readonly minBytes: number
  /** As `Arena.write`, but the block is filled only by `done`. It keeps a reference of its own until then. */
  write(parts: readonly Uint8Array[], done: (failure?: Failure) => void): Block
  digest(parts: readonly Uint8Array[], done: (digest: string | Failure) => void): void
}

/** Stands in for the arena while tensors are joined. Nothing may read them before `whenFilled` calls back. */
export class Copies {
  readonly #context: SchedulerContext
  #pending = 0
  #failure: Failure | undefined
  #onFilled: (() => void) | undefined

  constructor(context: SchedulerContext) {
    this.#context = context
  }

  write(parts: readonly Uint8Array[]): Block {
    const { arena, offload } = this.#context
    if (!offload || totalLength(parts) < offload.minBytes) return arena.write(parts)
    const block = offload.write(parts, (failure) => {
      this.#failure ??= failure
      if (--this.#pending === 0) this.#onFilled?.()
    })
    this.#pending++
    return block
  }

  /** Calls back at once if nothing is pending. `sources` are what was copied from, and are released first. */
  whenFilled(sources: TensorList, then: (failure: Failure | undefined) => void): void {
    this.#onFilled = () => {
      releaseAll(sources)
      then(this.#failure)
    }
    if (this.#pending === 0) this.#onFilled()
  }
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
