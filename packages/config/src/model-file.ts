// A config beside what the model's file says of itself: filling in the one from the other, and comparing them.
import { formatShape, type DataType, type Shape } from '@consort/tensor'
import { innerDims, SIDES, type Side } from './checks/tensors.ts'
import { configType } from './datatype.ts'
import { inputMessage, outputMessage, withDefaults } from './json.ts'
import type { BatchingMessage, ConfigMessage, TensorMessage } from './message.ts'
import { batchInputs, fedTensors, scatteredDims } from './ragged.ts'
import { quoteAll, type Report } from './report.ts'
import { addedTensors } from './sequence/declared.ts'
import { didYouMean } from './suggest.ts'

export interface FileTensor {
  readonly name: string
  readonly datatype: DataType
  /** With any batch axis, and -1 for a variable size. Undefined if the rank is unknown. */
  readonly shape: Shape | undefined
  /** Of an input that a run can do without. One with a default is served only if the config lists it. */
  readonly presence?: 'optional' | 'has default' | undefined
}

export interface FileSignature {
  readonly inputs: readonly FileTensor[]
  readonly outputs: readonly FileTensor[]
  /** The outputs that the inference protocol cannot carry. `problem` continues a sentence about one. */
  readonly unservable?: readonly { readonly name: string; readonly problem: string }[]
  /** Whether a row's answer depends on the other rows, so that requests must not share a batch unasked. */
  readonly mixesRows?: boolean
}

/** Fills an empty list of inputs or outputs from the file, and turns batching on if the file allows it. */
export function autoComplete(
  message: ConfigMessage,
  file: FileSignature,
  defaultMaxBatchSize: number,
  report: Report,
): ConfigMessage {
  const maxBatchSize = message.max_batch_size || (canBatch(message, file) ? defaultMaxBatchSize : 0)
  const describe = (side: Side, { name, datatype, shape }: FileTensor): TensorMessage => {
    if (!shape?.length && maxBatchSize > 0) {
      const text = `the model file gives no shape for ${side} '${name}', so the config must declare each ${side}`
      report.error([side], text, { tensor: name })
    }
    const scattered = side === 'output' && shape ? scatteredDims(message, name, shape) : undefined
    const dims = scattered ?? shape?.slice(maxBatchSize > 0 ? 1 : 0) ?? []
    const tensor = { name, data_type: configType(datatype), dims }
    return dims.length > 0 ? tensor : { ...tensor, dims: [1], ...(maxBatchSize > 0 && { reshape: { shape: [] } }) }
  }
  const ordinary = (side: Side) => {
    const made = side === 'input' ? batchInputs(message) : []
    const added = [...addedTensors(message, side), ...made].map(({ tensor }) => tensor.name)
    const rest = file[`${side}s`].filter(({ name, presence }) => !added.includes(name) && presence !== 'has default')
    // A model that gives nothing but its state answers with that.
    return (rest.length === 0 && side === 'output' ? file.outputs : rest).map((tensor) => describe(side, tensor))
  }
  const { input, output } = message
  const lacksScheduler = maxBatchSize > 1 && !message.sequence_batching && !file.mixesRows
  const isOptional = ({ name }: TensorMessage) => file.inputs.some((one) => one.name === name && one.presence)
  for (const { name, problem } of output.length > 0 ? [] : (file.unservable ?? [])) {
    if (file.outputs.length === 0) report.error(['output'], `output '${name}' ${problem}`, { tensor: name })
    else report.warning('no-effect', ['output'], `output '${name}' is left out: it ${problem}`, { tensor: name })
  }
  return {
    ...(lacksScheduler && { dynamic_batching: withDefaults('ModelDynamicBatching', {}) as BatchingMessage }),
    ...message,
    max_batch_size: maxBatchSize,
    input: input.length > 0 ? input : ordinary('input').map((tensor) => inputMessage(tensor, isOptional(tensor))),
    output: output.length > 0 ? output : ordinary('output').map(outputMessage),
  }
}

/** A tensor that is declared with all the axes of the file shows that the config means no batch axis. */
function canBatch(message: ConfigMessage, file: FileSignature): boolean {
  return SIDES.every((side) =>
    file[`${side}s`].every(({ name, shape, presence }) => {
      const declared = fedTensors(message, side).find(({ tensor }) => tensor.name === name)
      if (declared ? declared.wholeShape : presence === 'has default') return true
      return shape?.[0] === -1 && (declared === undefined || innerDims(declared.tensor).length !== shape.length)
    }),
  )
}

export function checkAgainstFile(message: ConfigMessage, file: FileSignature, report: Report): void {
  const batches = message.max_batch_size > 0
  const unbatchable: { side: Side; name: string; shape: Shape }[] = []
  for (const side of SIDES) {
    const provided = file[`${side}s`]
    fedTensors(message, side).forEach(({ tensor, label, pathOf, wholeShape }) => {
      const { name } = tensor
      const fail = (field: keyof TensorMessage, text: string) =>
        report.error(pathOf(field), `${label} ${text}`, { tensor: name })
      const actual = provided.find((other) => other.name === name)
      if (actual === undefined) {
        const { problem } = file.unservable?.find((other) => other.name === name) ?? {}
        if (problem) return fail('name', problem)
        const names = provided.filter(({ presence }) => presence !== 'has default').map((other) => other.name)
        return fail('name', `is not in the model file, whose ${side}s are ${quoteAll(names)}${didYouMean(name, names)}`)
      }
      const type = configType(actual.datatype)
      if (tensor.data_type !== type)
        fail('data_type', `is declared ${tensor.data_type}, but the model file has ${type}`)

      const { shape } = actual
      // A scalar crosses the protocol as a tensor of one element, and some exporters write an unknown shape as a scalar's.
      if (!shape?.length) return
      if (wholeShape) {
        if (wholeShape.length === 0 || fitsFile(wholeShape, shape, side)) return
        const shown = `${formatShape(wholeShape)} for a whole batch`
        return fail('dims', `reaches the model as ${shown}, but the model file has ${formatShape(shape)}`)
      }
      const declared = batches ? [-1, ...innerDims(tensor)] : innerDims(tensor)
      if (batches && shape[0] !== -1) {
        unbatchable.push({ side, name, shape })
      } else if (!fitsFile(declared, shape, side)) {
        const shown = formatShape(declared) + (batches ? ' with its batch axis' : '')
        fail(tensor.reshape ? 'reshape' : 'dims', `is declared ${shown}, but the model file has ${formatShape(shape)}`)
      }
    })
  }
  if (unbatchable[0]) {
    const { side, name, shape } = unbatchable[0]
    const cause = `its ${side} '${name}' has shape ${formatShape(shape)}, which does not start with -1`
    const text = `'max_batch_size' is ${message.max_batch_size}, but the model file cannot batch: ${cause}`
    report.error(['max_batch_size'], text, { tensor: name })
  }
  // With as many inputs as the file, a missing one is a misspelt one, which has been reported.
  const inputs = fedTensors(message, 'input').map(({ tensor }) => tensor.name)
  const needed = file.inputs.filter(({ name, presence }) => !presence || inputs.includes(name))
  if (inputs.length < needed.length) {
    const missing = needed.map(({ name }) => name).filter((name) => !inputs.includes(name))
    const counts = `the config declares ${inputs.length} inputs, model provides ${needed.length}`
    report.error(['input'], `${counts}: add ${quoteAll(missing)}`, { tensor: missing[0] })
  }
}

/** An input must promise every size that the file fixes. An output's real shape is checked on each run. */
function fitsFile(declared: Shape, actual: Shape, side: Side): boolean {
  return (
    declared.length === actual.length &&
    declared.every((size, axis) => size === actual[axis] || actual[axis] === -1 || (size === -1 && side === 'output'))
  )
}
