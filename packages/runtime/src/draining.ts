import type { Sequence as SequenceFlags } from '@consort/protocol'
import { SequenceQueue, type Sequences } from '@consort/scheduler'
import type { LoadedVersion, ModelVersion } from './model-version.ts'

/** The stateful models at any depth. */
function statefulOf(loaded: LoadedVersion): Set<Sequences> {
  const reached = new Set([loaded])
  for (const { steps } of reached) for (const step of steps) reached.add(step)
  return new Set([...reached].flatMap(({ servable }) => (servable instanceof SequenceQueue ? servable.sequences : [])))
}

/** A version that another has succeeded. It is held until the sequences that were live on it then have ended. */
export class DrainingVersion {
  readonly model: ModelVersion
  readonly #stateful: ReadonlySet<Sequences>
  /** An ensemble's sequence is one at each of its stateful steps. */
  readonly #live = new Map<SequenceFlags['id'], Set<{ readonly isOpen: boolean }>>()
  #onDrained: (() => void) | undefined

  /** Undefined if `successor` reaches the state of every live sequence. */
  static of(model: ModelVersion, successor: LoadedVersion, onDrained: () => void): DrainingVersion | undefined {
    const draining = new DrainingVersion(model, successor)
    if (draining.#live.size === 0) return undefined
    model.loaded.holds.take()
    draining.#onDrained = onDrained
    return draining
  }

  private constructor(model: ModelVersion, successor: LoadedVersion) {
    this.model = model
    this.#stateful = statefulOf(model.loaded)
    const kept = statefulOf(successor)
    for (const sequence of [...this.#stateful].flatMap((each) => (kept.has(each) ? [] : each.allLive()))) {
      const parts = this.#live.get(sequence.id) ?? new Set()
      this.#live.set(sequence.id, parts.add(sequence))
      sequence.whenOver(() => {
        parts.delete(sequence)
        if (parts.size === 0) this.#live.delete(sequence.id)
        if (this.#live.size === 0) this.stop()
      })
    }
  }

  /** Whether the sequence goes on here. It does not once it has been started again on the `newer` version. */
  continues(id: SequenceFlags['id'], newer: LoadedVersion): boolean {
    if (![...(this.#live.get(id) ?? [])].some(({ isOpen }) => isOpen)) return false
    return ![...statefulOf(newer)].some((each) => !this.#stateful.has(each) && each.live(id))
  }

  stop(): void {
    const onDrained = this.#onDrained
    if (!onDrained) return
    this.#onDrained = undefined
    this.model.loaded.holds.release()
    onDrained()
  }
}
