import type { ModelOutputs, ModelRequest } from 'consort'

/** The reranker reads each hit before the first token can come. */
const HITS = 5
/** A question with fewer words, such as "And why?", is searched for together with the one before it. */
const MIN_WORDS = 4

interface Message {
  role: string
  content: string | { text?: string }[]
}

const decode = (bytes: Uint8Array) => new TextDecoder().decode(bytes)
const one = <T>(value: T) => ({ shape: [1, 1], data: [value] })
const invalid = (message: string) => Object.assign(new Error(message), { code: 'INVALID_ARG' })

export function execute({ inputs }: ModelRequest<{ messages?: 'BYTES'; question?: 'BYTES' }>): ModelOutputs {
  if (!inputs.messages === !inputs.question) throw invalid('give either messages or question')
  const messages = inputs.question
    ? [{ role: 'user', content: decode(inputs.question.data[0]!) }]
    : parseMessages(decode(inputs.messages!.data[0]!))
  if (messages.at(-1)?.role !== 'user') throw invalid("the last message must be the user's")

  const questions = messages.filter(({ role }) => role === 'user').map(({ content }) => content)
  const isShort = questions.at(-1)!.trim().split(/\s+/).length < MIN_WORDS
  const query = questions.slice(isShort ? -2 : -1).join(' ')
  return { messages: one(JSON.stringify(messages)), query: one(query), hits: one(HITS) }
}

function parseMessages(json: string): { role: string; content: string }[] {
  try {
    return (JSON.parse(json) as Message[]).map((message) => ({ ...message, content: textOf(message) }))
  } catch {
    throw invalid("messages must be OpenAI's array of messages as JSON, with only text in them")
  }
}

function textOf({ content }: Message): string {
  if (typeof content === 'string') return content
  if (!content.every(({ text }) => typeof text === 'string')) throw new TypeError('a part is not text')
  return content.map(({ text }) => text).join('\n')
}
