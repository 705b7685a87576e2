import type { InferRequest, Sequence } from '@consort/protocol'
import type { Holds } from './holds.ts'

/** The first request of a sequence, which its model has yet to see. */
export interface WaitingStart {
  readonly id: Sequence['id']
  /** Those of the version that it was given to. */
  readonly holds: Holds
  readonly started: Promise<void>
}

/** Keeps a request from overtaking an earlier one of its sequence or stream, whose inputs are still being copied. */
export class ArrivalOrder {
  readonly waitingStarts = new Set<WaitingStart>()
  /** By sequence id and by stream: resolves once its latest request has started. */
  readonly #latest = new Map<unknown, Promise<void>>()

  mustWait(request: InferRequest): boolean {
    return this.#latest.size > 0 && keysOf(request).some((key) => this.#latest.has(key))
  }

  /** Calls `start` once `ready` has resolved, and all that came before the request has started. */
  add(request: InferRequest, holds: Holds, ready: Promise<void>, start: () => void): void {
    const keys = keysOf(request)
    const started = Promise.all([ready, ...keys.flatMap((key) => this.#latest.get(key) ?? [])]).then(() => {
      for (const key of keys) if (this.#latest.get(key) === started) this.#latest.delete(key)
      start()
    })
    for (const key of keys) this.#latest.set(key, started)
    if (!request.sequence?.start) return
    const waiting = { id: request.sequence.id, holds, started }
    this.waitingStarts.add(waiting)
    void started.then(() => this.waitingStarts.delete(waiting))
  }
}

function keysOf({ sequence, stream }: InferRequest): unknown[] {
  return [sequence?.id, stream].filter((key) => key !== undefined)
}
