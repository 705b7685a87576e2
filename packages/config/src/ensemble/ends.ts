// What stands at either end of an edge, and when two ends fit each other.
import { formatShape, type DataType, type Shape } from '@consort/tensor'
import type { InputSpec, Signature, TensorSpec } from '../model.ts'
import type { Link, Step } from './graph.ts'

/** The model of each step. One that could not be found is missing, and its edges go unchecked. */
export type StepModels = ReadonlyMap<Step, Signature>

export interface End {
  /** How messages name it. */
  readonly label: string
  readonly datatype: DataType
  readonly dims: Shape
  /** Whether a batch axis comes before `dims`. */
  readonly batched: boolean
}

export function readerEnd({ step, port }: Link, models: StepModels): (End & Pick<InputSpec, 'optional'>) | undefined {
  const model = models.get(step)
  const input = model?.inputs.find(({ name }) => name === port)
  return input && { ...input, label: `input '${port}' of ${step.label}`, batched: model!.maxBatchSize > 0 }
}

export function writerEnd({ step, port }: Link, models: StepModels): End | undefined {
  const model = models.get(step)
  const output = model?.outputs.find(({ name }) => name === port)
  return output && { ...output, label: `output '${port}' of ${step.label}`, batched: model!.maxBatchSize > 0 }
}

/** Steps see the ensemble's own tensors in their reshaped form. */
export function outerEnd(label: string, { datatype, dims, reshape }: TensorSpec, batched: boolean): End {
  return { label, datatype, dims: reshape ?? dims, batched }
}

/** Between a side that batches and one that does not, a batch of one is added or dropped as needed. */
export function shapesAgree(a: End, b: End): boolean {
  return intersect(a.dims, b.dims) !== undefined || intersect(fullShape(a), fullShape(b)) !== undefined
}

/** The dims that allow just the shapes that both allow, if there are any. */
export function intersect(a: Shape, b: Shape): Shape | undefined {
  const agree = a.length === b.length && a.every((size, axis) => size === -1 || b[axis] === -1 || size === b[axis])
  return agree ? a.map((size, axis) => (size === -1 ? b[axis]! : size)) : undefined
}

export function describeShape(end: End): string {
  return formatShape(fullShape(end)) + (end.batched ? ' (with its batch axis)' : '')
}

function fullShape({ dims, batched }: End): Shape {
  return batched ? [-1, ...dims] : dims
}
