import type { ExplainedCopy, ExplainedTensor } from '@consort/protocol'
import type { TensorCopy, TensorPlace } from '@consort/scheduler'

/** The places and copies of one call's tensors. Repeats are summed, so a stream of any length takes the same room. */
export class TensorTally {
  readonly #tensors = { input: new Map<string, ExplainedTensor>(), output: new Map<string, ExplainedTensor>() }
  readonly #copies = new Map<string, ExplainedCopy>()

  get copies(): ExplainedCopy[] {
    return [...this.#copies.values()]
  }

  tensors(role: TensorPlace['role']): ExplainedTensor[] {
    return [...this.#tensors[role].values()]
  }

  addPlace({ role, tensor: name, gpu, byteLength }: TensorPlace): void {
    const [tensors, key] = [this.#tensors[role], `${gpu} ${name}`]
    tensors.set(key, { name, place: placeOf(gpu), bytes: (tensors.get(key)?.bytes ?? 0) + byteLength })
  }

  addCopy({ tensor, from, to, byteLength }: TensorCopy): void {
    const key = `${from} ${to} ${tensor ?? ''}`
    const { bytes = 0, count = 0 } = this.#copies.get(key) ?? {}
    this.#copies.set(key, { tensor, from: placeOf(from), to: placeOf(to), bytes: bytes + byteLength, count: count + 1 })
  }
}

function placeOf(gpu: number | undefined): string {
  return gpu === undefined ? 'cpu' : `gpu:${gpu}`
}
