// An OpenAI request as rows of text for a model's inputs, with the little else that its answer depends on.
import { contiguous } from '../http/body.ts'
import { parseJson } from '../json/parse.ts'
import { stringifyJson } from '../json/stringify.ts'
import { isEmpty, isRecord } from '../values.ts'
import { FieldError } from './errors.ts'
import { checkBody, MAX_CHOICES, type OpenAiBody } from './schemas.ts'
import type { OpenAiRoute, RouteInputName, SamplingParameters } from './tensors.ts'

export interface EmbeddingsOptions {
  readonly isBase64: boolean
  readonly dimensions: number | undefined
}

export interface RerankOptions {
  readonly topN: number | undefined
  readonly returnsDocuments: boolean | undefined
}

/** Each row is a choice, and those of a prompt are adjacent. */
export interface GenerationOptions {
  readonly choicesPerPrompt: number
  readonly isStreamed: boolean
  readonly includesUsage: boolean
  readonly hasTools: boolean
  /** A field that only a model with `sampling_parameters` can honour, if there is any. */
  readonly samplingField: string | undefined
  /** All that the client set. */
  readonly fields: readonly string[]
}

interface OptionsOf {
  embeddings: EmbeddingsOptions
  rerank: RerankOptions
  chat: GenerationOptions
  completions: GenerationOptions
}

export interface OpenAiRequest<Route extends OpenAiRoute = OpenAiRoute, Column = readonly string[]> {
  /** Only a request to rerank may lack it. */
  readonly model: string | undefined
  readonly rowCount: number
  /** For each input, an element for each row. A chat has `text_input` too if it is one message of plain text. */
  readonly columns: Readonly<Partial<Record<RouteInputName, Column>>>
  readonly options: OptionsOf[Route]
}

type GenerationBody = Omit<OpenAiBody<'chat'>, 'messages'>

/** OpenAI's and vLLM's defaults, which a model that has no `sampling_parameters` may be sent. */
const DEFAULTS: SamplingParameters = {
  temperature: 1,
  top_p: 1,
  min_p: 0,
  frequency_penalty: 0,
  presence_penalty: 0,
  repetition_penalty: 1,
  ignore_eos: false,
  tool_choice: 'auto',
  parallel_tool_calls: true,
}

/** The fields that a model knows by other names. */
const FIELD_OF = new Map([
  ['structured_outputs', 'response_format'],
  ['text_input', 'prompt'],
])

const READERS: { [Route in OpenAiRoute]: (body: unknown) => OpenAiRequest<Route> } = {
  embeddings(body) {
    refuseTokenIds(body, 'input', `; give LangChain's OpenAIEmbeddings check_embedding_ctx_length=False`)
    const { model, input, prompt_name: prompt, encoding_format: format, dimensions } = checkBody('embeddings', body)
    const text = [input].flat()
    const columns = { text, ...(prompt && { prompt_name: text.map(() => prompt) }) }
    return { model, rowCount: text.length, columns, options: { isBase64: format === 'base64', dimensions } }
  },

  rerank(body) {
    const { model, query, documents, top_n: topN, return_documents: returnsDocuments } = checkBody('rerank', body)
    const document = documents.map((one) => (typeof one === 'string' ? one : one.text))
    const columns = { query: document.map(() => query), document }
    return { model, rowCount: document.length, columns, options: { topN, returnsDocuments } }
  },

  chat(body) {
    const fields = checkBody('chat', body)
    const text = onlyText(fields.messages)
    return toGeneration(fields, { messages: [stringifyJson(fields.messages)], ...(text && { text_input: [text] }) })
  },

  completions(body) {
    refuseTokenIds(body, 'prompt', '')
    const fields = checkBody('completions', body)
    return toGeneration(fields, { text_input: [fields.prompt].flat() })
  },
}

/** Throws INVALID_ARG, as a FieldError where one field is at fault. */
export function decodeOpenAiRequest<Route extends OpenAiRoute>(
  route: Route,
  chunks: readonly Buffer[],
): OpenAiRequest<Route> {
  return READERS[route](parseJson(contiguous(chunks)))
}

/** The first of a request's fields that a model's refusal names in quotes. */
export function fieldNamedIn(message: string, { fields }: GenerationOptions): string | undefined {
  const names = Array.from(message.matchAll(/'(\w+)/g), ([, name]) => FIELD_OF.get(name!) ?? name!)
  return names.find((name) => name !== 'model' && fields.includes(name))
}

function refuseTokenIds(body: unknown, field: string, advice: string): void {
  let first = isRecord(body) ? body[field] : undefined
  if (!Array.isArray(first)) return
  while (Array.isArray(first)) first = first[0] as unknown
  if (typeof first !== 'number') return
  throw new FieldError(field, `'${field}' must be text, since token ids may be of another tokenizer${advice}`)
}

/** The text of a conversation that is one user's message with nothing but text. */
function onlyText([message, second]: OpenAiBody<'chat'>['messages']): string | undefined {
  const { role, content } = message!
  if (second || role !== 'user') return undefined
  if (!Array.isArray(content)) return content ?? undefined
  const isText = content.every(({ type, text }) => type === 'text' && typeof text === 'string')
  return isText ? content.map(({ text }) => text).join('\n') : undefined
}

/** Each column of `prompts` has an element for each prompt. */
function toGeneration(body: GenerationBody, prompts: Record<string, string[]>): OpenAiRequest<'chat'> {
  const { model, n = 1, tools = [] } = body
  const rowCount = Object.values(prompts)[0]!.length * n
  if (rowCount > MAX_CHOICES) {
    throw new FieldError('n', `the request asks for ${rowCount} choices in all, and the limit is ${MAX_CHOICES}`)
  }
  const column = (element: (row: number) => string): string[] =>
    Array.from({ length: rowCount }, (_, row) => element(row))
  const sampling = toSampling(body)
  const { seed, ...shared } = sampling
  const [sharedJson, toolsJson] = [stringifyJson(shared), stringifyJson(tools)]
  // With one seed, the choices of a prompt would all be the same.
  const seeded = (row: number): string =>
    `{"seed":${seed! + (row % n)}${sharedJson === '{}' ? '' : ','}${sharedJson.slice(1)}`
  const columns = {
    ...Object.fromEntries(
      Object.entries(prompts).map(([name, texts]) => [name, column((row) => texts[Math.floor(row / n)]!)]),
    ),
    sampling_parameters: column(seed === undefined ? () => sharedJson : seeded),
    tools: column(() => toolsJson),
  }
  const options = {
    choicesPerPrompt: n,
    isStreamed: body.stream ?? false,
    includesUsage: body.stream_options?.include_usage ?? false,
    hasTools: tools.length > 0,
    fields: Object.keys(body),
    samplingField: firstSamplingField(body, sampling),
  }
  return { model, rowCount, columns, options }
}

type Sampling = { [Key in keyof SamplingParameters]: SamplingParameters[Key] | undefined }

function toSampling(body: GenerationBody): Sampling {
  const { tools = [], tool_choice: choice, response_format: format, logit_bias: bias = {} } = body
  if (typeof choice === 'object' && !tools.some((tool) => tool.function.name === choice.function.name)) {
    throw new FieldError('tool_choice', `'tool_choice' names a function that is not among the 'tools'`)
  }
  if (choice === 'required' && tools.length === 0) {
    throw new FieldError('tool_choice', `'tool_choice' is 'required', but there are no 'tools'`)
  }
  const limit = Math.min(body.max_tokens ?? Infinity, body.max_completion_tokens ?? Infinity)
  const stop = [body.stop ?? []].flat()
  return {
    max_tokens: limit < Infinity ? limit : undefined,
    temperature: body.temperature,
    top_p: body.top_p,
    top_k: body.top_k,
    min_p: body.min_p,
    seed: body.seed,
    stop: stop.length > 0 ? stop : undefined,
    frequency_penalty: body.frequency_penalty,
    presence_penalty: body.presence_penalty,
    repetition_penalty: body.repetition_penalty,
    logit_bias: isEmpty(bias) ? undefined : bias,
    ignore_eos: body.ignore_eos,
    ...(format?.type === 'json_schema' && { structured_outputs: { json: format.json_schema.schema } }),
    ...(format?.type === 'json_object' && { structured_outputs: { json_object: true } }),
    ...(tools.length > 0 && { tool_choice: choice, parallel_tool_calls: body.parallel_tool_calls }),
  }
}

/** By its name in the request. */
function firstSamplingField(body: GenerationBody, sampling: Sampling): string | undefined {
  const keys = Object.keys(sampling) as (keyof Sampling)[]
  const key = keys.find((key) => sampling[key] !== undefined && sampling[key] !== DEFAULTS[key])
  if (key === 'max_tokens' && body.max_tokens === undefined) return 'max_completion_tokens'
  return key === 'structured_outputs' ? 'response_format' : key
}
