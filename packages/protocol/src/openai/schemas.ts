// The bodies of the OpenAI routes. A field that is not listed is refused, so that no option is ignored.
import { createRequire } from 'node:module'
import { isDeepStrictEqual } from 'node:util'
import type * as Valibot from 'valibot'
import { describe, isRecord, mistyped } from '../values.ts'
import { FieldError } from './errors.ts'
import type { OpenAiRoute } from './tensors.ts'

export const MAX_TEXTS = 2048
/** Of one request, over all its prompts. */
export const MAX_CHOICES = 128
const MAX_NAME_LENGTH = 256

type JsonObject = Readonly<Record<string, unknown>>

/** Each field's message completes "it must be". */
function buildSchemas(v: typeof Valibot) {
  const field = v.message
  const option = <Schema extends Valibot.GenericSchema>(schema: Schema, expected: string) =>
    v.optional(field(schema, expected))
  const between = (least: number, most: number) => v.pipe(v.number(), v.minValue(least), v.maxValue(most))
  const number = (least: number, most: number) => option(between(least, most), `a number from ${least} to ${most}`)
  const integer = (least: number, most = Number.MAX_SAFE_INTEGER) =>
    option(v.pipe(between(least, most), v.integer()), `an integer from ${least} to ${most}`)
  const list = <Item extends Valibot.GenericSchema>(item: Item, most = Infinity) =>
    v.pipe(v.array(item), v.nonEmpty(), v.maxLength(most))
  /** For an option that is not supported, and whose default asks for nothing. */
  const only = (value: unknown) =>
    option(
      v.custom((input) => isDeepStrictEqual(input, value)),
      `${JSON.stringify(value)}, the only value that is supported`,
    )
  const text = v.pipe(v.string(), v.nonEmpty())
  const texts = (most: number) =>
    field(v.union([text, list(text, most)]), `a string or an array of 1 to ${most} strings, none of them empty`)
  const name = field(v.pipe(text, v.maxLength(MAX_NAME_LENGTH)), `a name of 1 to ${MAX_NAME_LENGTH} characters`)
  const flag = option(v.boolean(), 'true or false')
  const label = option(v.string(), 'a string')
  const object = v.custom<JsonObject>(isRecord)
  const labels = { user: label, metadata: option(object, 'an object') }

  const format = v.variant('type', [
    v.strictObject({ type: v.picklist(['text', 'json_object']) }),
    v.strictObject({
      type: v.literal('json_schema'),
      json_schema: v.strictObject({
        name: v.nullish(v.string()),
        description: v.nullish(v.string()),
        schema: object,
        strict: v.nullish(v.boolean()),
      }),
    }),
  ])
  const generation = {
    ...labels,
    model: name,
    n: integer(1, MAX_CHOICES),
    stream: flag,
    stream_options: option(
      v.strictObject({ include_usage: v.nullish(v.boolean()), include_obfuscation: v.nullish(v.literal(false)) }),
      `an object with 'include_usage'`,
    ),
    max_tokens: integer(1),
    temperature: number(0, 2),
    top_p: number(0, 1),
    top_k: integer(-1),
    min_p: number(0, 1),
    // The choices of a prompt take the seeds that follow.
    seed: integer(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER - MAX_CHOICES),
    stop: option(v.union([text, v.array(text)]), 'a string or an array of strings, none of them empty'),
    frequency_penalty: number(-2, 2),
    presence_penalty: number(-2, 2),
    repetition_penalty: option(v.pipe(v.number(), v.finite(), v.gtValue(0)), 'a number above 0'),
    logit_bias: option(
      v.pipe(object, v.record(v.pipe(v.string(), v.digits()), between(-100, 100))),
      'an object from token ids to numbers from -100 to 100',
    ),
    ignore_eos: flag,
    response_format: option(format, `of the type 'text', 'json_object' or 'json_schema'`),
    logprobs: only(false),
  }
  // The rest of a message or a tool is for the model to honour or refuse.
  const message = v.looseObject({
    role: v.picklist(['system', 'developer', 'user', 'assistant', 'tool']),
    content: v.nullish(v.union([v.string(), v.array(v.looseObject({ type: v.string() }))])),
  })
  const tool = v.looseObject({ type: v.literal('function'), function: v.looseObject({ name: text }) })
  const chosenTool = v.strictObject({ type: v.literal('function'), function: v.strictObject({ name: text }) })

  return {
    embeddings: v.strictObject({
      ...labels,
      model: name,
      input: texts(MAX_TEXTS),
      encoding_format: option(v.picklist(['float', 'base64']), `'float' or 'base64'`),
      dimensions: integer(1),
      prompt_name: v.optional(name),
    }),
    rerank: v.strictObject({
      ...labels,
      model: v.optional(name),
      query: field(text, 'a string that is not empty'),
      documents: field(
        list(v.union([v.string(), v.strictObject({ text: v.string() })]), MAX_TEXTS),
        `an array of 1 to ${MAX_TEXTS} strings, or of objects that have only 'text'`,
      ),
      top_n: integer(1),
      return_documents: flag,
      rank_fields: only(['text']),
      max_tokens_per_doc: only(4096),
      priority: only(0),
    }),
    chat: v.strictObject({
      ...generation,
      messages: field(list(message), `an array of one or more messages, each with a 'role' and its 'content'`),
      max_completion_tokens: integer(1),
      tools: option(v.array(tool), `an array of tools of the type 'function', each with a name`),
      tool_choice: option(
        v.union([v.picklist(['none', 'auto', 'required']), chosenTool]),
        `'none', 'auto', 'required' or a function by name`,
      ),
      parallel_tool_calls: flag,
      safety_identifier: label,
      prompt_cache_key: label,
      top_logprobs: only(0),
      store: only(false),
      modalities: only(['text']),
      service_tier: only('auto'),
    }),
    completions: v.strictObject({
      ...generation,
      prompt: texts(MAX_CHOICES),
      echo: only(false),
      best_of: only(1),
      suffix: only(''),
    }),
  }
}

type Schemas = ReturnType<typeof buildSchemas>
export type OpenAiBody<Route extends OpenAiRoute> = Valibot.InferOutput<Schemas[Route]>

let loaded: { readonly v: typeof Valibot; readonly schemas: Schemas } | undefined

/** Required at the first request, so that the server starts without it. */
function load(): NonNullable<typeof loaded> {
  const v = createRequire(import.meta.url)('valibot') as typeof Valibot
  return { v, schemas: buildSchemas(v) }
}

/** A field that is null counts as absent. Throws INVALID_ARG. */
export function checkBody<Route extends OpenAiRoute>(route: Route, body: unknown): OpenAiBody<Route> {
  if (!isRecord(body)) throw mistyped('the body', 'a JSON object', body)
  const { v, schemas } = (loaded ??= load())
  const fields = Object.fromEntries(Object.entries(body).filter(([, value]) => value !== null))
  const result = v.safeParse(schemas[route], fields, { abortEarly: true })
  if (result.success) return result.output
  throw toFieldError(result.issues[0])
}

function toFieldError({ path, issues, type, expected, input, message }: Valibot.BaseIssue<unknown>): FieldError {
  // Of a union's alternatives, one that failed further in is what the client meant.
  const deeper = issues?.find((issue) => issue.path)
  if (deeper) return toFieldError({ ...deeper, path: [...path!, ...deeper.path!] })
  const [param, ...inner] = path!.map(({ key }) => String(key).slice(0, MAX_NAME_LENGTH)) as [string, ...string[]]
  const place = param + inner.map((key) => (/^\d+$/.test(key) ? `[${key}]` : `.${key}`)).join('')
  if (type === 'strict_object' && expected === 'never') return new FieldError(param, `'${place}' is not supported`)
  if (input === undefined) return new FieldError(param, `'${place}' is missing`)
  const found = Array.isArray(input) ? `an array of ${input.length}` : describe(input)
  return new FieldError(
    param,
    `'${param}' must be ${message}, but ${inner.length > 0 ? `'${place}'` : 'it'} is ${found}`,
  )
}
