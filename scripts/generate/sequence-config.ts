// The `sequence_batching` part of a config.pbtxt.
import type { DataType, Shape } from '../onnx/tensor.ts'
import { quote, typeAndDims, typeField } from './text.ts'

export interface SequenceSpec {
  readonly isIterative?: boolean
  /** Chooses the oldest strategy. */
  readonly oldest?: {
    readonly maxCandidateSequences: number
    readonly preferredSizes?: readonly number[]
    readonly maxQueueDelayUs?: number
  }
  /** The direct strategy is also the default. */
  readonly direct?: { readonly maxQueueDelayUs?: number; readonly minimumSlotUtilization?: number }
  readonly idleUs?: number
  readonly controls?: readonly ControlSpec[]
  readonly states?: readonly StateSpec[]
}

export interface ControlSpec {
  readonly kind: 'START' | 'END' | 'READY' | 'CORRID'
  readonly name: string
  readonly datatype: DataType
  /** 0 and 1 by default. */
  readonly falseTrue?: readonly [number, number]
}

export interface StateSpec {
  readonly inputName: string
  readonly outputName: string
  readonly datatype: DataType
  readonly dims: Shape
  /** Zeros, unless it names a file of the model's `initial_state` folder. */
  readonly initial?: { readonly dims: Shape; readonly file?: string }
}

export function sequenceLines({
  oldest,
  direct,
  idleUs,
  isIterative,
  controls = [],
  states = [],
}: SequenceSpec): string[] {
  const inner = [
    field('max_sequence_idle_microseconds', idleUs),
    isIterative ? 'iterative_sequence: true' : undefined,
    direct &&
      block(
        'direct',
        field('max_queue_delay_microseconds', direct.maxQueueDelayUs),
        field('minimum_slot_utilization', direct.minimumSlotUtilization),
      ),
    oldest &&
      block(
        'oldest',
        field('max_candidate_sequences', oldest.maxCandidateSequences),
        oldest.preferredSizes && `preferred_batch_size: [${oldest.preferredSizes.join(', ')}]`,
        field('max_queue_delay_microseconds', oldest.maxQueueDelayUs),
      ),
    ...controls.map(controlLine),
    ...states.map(stateLine),
  ]
  return ['sequence_batching {', ...inner.filter(Boolean).map((line) => `  ${line}`), '}']
}

function controlLine({ kind, name, datatype, falseTrue = [0, 1] }: ControlSpec): string {
  const pair = datatype === 'BOOL' ? falseTrue.map(Boolean) : falseTrue
  const values = kind === 'CORRID' ? typeField(datatype) : `${datatype.toLowerCase()}_false_true: [${pair.join(', ')}]`
  return block('control_input', `name: ${quote(name)}`, block('control', `kind: CONTROL_SEQUENCE_${kind}`, values))
}

function stateLine({ inputName, outputName, datatype, dims, initial }: StateSpec): string {
  const data = initial?.file === undefined ? 'zero_data: true' : `data_file: ${quote(initial.file)}`
  return block(
    'state',
    `input_name: ${quote(inputName)} output_name: ${quote(outputName)}`,
    typeAndDims(datatype, dims),
    initial && block('initial_state', `name: "initial"`, typeAndDims(datatype, initial.dims), data),
  )
}

function field(name: string, value: number | undefined): string | undefined {
  return value === undefined ? undefined : `${name}: ${value}`
}

function block(name: string, ...fields: (string | undefined)[]): string {
  return [name, '{', ...fields.filter(Boolean), '}'].join(' ')
}
