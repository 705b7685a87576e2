// A built-in step's config: filling in its tensors, and holding what it says to what the step can do.
import { configType, didYouMean, innerDims, inputMessage, outputMessage, quoteAll, SIDES } from '@consort/config'
import type { ConfigMessage, Parameters, Places, Report, Side, TensorMessage } from '@consort/config'
import { formatShape, type Shape } from '@consort/tensor'
import type { Definition, Port } from './ports.ts'

interface Step extends Definition<unknown> {
  /** They have been read. */
  readonly parameters: Parameters
}

/** A list that the config gives is kept, with its blanks filled and any required input added at its end. */
export function completeStep(message: ConfigMessage, step: Definition<unknown>, places: Places): ConfigMessage {
  const { input, output } = message
  const isAdded = ({ name, isOptional, mustBeListed }: Port): boolean =>
    !mustBeListed && (input.length === 0 || (!isOptional && !input.some((tensor) => tensor.name === name)))
  return {
    ...message,
    max_batch_size: places.has(['max_batch_size']) ? message.max_batch_size : step.maxBatchSize,
    input: [
      ...input.map((tensor) => filled(tensor, step.inputs)),
      ...step.inputs.filter(isAdded).map((port) => inputMessage(describe(port), port.isOptional ?? false)),
    ],
    output:
      output.length > 0
        ? output.map((tensor) => filled(tensor, step.outputs))
        : step.outputs.filter((port) => !port.mustBeListed).map((port) => outputMessage(describe(port))),
  }
}

function describe({ name, types, dims }: Port): TensorMessage {
  return { name, data_type: configType(types[0]), dims }
}

function filled<Tensor extends TensorMessage>(tensor: Tensor, ports: readonly Port[]): Tensor {
  // One with a wrong name is filled too, so that its name is its only error.
  const { data_type, dims } = describe(ports.find(({ name }) => name === tensor.name) ?? ports[0]!)
  return {
    ...tensor,
    data_type: tensor.data_type === 'TYPE_INVALID' ? data_type : tensor.data_type,
    dims: tensor.dims.length === 0 ? dims : tensor.dims,
  }
}

export function checkStep(message: ConfigMessage, step: Step, hasFile: boolean, report: Report): void {
  const label = `backend '${message.backend}'${step.mode ? ` in mode '${step.mode}'` : ''}`
  const { errorCount } = report
  step.parameters.report(report, label, 'are errors')
  // The tensors follow from the parameters, so after a bad one their errors would mislead.
  if (report.errorCount === errorCount) for (const side of SIDES) checkSide(message, side, step, label, report)
  if (message.model_transaction_policy?.decoupled) {
    report.error(['model_transaction_policy'], `${label} gives one response, so it cannot be decoupled`)
  }
  if (message.sequence_batching) {
    report.error(['sequence_batching'], `${label} keeps no state, so it cannot have 'sequence_batching'`)
  }
  if (message.default_model_filename !== '' && !hasFile) {
    report.error(['default_model_filename'], `${label} has no model file to name in 'default_model_filename'`)
  }
  message.instance_group.forEach(({ kind, gpus }, index) => {
    if (kind !== 'KIND_GPU' && gpus.length === 0) return
    report.warning('no-effect', ['instance_group', index], `${label} always runs on the CPU`)
  })
}

export function checkSide(
  message: ConfigMessage,
  side: Side,
  step: Definition<unknown>,
  label: string,
  report: Report,
): void {
  const ports = step[`${side}s`]
  message[side].forEach((tensor, index) => {
    const { name } = tensor
    const fail = (field: string, text: string): void => {
      const path = [side, index, field]
      if (report.places.intact(path)) report.error(path, `${side} '${name}' ${text}`, { tensor: name })
    }
    const port = ports.find((port) => port.name === name)
    if (!port) {
      const names = ports.map((port) => port.name)
      if (step.absent && Object.hasOwn(step.absent, name)) return fail('name', step.absent[name]!)
      return fail('name', `is not among those of ${label}, which are ${quoteAll(names)}${didYouMean(name, names)}`)
    }
    const types = port.types.map(configType)
    if (!types.includes(tensor.data_type)) {
      fail('data_type', `is declared ${tensor.data_type}, but must be ${types.join(' or ')}`)
    }
    const dims = innerDims(tensor)
    if (!fits(dims, port.dims, side)) {
      const text = `is declared ${formatShape(dims)}, but ${label} has ${formatShape(port.dims)}`
      fail(tensor.reshape ? 'reshape' : 'dims', text)
    }
    if ('optional' in tensor && tensor.optional && !port.isOptional) fail('optional', 'cannot be optional')
  })
}

/** A size that the step leaves open may be fixed, and an output may promise less than it keeps. */
function fits(declared: Shape, dims: Shape, side: Side): boolean {
  return (
    declared.length === dims.length &&
    declared.every((size, axis) => size === dims[axis] || dims[axis] === -1 || (size === -1 && side === 'output'))
  )
}
