import { releaseAll, type TensorRef } from '@consort/tensor'
import { carry, type Wire, type Wiring } from './wiring.ts'

/**
 * The values that stem from one origin, slot by slot. A step takes all its inputs from one frame and writes back to
 * it, so a join pairs values by where they came from and never by when they arrived.
 */
export class Frame {
  readonly #wiring: Wiring
  readonly #values: (TensorRef | undefined)[]
  readonly #readsLeft: number[]
  readonly #missingInputs: number[]
  #missingOutputs: number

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

  /** Takes over the tensor, and adds to `ready` the steps that waited only for it. An absent tensor counts as there. */
  write(slot: number, tensor: TensorRef | undefined, ready: number[]): void {
    if (this.#readsLeft[slot] === 0) return tensor?.block.release()
    this.#values[slot] = tensor
    const { readers } = this.#wiring.plan.slots[slot]!
    this.#missingOutputs -= this.#wiring.reads[slot]! - readers.length
    for (const step of readers) {
      if (--this.#missingInputs[step]! === 0) ready.push(step)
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

  /** Frees what nobody has read. */
  clear(): void {
    releaseAll(this.#values)
    this.#values.fill(undefined)
  }
}
