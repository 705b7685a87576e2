// From a `sequence_batching` that has passed its checks to the policy that the scheduler reads.
import { toBatchPolicy, withPreferredSize } from '../batch-policy.ts'
import { toDataType } from '../datatype.ts'
import { withDefaults } from '../json.ts'
import type { BatchingMessage, ControlMessage, SequenceMessage, StateMessage } from '../message.ts'
import type { SequenceControl, SequencePolicy, SequenceState } from '../model.ts'

const DEFAULT_IDLE_US = 1_000_000

/** The fields that can hold a control's values for false and true, and the type that each gives its tensor. */
export const PAIR_TYPES = { int32_false_true: 'INT32', fp32_false_true: 'FP32', bool_false_true: 'BOOL' } as const

export function pairsOf(control: ControlMessage): (keyof typeof PAIR_TYPES)[] {
  return (Object.keys(PAIR_TYPES) as (keyof typeof PAIR_TYPES)[]).filter((field) => control[field].length > 0)
}

export function withSequenceDefaults(sequence: SequenceMessage, maxBatchSize: number): SequenceMessage {
  return {
    ...sequence,
    ...(sequence.oldest && { oldest: withPreferredSize(sequence.oldest, maxBatchSize) }),
    max_sequence_idle_microseconds: sequence.max_sequence_idle_microseconds || DEFAULT_IDLE_US,
  }
}

/** Takes a message that has its defaults. */
export function toSequencePolicy(sequence: SequenceMessage, maxBatchSize: number): SequencePolicy {
  const { direct, oldest } = sequence
  return {
    slots: oldest?.max_candidate_sequences || Math.max(1, maxBatchSize),
    strategy: oldest
      ? {
          kind: 'oldest',
          batching: toBatchPolicy(withDefaults('ModelDynamicBatching', oldest as object) as BatchingMessage),
        }
      : {
          kind: 'direct',
          maxQueueDelayUs: Number(direct?.max_queue_delay_microseconds ?? 0),
          minimumSlotUtilization: direct?.minimum_slot_utilization ?? 0,
        },
    isIterative: sequence.iterative_sequence,
    idleUs: Number(sequence.max_sequence_idle_microseconds),
    controls: sequence.control_input.map(({ name, control }) => toControl(name, control[0]!)),
    states: sequence.state.map(toState),
  }
}

export function toControl(name: string, control: ControlMessage): SequenceControl {
  const kind = control.kind.slice('CONTROL_SEQUENCE_'.length) as SequenceControl['kind']
  if (kind === 'CORRID') return { kind, name, datatype: toDataType(control.data_type) } as SequenceControl
  const field = pairsOf(control)[0]!
  const [no, yes] = control[field]
  return { kind, name, datatype: PAIR_TYPES[field], falseTrue: [Number(no), Number(yes)] }
}

function toState({ input_name, output_name, data_type, dims, initial_state: [initial] }: StateMessage): SequenceState {
  return {
    inputName: input_name,
    outputName: output_name,
    datatype: toDataType(data_type),
    dims: dims.map(Number),
    initial: initial && {
      dims: initial.dims.map(Number),
      data: initial.data_file === undefined ? 'zero' : { file: initial.data_file },
    },
  }
}
