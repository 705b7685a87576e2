// The tensors through which a model serves each OpenAI route. Those of generation follow Triton's vLLM backend.
import type { DataType, Shape } from '@consort/tensor'

export const OPENAI_ROUTES = ['embeddings', 'rerank', 'chat', 'completions'] as const
export type OpenAiRoute = (typeof OPENAI_ROUTES)[number]

export interface RouteTensor<Name extends string = string> {
  readonly name: Name
  /** Where it is an integer type, a model may use any other. */
  readonly datatype: DataType
  /** Of one row. */
  readonly dims: Shape
  /** Whether a request or a response may lack it. */
  readonly optional: boolean
}

export interface RouteTensors {
  readonly inputs: readonly RouteTensor[]
  readonly outputs: readonly RouteTensor[]
}

function required<Name extends string>(name: Name, datatype: DataType, dims: Shape = [1]): RouteTensor<Name> {
  return { name, datatype, dims, optional: false }
}

function optional<Name extends string>(name: Name, datatype: DataType, dims: Shape = [1]): RouteTensor<Name> {
  return { name, datatype, dims, optional: true }
}

/** A row for each text. */
export const EMBEDDINGS_TENSORS = {
  inputs: [required('text', 'BYTES'), optional('prompt_name', 'BYTES')],
  outputs: [required('embedding', 'FP32', [-1]), optional('num_input_tokens', 'UINT32')],
} as const satisfies RouteTensors

/** A row for each document. */
export const RERANK_TENSORS = {
  inputs: [required('query', 'BYTES'), required('document', 'BYTES')],
  outputs: [required('score', 'FP32'), optional('num_input_tokens', 'UINT32')],
} as const satisfies RouteTensors

/** For chat and completions. A request has either `text_input` or `messages`. */
export const GENERATION_TENSORS = {
  inputs: [
    optional('text_input', 'BYTES'),
    // JSON: OpenAI's array of messages.
    optional('messages', 'BYTES'),
    // JSON: OpenAI's array of tools.
    optional('tools', 'BYTES'),
    optional('stream', 'BOOL'),
    // JSON: `SamplingParameters`.
    optional('sampling_parameters', 'BYTES'),
    optional('exclude_input_in_output', 'BOOL'),
    optional('return_finish_reason', 'BOOL'),
    optional('return_num_input_tokens', 'BOOL'),
    optional('return_num_output_tokens', 'BOOL'),
  ],
  outputs: [
    required('text_output', 'BYTES', [-1]),
    // `UNFINISHED` until the last response.
    optional('finish_reason', 'BYTES', [-1]),
    optional('num_input_tokens', 'UINT32'),
    // Those of the prompt that were not read again.
    optional('num_cached_tokens', 'UINT32'),
    // The new tokens since the last response.
    optional('num_output_tokens', 'UINT32', [-1]),
    // JSON: an array of `ToolCallDelta`, or empty text.
    optional('tool_calls', 'BYTES'),
  ],
} as const satisfies RouteTensors

export const ROUTE_TENSORS = {
  embeddings: EMBEDDINGS_TENSORS,
  rerank: RERANK_TENSORS,
  chat: GENERATION_TENSORS,
  completions: GENERATION_TENSORS,
} as const satisfies Record<OpenAiRoute, RouteTensors>

export type RouteInputName = (typeof ROUTE_TENSORS)[OpenAiRoute]['inputs'][number]['name']
export type RouteOutputName = (typeof ROUTE_TENSORS)[OpenAiRoute]['outputs'][number]['name']

/** The `finish_reason` of every response but the last, as vLLM spells it. */
export const UNFINISHED = 'None'

/** The keys are vLLM's, but for the last two, which are OpenAI's. Only what the client set is present. */
export interface SamplingParameters {
  readonly max_tokens?: number
  readonly temperature?: number
  readonly top_p?: number
  readonly top_k?: number
  readonly min_p?: number
  readonly seed?: number
  readonly stop?: readonly string[]
  readonly frequency_penalty?: number
  readonly presence_penalty?: number
  readonly repetition_penalty?: number
  /** By token id. */
  readonly logit_bias?: Readonly<Record<string, number>>
  readonly ignore_eos?: boolean
  readonly structured_outputs?: { readonly json: object } | { readonly json_object: true }
  readonly tool_choice?:
    'none' | 'auto' | 'required' | { readonly type: 'function'; readonly function: { readonly name: string } }
  readonly parallel_tool_calls?: boolean
}

/** A part of a tool call, as OpenAI streams it. The first part of each call has its id and its name. */
export interface ToolCallDelta {
  readonly index: number
  readonly id?: string
  readonly type?: 'function'
  readonly function: { readonly name?: string; readonly arguments: string }
}
