import type { Sequence } from '@consort/protocol'
import { releaseAll, type Failure, type TensorRef } from '@consort/tensor'
import { carry, type Wire, type Wiring } from './wiring.ts'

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
  /** Steps whose inputs have all come, and that nobody has looked at since. */
  readonly ready: number[] = []
  /** Of all that has been written to it. */
  byteLength = 0
  readonly #wiring: Wiring
  readonly #values: (TensorRef | undefined)[]
  readonly #readsLeft: number[]
  readonly #missingInputs: number[]
  #missingOutputs: number
  /** By slot, where a step has put another sequence in place of the request's. */
  #sequences: Sequence[] | undefined

  constructor(wiring: Wiring) {
    this.#wiring = wiring
    this.#values = new Array<undefined>(wiring.reads.length)
    this.#readsLeft = wiring.reads.slice()
    this.#missingInputs = wiring.steps.map(({ inputs }) => inputs.length)
    this.#missingOutputs = wiring.outputs.length
  }

  get hasAllOutputs(): boolean {
    return this.#missingOutputs === 0
  }

  hasInputsOf(step: number): boolean {
    return this.#missingInputs[step] === 0
  }

  /** Takes over the tensor. An absent one counts as there. */
  write(slot: number, tensor: TensorRef | undefined, sequence?: Sequence): void {
    if (this.#readsLeft[slot] === 0) return tensor?.block.release()
    this.#values[slot] = tensor
    this.byteLength += tensor?.block.byteLength ?? 0
    if (sequence) (this.#sequences ??= [])[slot] = sequence
    const { readers } = this.#wiring.plan.slots[slot]!
    this.#missingOutputs -= this.#wiring.reads[slot]! - readers.length
    for (const step of readers) {
      if (--this.#missingInputs[step]! === 0) this.ready.push(step)
    }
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

  /** Frees what nobody has read. */
  clear(): void {
    releaseAll(this.#values)
    this.#values.fill(undefined)
  }
}
