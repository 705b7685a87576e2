// A step with nothing to work on.
import type { Signature } from '@consort/config'
import { blankTensor, releaseAll, withShape, type Shape, type TensorRef } from '@consort/tensor'
import { flagsOnly, type Call, type CallFailure, type Submitted } from '../call.ts'
import { NO_WAIT } from '../deadlock.ts'
import { NO_COMPUTE } from '../statistics.ts'

const ENDED: Submitted = { cancel() {}, waitsFor: () => NO_WAIT }

/** Answers in the model's place, with empty outputs whose first axes are `leading`. A stream gets no items. */
export function skip(model: Signature, { inputs, outputs: wanted, caller, span }: Call, leading: Shape): Submitted {
  releaseAll(inputs)
  span?.spared?.('skipped')
  const outputs: TensorRef[] = []
  for (const index of wanted) {
    const { datatype, dims, isOneShot } = model.outputs[index]!
    if (model.decoupled && !isOneShot) continue
    outputs[index] = blankTensor(datatype, [...leading, ...dims.map((size) => Math.max(size, 0))])
  }
  caller.respond(
    model.decoupled && outputs.length === 0
      ? flagsOnly(NO_COMPUTE)
      : { outputs, final: true, parameters: undefined, stepsAhead: 0, compute: NO_COMPUTE },
  )
  caller.end()
  return ENDED
}

/** Fails a call that never reaches its model. */
export function refuse({ inputs, caller }: Call, failure: CallFailure): Submitted {
  releaseAll(inputs)
  caller.fail(failure)
  caller.end()
  return ENDED
}

/** Gives a blank tensor the sizes that its reader knows. Its first zero is the reason why it is empty, and stays. */
export function fillInSizes(blank: TensorRef, dims: Shape): TensorRef {
  const { shape } = blank
  const emptyAxis = shape.indexOf(0)
  const known = (axis: number): number => Math.max(dims[axis + dims.length - shape.length] ?? 0, 0)
  return withShape(
    blank,
    shape.map((size, axis) => (size === 0 && axis > emptyAxis ? known(axis) : size)),
  )
}
