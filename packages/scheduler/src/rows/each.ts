// A step with `for_each`.
import type { Signature } from '@consort/config'
import { fitsDims, formatShape, invalidArgument, joinTensor, releaseAll, Rows } from '@consort/tensor'
import type { Concatenator, Extent, Shape, TensorList, TensorRef } from '@consort/tensor'
import type { Cut, NumberOf } from './cut.ts'
import type { Wire } from './wire.ts'

interface Source {
  readonly wire: Wire
  readonly rows: Rows
  /** Of what one slice gets, without the model's batch axis. */
  readonly unit: Shape
}

/** The slices of all rows, one row's after another's. It holds no reference to the inputs. */
export class Slices implements Cut {
  readonly count: number
  readonly leading: Shape
  readonly blamesOne = true
  readonly isEmpty: boolean
  readonly #model: Signature
  readonly #perRow: number
  readonly #sources: readonly Source[]
  readonly #numberOf: NumberOf

  /** Throws if the inputs do not agree with their wires, or with each other. */
  constructor(model: Signature, wires: readonly Wire[], inputs: TensorList, numberOf: NumberOf) {
    const given = wires.filter(({ index }) => inputs[index])
    this.leading = leadingAxes(wires, inputs)
    this.#perRow = this.leading.at(-1)!
    const rows = this.leading.length > 1 ? this.leading[0]! : 1
    this.count = rows * this.#perRow
    this.#sources = (this.count === 0 ? [] : given).map((wire) => {
      const tensor = inputs[wire.index]!
      if (!fitsDims(tensor.shape, wire.dims, this.leading.length - 1)) throw misshapen(tensor, wire)
      const unit = tensor.shape.slice(this.leading.length - (wire.isSliced ? 0 : 1))
      const isScalar = unit.length < model.inputs[wire.index]!.dims.length
      return { wire, rows: new Rows(tensor, wire.isSliced ? this.count : rows), unit: isScalar ? [1] : unit }
    })
    this.isEmpty = given.every(({ isSliced, index }) => !isSliced || inputs[index]!.block.byteLength === 0)
    this.#model = model
    this.#numberOf = numberOf
  }

  inputsFor(from: number, to: number, copies: Concatenator): TensorList {
    const inputs: TensorRef[] = []
    try {
      for (const source of this.#sources) inputs[source.wire.index] = this.#inputFor(source, from, to, copies)
      return inputs
    } catch (error) {
      releaseAll(inputs)
      throw error
    }
  }

  describe(from: number, to: number): string {
    const name = (slice: number): string =>
      this.leading.length > 1 ? `${slice % this.#perRow} of row ${this.#numberOf(this.#rowOf(slice))}` : `${slice}`
    return to - from === 1 ? `slice ${name(from)}` : `slices ${name(from)} to ${name(to - 1)}`
  }

  #inputFor({ wire, rows, unit }: Source, from: number, to: number, copies: Concatenator): TensorRef {
    const shape = this.#model.maxBatchSize > 0 ? [to - from, ...unit] : unit
    if (wire.isSliced || this.#perRow === 1) return rows.view(from, to, shape)
    if (to - from === 1) return rows.view(this.#rowOf(from), this.#rowOf(from) + 1, shape)
    const parts: Extent[] = []
    for (let slice = from; slice < to; slice++) parts.push(rows.extent(this.#rowOf(slice), this.#rowOf(slice) + 1))
    return joinTensor(rows.tensor.datatype, shape, parts, copies)
  }

  #rowOf(slice: number): number {
    return Math.floor(slice / this.#perRow)
  }
}

/** [B, N], or [N] in an ensemble that does not batch. */
function leadingAxes(wires: readonly Wire[], inputs: TensorList): Shape {
  const first = wires.find(({ isSliced, index }) => isSliced && inputs[index])
  if (!first)
    throw invalidArgument(`for_each needs tensor '${wires.find((wire) => wire.isSliced)!.name}', which is absent`)
  const batchAxes = first.readerBatches ? 1 : 0
  const leading = inputs[first.index]!.shape.slice(0, batchAxes + 1)
  for (const wire of wires) {
    const tensor = inputs[wire.index]
    if (!tensor) continue
    const axes = batchAxes + (wire.isSliced ? 1 : 0)
    if (tensor.shape.length < axes) throw misshapen(tensor, wire)
    const axis = leading.findIndex((size, axis) => axis < axes && size !== tensor.shape[axis])
    if (axis === -1) continue
    throw invalidArgument(
      `for_each needs equally many ${axis < batchAxes ? 'rows' : 'slices'}, ` +
        `but tensor '${first.name}' has ${leading[axis]} and '${wire.name}' has ${tensor.shape[axis]}`,
    )
  }
  return leading
}

function misshapen({ shape }: TensorRef, { name, dims, readerBatches }: Wire): Error {
  const expected = readerBatches ? `${formatShape([-1, ...dims])}, batch first` : formatShape(dims)
  return invalidArgument(`unexpected shape for tensor '${name}': expected ${expected}, got ${formatShape(shape)}`)
}
