import type { ModelConfig, OutputSpec } from '@consort/config'
import { toOuterForm } from '@consort/scheduler'
import { fitsDims, formatShape, type Logger, type TensorList, type TensorRef } from '@consort/tensor'
import type { NamedRef } from '../pool/runner.ts'

/** The outputs that have been warned of. Instances and their replacements share a config, and so one warning. */
const warned = new WeakSet<OutputSpec>()

/**
 * Puts a response's tensors in the order of the config. Triton does not hold a Python model to its config, and real
 * repositories lean on that, so an output of another type or shape passes, and fails only a step that cannot take it.
 */
export function orderOutputs(
  config: ModelConfig,
  wanted: readonly number[],
  tensors: readonly NamedRef[],
  log: Logger,
): TensorList {
  const ordered = new Array<TensorRef | undefined>(config.outputs.length)
  for (const tensor of tensors) {
    const index = config.outputs.findIndex(({ name }) => name === tensor.name)
    if (wanted.includes(index) && !ordered[index])
      ordered[index] = compared(config, config.outputs[index]!, tensor, log)
    else tensor.block.release()
  }
  return ordered
}

function compared(config: ModelConfig, spec: OutputSpec, tensor: TensorRef, log: Logger): TensorRef {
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
