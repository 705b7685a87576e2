import type { ModelConfig } from '@consort/config'
import {
  ConsortError,
  extentOf,
  formatShape,
  invalidArgument,
  joinTensor,
  releaseAll,
  sameShape,
} from '@consort/tensor'
import type { Concatenator, Shape, TensorList, TensorRef } from '@consort/tensor'
import type { SchedulerContext } from '../context.ts'
import type { Cut } from './cut.ts'
import { joinUneven } from './uneven.ts'

/** What keeping a piece's outputs is charged besides their bytes, so that tiny ones cannot pile up without bound. */
export const PART_COST_BYTES = 256

interface Part {
  readonly from: number
  readonly to: number
  readonly outputs: TensorList
}

/** Keeps the outputs of a fan's pieces, and joins them in order. */
export class Joiner {
  readonly #model: ModelConfig
  readonly #cut: Cut
  readonly #context: SchedulerContext
  /** Those that came before an earlier one, by their first unit. */
  readonly #early = new Map<number, Part>()
  /** In order. The first sets the shapes, and a later one is kept only if it has bytes. */
  #parts: Part[] = []
  #next = 0

  constructor(model: ModelConfig, cut: Cut, context: SchedulerContext) {
    this.#model = model
    this.#cut = cut
    this.#context = context
  }

  /** Takes over the outputs. Shapes are compared in order, so the error does not depend on which piece was faster. */
  add(part: Part): void {
    const { budget } = this.#context
    this.#early.set(part.from, part)
    budget.charge(PART_COST_BYTES)
    const overflow = budget.overflow(0)
    if (overflow) throw new ConsortError(overflow.code, overflow.message)
    for (let next; (next = this.#early.get(this.#next));) {
      this.#check(next, this.#parts[0] ?? next)
      this.#early.delete(next.from)
      this.#next = next.to
      if (next.from === 0 || next.outputs.some((output) => output?.block.byteLength)) this.#parts.push(next)
      else this.#free([next])
    }
  }

  /** For when all have been added. Throws if there is no room. */
  join(copies: Concatenator): TensorList {
    const joined: (TensorRef | undefined)[] = []
    try {
      this.#parts[0]!.outputs.forEach((first, index) => (joined[index] = first && this.#joinOne(first, index, copies)))
      return joined
    } catch (error) {
      releaseAll(joined)
      throw error
    }
  }

  clear(): void {
    const parts = [...this.#parts, ...this.#early.values()]
    this.#parts = []
    this.#early.clear()
    this.#free(parts)
  }

  #joinOne({ datatype, shape: firstShape, block }: TensorRef, index: number, copies: Concatenator): TensorRef {
    const spec = this.#model.outputs[index]!
    if (spec.inner?.isUneven) {
      const pieces = this.#parts.map(({ outputs }) => outputs[index])
      return joinUneven(spec, pieces, copies)
    }
    const shape = [...this.#cut.leading, ...this.#unitOf(firstShape)]
    if (this.#parts.length === 1) {
      block.retain()
      return { datatype, shape, block }
    }
    const parts = this.#parts.map(({ outputs }) => extentOf(outputs[index]!.block))
    return joinTensor(datatype, shape, parts, copies)
  }

  #check({ from, to, outputs }: Part, first: Part): void {
    const cut = this.#cut
    this.#model.outputs.forEach(({ name, inner }, index) => {
      if (inner?.isUneven) return
      const [shape, firstShape] = [outputs[index]?.shape, first.outputs[index]?.shape]
      if (shape && this.#model.maxBatchSize > 0 && shape[0] !== to - from) {
        const message = `output '${name}' has ${shape[0]} rows for ${cut.describe(from, to)}, but needs ${to - from}`
        throw new ConsortError('INTERNAL', message)
      }
      if (shape && firstShape ? sameShape(this.#unitOf(shape), this.#unitOf(firstShape)) : shape === firstShape) return
      const show = (shape: Shape | undefined): string => (shape ? formatShape(this.#unitOf(shape)) : 'absent')
      throw invalidArgument(
        `output '${name}' needs one shape throughout, but is ${show(shape)} for ${cut.describe(from, from + 1)} ` +
          `and ${show(firstShape)} for ${cut.describe(0, 1)}` +
          (this.#model.rules?.splitAdvice ?? ''),
      )
    })
  }

  #unitOf(shape: Shape): Shape {
    return this.#model.maxBatchSize > 0 ? shape.slice(1) : shape
  }

  #free(parts: readonly Part[]): void {
    for (const { outputs } of parts) releaseAll(outputs)
    this.#context.budget.refund(parts.length * PART_COST_BYTES)
  }
}
