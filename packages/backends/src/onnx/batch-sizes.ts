// The few sizes that batches are rounded up to, where each new size is dear.

/** cuDNN's plans take as long as many runs, and ONNX Runtime keeps only those for the last shape. */
const RUNS_BEFORE_SHRINKING = 64

export class BatchSizes {
  readonly #sizes: readonly number[]
  readonly #keepsSize: boolean
  #current = 0
  /** The runs in a row that a smaller size would have held, and the largest size that one of them needed. */
  #smaller = { runs: 0, size: 0 }

  /** With no sizes `named`, they are the powers of two. One that `keepsSize` grows at once, and shrinks only slowly. */
  constructor(maxBatchSize: number, named: readonly number[], keepsSize: boolean) {
    const powers = Array.from({ length: Math.ceil(Math.log2(maxBatchSize)) }, (_, exponent) => 2 ** exponent)
    const below = (named.length > 0 ? named : powers).filter((size) => size < maxBatchSize)
    this.#sizes = [...below.toSorted((a, b) => a - b), maxBatchSize]
    this.#keepsSize = keepsSize
  }

  sizeFor(rows: number): number {
    const needed = this.#sizes.find((size) => size >= rows) ?? rows
    if (!this.#keepsSize) return needed
    const smaller = { runs: this.#smaller.runs + 1, size: Math.max(this.#smaller.size, needed) }
    const isKept = needed < this.#current && smaller.runs < RUNS_BEFORE_SHRINKING
    if (!isKept) this.#current = smaller.size
    this.#smaller = isKept ? smaller : { runs: 0, size: 0 }
    return this.#current
  }
}
