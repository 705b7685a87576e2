import type { Budget } from '@consort/scheduler'
import { aligned, Block, ConsortError, type Arena, type Store } from '@consort/tensor'

const SLACK_BYTES = 1024
/** A lease is a guess that counts against the budget. Beyond this share, a round trip is nothing beside the copy. */
const MAX_GUESS_SHARE = 1 / 32
/** Guesses must never be why a request is refused, which starts at half. */
const GUESS_BELOW_SHARE = 1 / 8

/** A stretch of the arena that a worker with no compare-and-swap fills from the front. Its last block frees it. */
export class Lease implements Store {
  readonly offset: number
  byteLength: number
  readonly #arena: Arena
  #usedBytes = 0
  #references = 1

  /** Room for `neededBytes`, and for `expectedBytes` if memory is plentiful. Throws only if what is needed has no room. */
  static open(arena: Arena, budget: Budget, neededBytes: number, expectedBytes: number): Lease {
    const isRoomy = budget.usedBytes < budget.limitBytes * GUESS_BELOW_SHARE
    const guessBytes = SLACK_BYTES + (isRoomy ? Math.min(expectedBytes, budget.limitBytes * MAX_GUESS_SHARE) : 0)
    try {
      if (guessBytes > neededBytes && !budget.overflow(guessBytes)) return new Lease(arena, Math.ceil(guessBytes))
    } catch {
      // The arena is too broken up for the guess.
    }
    const overflow = neededBytes > 0 && budget.overflow(neededBytes)
    if (overflow) throw new ConsortError(overflow.code, `${neededBytes} bytes of tensors: ${overflow.message}`)
    return new Lease(arena, neededBytes)
  }

  private constructor(arena: Arena, byteLength: number) {
    this.#arena = arena
    this.byteLength = aligned(byteLength)
    this.offset = arena.reserve(this.byteLength).offset
  }

  /** Takes over a block that the worker has written. Throws unless it lies in what is left of the lease. */
  adopt(offset: number, byteLength: number): Block {
    if (byteLength === 0) return new Block(this.#arena, 0, 0)
    const start = offset - this.offset
    if (start < this.#usedBytes || start + byteLength > this.byteLength || start !== aligned(start)) {
      throw new Error(`${byteLength} bytes at ${offset} are outside its lease`)
    }
    this.#usedBytes = start + aligned(byteLength)
    this.#references++
    return new Block(this, offset, byteLength)
  }

  /** For when the worker writes no more of it. */
  end(): void {
    if (this.#references > 1) this.byteLength = this.#arena.shrink(this.offset, this.byteLength, this.#usedBytes)
    this.free()
  }

  view(offset: number, byteLength: number): Buffer {
    return this.#arena.view(offset, byteLength)
  }

  free(): void {
    if (--this.#references === 0) this.#arena.free(this.offset, this.byteLength)
  }
}
