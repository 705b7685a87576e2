// From a call's inputs to a checked request. Whatever cannot be honoured is refused here, before any response.
import { isUtf8 } from 'node:buffer'
import type { RouteInputName, SamplingParameters } from '@consort/protocol'
import { decodeStrings, invalidArgument } from '@consort/tensor'
import type { InstanceCall, ModelSpec } from '@consort/workers/host'
import { DEFAULT_COMPLETION_TOKENS, readSampling } from '../generation/sampling.ts'
import { readMessages } from './chat/messages.ts'
import type { ChatTemplate } from './chat/template.ts'
import { planCalls, readTools, type CallPlan } from './chat/tools.ts'
import { Rules } from './grammar/rules.ts'
import { schemaRule } from './grammar/schema.ts'

/** Reading and tokenizing hold up every other answer, so an input that is far too long for the context is not read. */
const MAX_BYTES_PER_TOKEN = 64
const ALWAYS_READ_BYTES = 2 ** 20

export interface GenerationRequest {
  readonly prompt: string
  /** A chat template writes the special tokens that it wants, so none is added to its prompt. */
  readonly isTemplated: boolean
  readonly streams: boolean
  readonly echoesPrompt: boolean
  readonly maxTokens: number
  readonly sampling: SamplingParameters
  /** In GBNF, for the whole answer. */
  readonly grammar?: string | undefined
  readonly calls?: CallPlan | undefined
  /** Text that would start a tool call, where the model is shown tools that it may not call. */
  readonly banned?: string | undefined
}

export function readRequest(
  spec: ModelSpec,
  call: InstanceCall,
  contextSize: number,
  template: () => ChatTemplate,
): GenerationRequest {
  const bytes = (name: RouteInputName) => call.inputs[spec.inputs.findIndex((input) => input.name === name)]?.bytes
  const flag = (name: RouteInputName) => bytes(name)?.some(Boolean)
  const text = (name: RouteInputName): string | undefined => {
    const [element] = decodeStrings(bytes(name) ?? new Uint8Array())
    if (element && element.length > Math.max(ALWAYS_READ_BYTES, MAX_BYTES_PER_TOKEN * contextSize)) {
      throw invalidArgument(`input '${name}' has ${element.length} bytes, but the context holds ${contextSize} tokens`)
    }
    if (element && !isUtf8(element)) throw invalidArgument(`input '${name}' is not UTF-8`)
    return element?.toString()
  }

  const [plain, messages] = [text('text_input'), text('messages')]
  if ((plain === undefined) === (messages === undefined)) {
    throw invalidArgument("a request needs either 'text_input' or 'messages', and not both")
  }
  const streams = flag('stream') ?? false
  const sampling = readSampling(text('sampling_parameters'), call.options?.parameters)
  const tools = readTools(text('tools'), sampling.tool_choice)
  const { structured_outputs: format, max_tokens: maxTokens } = sampling
  const rules = new Rules()
  const schema = format && ('json' in format ? format.json : { type: 'object' })
  const json = schema && schemaRule(rules, schema, "the schema in 'structured_outputs'")
  const mayCall = tools.length > 0 && sampling.tool_choice !== 'none'
  if (sampling.ignore_eos && (json || mayCall)) {
    throw invalidArgument("'ignore_eos' cannot be used with a schema or with tools, whose answers must end")
  }
  const common = { streams, sampling, grammar: json && rules.grammar(json) }

  if (plain !== undefined) {
    if (tools.length > 0) throw invalidArgument("'tools' need 'messages', in place of 'text_input'")
    const echoesPrompt = !(flag('exclude_input_in_output') ?? streams)
    if (echoesPrompt && streams) throw invalidArgument("'exclude_input_in_output' cannot be false with 'stream'")
    return {
      ...common,
      prompt: plain,
      isTemplated: false,
      echoesPrompt,
      maxTokens: maxTokens ?? DEFAULT_COMPLETION_TOKENS,
    }
  }
  const { prompt, syntax } = template().render(readMessages(messages!), tools, { mayCall, mayAnswerInJson: !!json })
  return {
    ...common,
    ...(tools.length > 0 && planCalls(rules, json, syntax, tools, sampling)),
    prompt,
    isTemplated: true,
    echoesPrompt: false,
    maxTokens: maxTokens ?? Infinity,
  }
}
