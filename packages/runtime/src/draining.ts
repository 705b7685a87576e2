import type { Sequence as SequenceFlags } from '@consort/protocol'
import { SequenceQueue, type Sequences } from '@consort/scheduler'
import type { WaitingStart } from './arrival-order.ts'
import type { LoadedVersion, ModelVersion } from './model-version.ts'

interface LiveSequence {
  readonly id: SequenceFlags['id']
  readonly isOpen: boolean
  whenOver(callback: () => void): void
}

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
  readonly #live = new Map<SequenceFlags['id'], Set<LiveSequence>>()
  #onDrained: (() => void) | undefined

  /** Undefined if `successor` reaches the state of every live sequence. */
  static of(
    model: ModelVersion,
    successor: LoadedVersion,
    starts: Iterable<WaitingStart>,
    onDrained: () => void,
  ): DrainingVersion | undefined {
    const draining = new DrainingVersion(model, successor, starts)
    if (draining.#live.size === 0) return undefined
    model.loaded.holds.take()
    draining.#onDrained = onDrained
    return draining
  }

  private constructor(model: ModelVersion, successor: LoadedVersion, starts: Iterable<WaitingStart>) {
    this.model = model
    this.#stateful = statefulOf(model.loaded)
    const kept = statefulOf(successor)
    const left = [...this.#stateful].filter((each) => !kept.has(each))
    for (const sequence of left.flatMap((each) => each.allLive())) this.#waitFor(sequence)
    for (const { id, holds, started } of left.length > 0 ? starts : []) {
      if (holds !== model.loaded.holds) continue
      // A START whose inputs are being copied stands for the sequences that it will begin.
      const begun = started.then(() => left.flatMap((each) => each.live(id) ?? []).forEach((one) => this.#waitFor(one)))
      this.#waitFor({ id, isOpen: true, whenOver: (callback) => void begun.then(callback) })
    }
  }

  #waitFor(sequence: LiveSequence): void {
    const parts = this.#live.get(sequence.id) ?? new Set()
    if (parts.has(sequence)) return
    this.#live.set(sequence.id, parts.add(sequence))
    sequence.whenOver(() => {
      parts.delete(sequence)
      if (parts.size === 0) this.#live.delete(sequence.id)
      if (this.#live.size === 0) this.stop()
    })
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
