// The protobuf message in the form of its JSON: enums by name, defaults filled in, unset sub-messages left out.
// Only the fields that are read are typed; the others ride along into the reported config.

/** A bigint only where a double cannot hold it. */
export type Int64 = number | bigint

export type TensorMessage = {
  readonly name: string
  readonly data_type: string
  readonly dims: readonly Int64[]
  readonly reshape?: { readonly shape: readonly Int64[] }
}

export type InputMessage = TensorMessage & { readonly optional: boolean; readonly allow_ragged_batch?: boolean }
export type OutputMessage = TensorMessage & { readonly label_filename: string }

export type BatchOutputMessage = {
  readonly kind: string
  readonly target_name: readonly string[]
  readonly source_input: readonly string[]
}

export type BatchInputMessage = BatchOutputMessage & { readonly data_type: string }

export type QueueMessage = {
  readonly timeout_action: 'REJECT' | 'DELAY'
  readonly default_timeout_microseconds: Int64
  readonly allow_timeout_override: boolean
  readonly max_queue_size: number
}

export type PadMessage = {
  readonly input: string
  /** In a reported config, one that is not finite is a string. */
  readonly value?: number | string
  readonly string_value?: string
}

export type TrimMessage = { readonly output: string; readonly like: string }

export type BatchingMessage = {
  readonly preferred_batch_size: readonly number[]
  readonly max_queue_delay_microseconds: Int64
  readonly preserve_ordering: boolean
  readonly priority_levels: Int64
  readonly default_priority_level: Int64
  readonly default_queue_policy?: QueueMessage
  readonly priority_queue_policy: Readonly<Record<string, QueueMessage>>
  readonly pad?: readonly PadMessage[]
  readonly trim?: readonly TrimMessage[]
  readonly max_padding?: number
}

export type ControlMessage = {
  readonly kind: `CONTROL_SEQUENCE_${'START' | 'END' | 'READY' | 'CORRID'}`
  readonly int32_false_true: readonly number[]
  readonly fp32_false_true: readonly number[]
  readonly bool_false_true: readonly boolean[]
  readonly data_type: string
}

export type StateMessage = {
  readonly input_name: string
  readonly output_name: string
  readonly data_type: string
  readonly dims: readonly Int64[]
  readonly initial_state: readonly {
    readonly data_type: string
    readonly dims: readonly Int64[]
    readonly zero_data?: boolean
    readonly data_file?: string
  }[]
}

export type SequenceMessage = {
  readonly direct?: { readonly max_queue_delay_microseconds: Int64; readonly minimum_slot_utilization: number }
  readonly oldest?: Pick<
    BatchingMessage,
    'preferred_batch_size' | 'max_queue_delay_microseconds' | 'preserve_ordering'
  > & { readonly max_candidate_sequences: number }
  readonly max_sequence_idle_microseconds: Int64
  readonly control_input: readonly { readonly name: string; readonly control: readonly ControlMessage[] }[]
  readonly state: readonly StateMessage[]
  readonly iterative_sequence: boolean
}

export type StepMessage = {
  readonly model_name: string
  readonly model_version: Int64
  readonly input_map: Readonly<Record<string, string>>
  readonly output_map: Readonly<Record<string, string>>
  readonly for_each?: readonly string[]
  readonly when?: string
  readonly unless?: string
  readonly otherwise?: Readonly<Record<string, string>>
}

export type GroupMessage = {
  readonly name: string
  readonly kind: `KIND_${'AUTO' | 'CPU' | 'GPU' | 'MODEL'}`
  readonly count: number
  readonly gpus: readonly number[]
  readonly passive: boolean
}

export type WarmupInputMessage = {
  readonly data_type: string
  readonly dims: readonly Int64[]
  readonly zero_data?: boolean
  readonly random_data?: boolean
  readonly input_data_file?: string
}

export type WarmupMessage = {
  readonly name: string
  readonly batch_size: number
  readonly count: number
  readonly inputs: Readonly<Record<string, WarmupInputMessage>>
}

export interface AcceleratorMessage {
  readonly name: string
  readonly parameters: Readonly<Record<string, string>>
}

export type OpenAiMessage = {
  readonly routes: readonly string[]
  readonly aliases: readonly string[]
  readonly input_map: Readonly<Record<string, string>>
  readonly output_map: Readonly<Record<string, string>>
  readonly probabilities: boolean
}

export type ConfigMessage = {
  readonly name: string
  readonly platform: string
  readonly backend: string
  readonly version_policy?: {
    readonly latest?: { readonly num_versions: number }
    readonly all?: object
    readonly specific?: { readonly versions: readonly Int64[] }
  }
  readonly max_batch_size: number
  readonly input: readonly InputMessage[]
  readonly output: readonly OutputMessage[]
  readonly batch_input: readonly BatchInputMessage[]
  readonly batch_output: readonly BatchOutputMessage[]
  readonly response_cache?: { readonly enable: boolean }
  readonly optimization?: {
    readonly graph?: { readonly level: number }
    readonly cuda?: { readonly graphs: boolean; readonly graph_spec: readonly { readonly batch_size: number }[] }
    readonly execution_accelerators?: Record<`${'cpu' | 'gpu'}_execution_accelerator`, readonly AcceleratorMessage[]>
  }
  readonly dynamic_batching?: BatchingMessage
  readonly sequence_batching?: SequenceMessage
  readonly ensemble_scheduling?: { readonly step: readonly StepMessage[]; readonly max_inflight_requests: number }
  readonly instance_group: readonly GroupMessage[]
  readonly default_model_filename: string
  readonly runtime: string
  readonly model_repository_agents?: {
    readonly agents: readonly { readonly name: string; readonly parameters: Readonly<Record<string, string>> }[]
  }
  readonly parameters: Readonly<Record<string, { readonly string_value: string }>>
  readonly model_warmup: readonly WarmupMessage[]
  readonly model_transaction_policy?: { readonly decoupled: boolean }
  readonly metric_tags: Readonly<Record<string, string>>
  readonly openai?: OpenAiMessage
  readonly model_metrics?: {
    readonly metric_control: readonly {
      readonly metric_identifier?: { readonly family: string }
      readonly histogram_options?: { readonly buckets: readonly number[] }
    }[]
  }
}
