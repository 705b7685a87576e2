import type { Sequence } from '@consort/protocol'
import { releaseAll, type Failure, type TensorRef } from '@consort/tensor'
import type { Selection } from '../rows/selection.ts'
import { carry, type Wire } from '../rows/wire.ts'
import type { Layout } from './layout.ts'

/**
 * The values that stem from one origin, the request or one item of a stream, slot by slot. A step takes all its inputs
 * from one frame and writes back to it, so a join pairs values by where they came from and never by when they arrived.
 */
export class Frame {
  /** Its place in its stage, from 0. */
  number = 0
  next: Frame | undefined
  isStarted = false
  /** It ends the request when this frame's turn comes. */
  failure: Failure | undefined
  /** Nodes whose inputs have all come, and that nobody has looked at since. */
  readonly ready: number[] = []
  /** Of all that has been written to it. What it inherits is shared, and does not count. */
  byteLength = 0
  /** How many of its parent's heirlooms it has. */
  inherited = 0
  /** Those of its own that have come, in that order. */
  heirlooms: number[] | undefined
  readonly #layout: Layout
  readonly #values: (TensorRef | undefined)[]
  readonly #readsLeft: number[]
  readonly #missingInputs: number[]
  #missingOutputs: number
  /** By slot, where a step has put another sequence in place of the request's. */
  #sequences: Sequence[] | undefined
  /** By scope. */
  #selections: Selection[] | undefined

  constructor(layout: Layout) {
    this.#layout = layout
    this.#values = new Array<undefined>(layout.reads.length)
    this.#readsLeft = layout.reads.slice()
    this.#missingInputs = layout.needs.slice()
    this.#missingOutputs = layout.exitCount
  }

  /** Those of the ensemble, and what later stages read. Every node leads to one of those, or to the producer. */
  get hasAllOutputs(): boolean {
    return this.#missingOutputs === 0
  }

  hasInputsOf(step: number): boolean {
    return this.#missingInputs[step] === 0
  }

  /** Takes over the tensor. An absent one counts as there. */
  write(slot: number, tensor: TensorRef | undefined, sequence?: Sequence): void {
    if (this.#readsLeft[slot] === 0) return tensor?.block.release()
    const { exits, waiters, heirlooms } = this.#layout
    this.#values[slot] = tensor
    this.byteLength += tensor?.block.byteLength ?? 0
    if (sequence) (this.#sequences ??= [])[slot] = sequence
    if (heirlooms.length > 0 && heirlooms.some((wire) => wire.slot === slot)) (this.heirlooms ??= []).push(slot)
    this.#missingOutputs -= exits[slot]!
    this.#countDown(waiters[slot]!)
  }

  /** Takes a reference to each heirloom that has come to `parent` since the last time. */
  inherit(parent: Frame): void {
    const { byteLength } = this
    for (let slot; (slot = parent.heirlooms?.[this.inherited]) !== undefined; this.inherited++) {
      const tensor = parent.#values[slot]
      tensor?.block.retain()
      this.write(slot, tensor, parent.#sequences?.[slot])
    }
    this.byteLength = byteLength
  }

  select(scope: number, selection: Selection): void {
    this.#selections ??= []
    this.#selections[scope] = selection
    this.#countDown(this.#layout.scopeWaiters[scope]!)
  }

  /** Undefined for scope 0, which is all rows. */
  selectionOf(scope: number): Selection | undefined {
    return this.#selections?.[scope]
  }

  /** Gives a reference to the value on each wire. The last reader gets the frame's own, so memory is freed early. */
  read(wires: readonly Wire[]): (TensorRef | undefined)[] {
    const tensors = new Array<TensorRef | undefined>(wires.length)
    for (const wire of wires) {
      const tensor = this.#values[wire.slot]
      if (!tensor) continue
      if (--this.#readsLeft[wire.slot]! === 0) this.#values[wire.slot] = undefined
      else tensor.block.retain()
      tensors[wire.index] = carry(tensor, wire)
    }
    return tensors
  }

  /** The sequence that a step has set for these values, if one has. The first wins. */
  sequenceOn(wires: readonly Wire[]): Sequence | undefined {
    const sequences = this.#sequences
    return sequences && wires.map(({ slot }) => sequences[slot]).find(Boolean)
  }

  /** For when no further item will stem from it. */
  dropHeirlooms(): void {
    releaseAll(this.read(this.#layout.heirlooms))
  }

  /** Frees what nobody has read. */
  clear(): void {
    releaseAll(this.#values)
    this.#values.fill(undefined)
  }

  #countDown(nodes: readonly number[]): void {
    for (const node of nodes) {
      if (--this.#missingInputs[node]! === 0) this.ready.push(node)
    }
  }
}
