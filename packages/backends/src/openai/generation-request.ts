// The tensors of a generating request as a call of `/v1/chat/completions` or `/v1/completions`.
import { fieldsOf, type InferRequest, type RouteInputName, type SamplingParameters } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import { parseJson } from '../generation/json.ts'
import { DEFAULT_COMPLETION_TOKENS, readSampling } from '../generation/sampling.ts'
import { flagOf, textsOf } from './tensors.ts'

export interface Generation {
  readonly path: string
  readonly body: object
  /** Whether each piece is a response. The far side streams either way, so that `timeout_ms` bounds only its silence. */
  readonly isStreamed: boolean
  /** What an unstreamed answer starts with. */
  readonly echo: string
}

/** Throws INVALID_ARG. llama.cpp's server takes some options in forms of its own, which a strict server would refuse. */
export function toGeneration(request: InferRequest, isLlamaCpp: boolean): Generation {
  const prompt = textsOf(request, 'text_input')?.[0]
  const [messages, tools] = [listOf(request, 'messages'), listOf(request, 'tools')]
  if ((prompt === undefined) === (messages === undefined)) {
    throw invalidArgument(`a request must have exactly one of the inputs 'text_input' and 'messages'`)
  }
  if (tools?.length && !messages) throw invalidArgument(`input 'tools' needs 'messages'`)
  const isStreamed = flagOf(request, 'stream') ?? false
  const excludesInput = flagOf(request, 'exclude_input_in_output') ?? isStreamed
  if (isStreamed && !excludesInput && !messages) {
    throw invalidArgument(`input 'exclude_input_in_output' cannot be false in a stream`)
  }

  // They are checked here, since llama.cpp's server takes a mistyped value for an absent one.
  const given = readSampling(textsOf(request, 'sampling_parameters')?.[0], request.parameters)
  const { structured_outputs: structure, ...sampling } = given
  const schema = structure && 'json' in structure ? structure.json : undefined
  const format = schema ? { type: 'json_schema', json_schema: { name: 'output', schema } } : { type: 'json_object' }
  const common = {
    ...sampling,
    repeat_penalty: isLlamaCpp ? sampling.repetition_penalty : undefined,
    response_format: structure && format,
    stream: true,
    stream_options: { include_usage: true },
  }
  if (messages) {
    const body = {
      ...common,
      messages,
      tools: tools?.length ? tools : undefined,
      ...(isLlamaCpp && withOnlyChosenTool(tools ?? [], sampling)),
    }
    return { path: '/chat/completions', body, isStreamed, echo: '' }
  }
  // On this route llama.cpp's server ignores `response_format`, and reads `json_schema`.
  const json_schema = structure && isLlamaCpp ? (schema ?? { type: 'object' }) : undefined
  // With no `max_tokens`, llama.cpp's server would run to the end of the context.
  const body = { max_tokens: DEFAULT_COMPLETION_TOKENS, ...common, prompt, json_schema }
  return { path: '/completions', body, isStreamed, echo: excludesInput ? '' : prompt! }
}

/** llama.cpp's server ignores a choice that names a function, so it is given that one alone and must call it. */
function withOnlyChosenTool(tools: readonly unknown[], { tool_choice: choice }: SamplingParameters): object {
  if (typeof choice !== 'object') return {}
  const chosen = tools.filter((tool) => fieldsOf(fieldsOf(tool).function).name === choice.function.name)
  if (chosen.length === 0) throw invalidArgument(`'tool_choice' names a function that is not among the 'tools'`)
  return { tools: chosen, tool_choice: 'required' }
}

function listOf(request: InferRequest, name: RouteInputName): unknown[] | undefined {
  const text = textsOf(request, name)?.[0]
  const json = text ? parseJson(`input '${name}'`, text) : undefined
  if (json === undefined || Array.isArray(json)) return json
  throw invalidArgument(`input '${name}' must be a JSON array`)
}
