import type { OutputSpec } from '@consort/config'
import { toOuterForm, type Outcome } from '@consort/scheduler'
import { fitsDims, formatShape, releaseAll, toFailure, type Logger, type TensorRef } from '@consort/tensor'
import type { WireTensor } from '../protocol/messages.ts'
import type { JobStep } from './contracts.ts'

/** The outputs that have been warned of. Instances and their replacements share a config, and so one warning. */
const warned = new WeakSet<OutputSpec>()

/** Takes over a response's tensors, and gives those that are wanted, in the order and the form of the config. The last of a name counts. */
export function orderOutputs(
  step: JobStep,
  wanted: readonly number[],
  wires: readonly WireTensor[],
  tensors: readonly TensorRef[],
  log: Logger,
): Outcome {
  const ordered = new Array<TensorRef | undefined>(step.config.outputs.length)
  for (let at = tensors.length - 1; at >= 0; at--) {
    const { index } = wires[at]!
    try {
      if (wanted.includes(index) && !ordered[index]) ordered[index] = checkedOutput(step, index, tensors[at]!, log)
      else tensors[at]!.block.release()
    } catch (error) {
      releaseAll([...ordered, ...tensors.slice(0, at + 1)])
      return toFailure(error)
    }
  }
  return ordered
}

/** Gives an output as callers see it. One that disagrees with its config throws, or else is passed on with one warning. */
export function checkedOutput(
  { config, isLenient, isUnchecked }: JobStep,
  index: number,
  tensor: TensorRef,
  log: Logger,
): TensorRef {
  if (isUnchecked) return tensor
  const spec = config.outputs[index]!
  if (!isLenient && tensor.datatype === spec.datatype) return toOuterForm(config, spec, tensor)
  const batchAxes = config.maxBatchSize > 0 ? 1 : 0
  const dims = spec.reshape ?? spec.dims
  const fits = fitsDims(tensor.shape, dims, batchAxes)
  if ((!fits || tensor.datatype !== spec.datatype) && !warned.has(spec)) {
    warned.add(spec)
    const declared = `${spec.datatype} ${formatShape(batchAxes ? [-1, ...dims] : dims)}`
    log.warn(
      { model: config.name, tensor: spec.name },
      `model '${config.name}' gave output '${spec.name}' as ${tensor.datatype} ${formatShape(tensor.shape)}, but its config says ${declared}; it is passed on as it is`,
    )
  }
  return fits ? toOuterForm(config, spec, tensor) : tensor
}
