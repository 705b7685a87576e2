// A config's `dims` is how callers see a tensor; its `reshape`, if any, is how the model does.
import type { Signature, TensorSpec } from '@consort/config'
import { ConsortError, convertShape, fitsDims, formatShape, type Shape } from '@consort/tensor'

interface Shaped {
  readonly shape: Shape
}

/** `input` has been checked against `spec.dims`. */
export function toInnerForm<T extends Shaped>(model: Signature, { dims, reshape }: TensorSpec, input: T): T {
  if (!reshape) return input
  return { ...input, shape: convertShape(input.shape, dims, reshape, batchAxes(model)) }
}

/** Throws if the model gave `output` a shape that its config does not allow. */
export function toOuterForm<T extends Shaped>(model: Signature, spec: TensorSpec, output: T): T {
  const { name, dims, reshape } = spec
  const inner = reshape ?? dims
  // A model that does not batch can declare a scalar only as `dims: [1]`.
  if (output.shape.length === 0 && model.maxBatchSize === 0 && fitsDims([1], inner)) {
    return toOuterForm(model, spec, { ...output, shape: [1] })
  }
  if (!fitsDims(output.shape, inner, batchAxes(model))) {
    const expected = formatShape(model.maxBatchSize > 0 ? [-1, ...inner] : inner)
    throw new ConsortError(
      'INTERNAL',
      `model '${model.name}' gave output '${name}' the shape ${formatShape(output.shape)}, but its config says ${expected}`,
    )
  }
  return reshape ? { ...output, shape: convertShape(output.shape, reshape, dims, batchAxes(model)) } : output
}

function batchAxes({ maxBatchSize }: Signature): number {
  return maxBatchSize > 0 ? 1 : 0
}
