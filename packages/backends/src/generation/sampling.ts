// Checks a request's `sampling_parameters`.
import { quoteAll } from '@consort/config'
import { isRecord, type SamplingParameters } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import { parseJson, withoutNulls, type JsonObject } from './json.ts'

/** For `text_input`, as in vLLM and OpenAI's completions. */
export const DEFAULT_COMPLETION_TOKENS = 16
const MAX_STOP_STRINGS = 64
const MAX_STOP_LENGTH = 1024

type Rule = readonly [allowed: string, isAllowed: (value: unknown) => boolean]

const number = (allowed: string, test: (value: number) => boolean): Rule => [
  allowed,
  (value) => typeof value === 'number' && test(value),
]
const between = (least: number, most: number) => number(`from ${least} to ${most}`, (x) => x >= least && x <= most)
const FLAG: Rule = ['true or false', (value) => typeof value === 'boolean']
const isStop = (value: unknown) => typeof value === 'string' && value !== '' && value.length <= MAX_STOP_LENGTH
const [, isBias] = between(-100, 100)

const RULES: Readonly<Record<keyof SamplingParameters, Rule>> = {
  max_tokens: number('a whole number of 1 or more', (x) => Number.isInteger(x) && x >= 1),
  temperature: between(0, 100),
  top_p: number('above 0 and at most 1', (x) => x > 0 && x <= 1),
  top_k: number('a whole number, with 0 or -1 for no limit', (x) => Number.isInteger(x) && x >= -1),
  min_p: between(0, 1),
  seed: number('a whole number', Number.isInteger),
  stop: [
    `a list of up to ${MAX_STOP_STRINGS} strings of 1 to ${MAX_STOP_LENGTH} characters`,
    (value) => Array.isArray(value) && value.length <= MAX_STOP_STRINGS && value.every(isStop),
  ],
  frequency_penalty: between(-2, 2),
  presence_penalty: between(-2, 2),
  repetition_penalty: between(0.01, 100),
  logit_bias: [
    'an object that maps token ids to numbers from -100 to 100',
    (value) => isRecord(value) && Object.entries(value).every(([id, bias]) => /^\d+$/.test(id) && isBias(bias)),
  ],
  ignore_eos: FLAG,
  structured_outputs: [
    '{"json": SCHEMA} or {"json_object": true}',
    (value) =>
      isRecord(value) && Object.keys(value).length === 1 && (isRecord(value.json) || value.json_object === true),
  ],
  tool_choice: [
    `"none", "auto", "required" or {"type": "function", "function": {"name": NAME}}`,
    (value) =>
      isRecord(value)
        ? value.type === 'function' && isRecord(value.function) && typeof value.function.name === 'string'
        : value === 'none' || value === 'auto' || value === 'required',
  ],
  parallel_tool_calls: FLAG,
}

/** Without the input, those of the request's own parameters that are about sampling are used, as in Triton. */
export function readSampling(input: string | undefined, requestParameters: object = {}): SamplingParameters {
  const given = input === undefined ? pickKnown(requestParameters) : parseJson("'sampling_parameters'", input)
  if (!isRecord(given)) throw invalidArgument("'sampling_parameters' must be a JSON object")
  const parameters = withoutNulls(typeof given.stop === 'string' ? { ...given, stop: [given.stop] } : given)
  for (const [key, value] of Object.entries(parameters)) {
    if (!Object.hasOwn(RULES, key)) {
      throw invalidArgument(`there is no sampling parameter '${key}'; there are ${quoteAll(Object.keys(RULES))}`)
    }
    const [allowed, isAllowed] = RULES[key as keyof SamplingParameters]
    if (!isAllowed(value)) throw invalidArgument(`sampling parameter '${key}' must be ${allowed}`)
  }
  return parameters
}

/** The others may be meant for the server, or for another step of an ensemble. */
function pickKnown(parameters: object): JsonObject {
  const known = Object.entries(parameters).filter(([key]) => Object.hasOwn(RULES, key))
  return Object.fromEntries(known.map(([key, value]) => [key, typeof value === 'bigint' ? Number(value) : value]))
}
