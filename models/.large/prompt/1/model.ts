import type { ModelOutputs, ModelRequest } from 'consort'

const INSTRUCTION = { role: 'system', content: 'Answer the question from the text, in one sentence.' }
/** So small a model mixes several passages up, and every word delays the first token. */
const MAX_WORDS = 40
const SOURCES = 3
/** It also loses its way when it samples, and may never stop. */
const DEFAULT_OPTIONS = { temperature: 0, max_tokens: 100 }

type Inputs = {
  messages: 'BYTES'
  passages: 'BYTES'
  sources: 'BYTES'
  sampling_parameters?: 'BYTES'
  max_tokens?: 'INT32'
}

const decode = (bytes: Uint8Array) => new TextDecoder().decode(bytes)
const row = <T>(...values: T[]) => ({ shape: [1, values.length], data: values })

export function execute({ inputs }: ModelRequest<Inputs>): ModelOutputs {
  const messages: { role: string; content: string }[] = JSON.parse(decode(inputs.messages.data[0]!))
  const last = messages.at(-1)!
  last.content = `Text: ${firstSentences(decode(inputs.passages.data[0]!))}\n\nQuestion: ${last.content}`
  if (!['system', 'developer'].includes(messages[0]!.role)) messages.unshift(INSTRUCTION)

  const options = {
    ...DEFAULT_OPTIONS,
    ...(inputs.max_tokens && { max_tokens: inputs.max_tokens.data[0] }),
    ...(inputs.sampling_parameters && parseOptions(decode(inputs.sampling_parameters.data[0]!))),
  }
  return {
    messages: row(JSON.stringify(messages)),
    sampling_parameters: row(JSON.stringify(options)),
    stream: row(true),
    sources: row(...inputs.sources.data.slice(0, SOURCES)),
  }
}

/** As many whole sentences as fit, or the start of the first. */
function firstSentences(passage: string): string {
  const words = passage.split(' ', MAX_WORDS)
  const end = words.findLastIndex((word) => /[.?!]$/.test(word))
  return words.slice(0, end + 1 || MAX_WORDS).join(' ')
}

function parseOptions(json: string): object {
  try {
    const options: unknown = JSON.parse(json)
    if (options?.constructor === Object) return options
  } catch {
    // Text that is no JSON gets the same error as JSON that is no object.
  }
  throw Object.assign(new Error('sampling_parameters must be a JSON object'), { code: 'INVALID_ARG' })
}
