// From OpenAI's messages to those that a chat template takes.
import { quoteAll } from '@consort/config'
import { isRecord } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import { parseJson, withoutNulls, type JsonObject } from '../../generation/json.ts'

const ROLES = ['system', 'developer', 'user', 'assistant', 'tool']

/** Other fields, such as `name` and `tool_call_id`, reach the template as they came. */
export interface Message {
  readonly role: string
  readonly content: string
  readonly tool_calls?: readonly PastCall[]
}

export interface PastCall {
  readonly function: { readonly name: string; readonly arguments: JsonObject }
}

export function readMessages(json: string): Message[] {
  const messages = parseJson("'messages'", json)
  if (!Array.isArray(messages) || messages.length === 0) {
    throw invalidArgument("'messages' must be an array of one message or more")
  }
  return messages.map((message, index) => readMessage(message, `messages[${index}]`))
}

function readMessage(message: unknown, path: string): Message {
  const { role, content, tool_calls: calls = [], ...others } = isRecord(message) ? withoutNulls(message) : {}
  if (typeof role !== 'string' || !ROLES.includes(role)) {
    throw invalidArgument(`'${path}.role' must be one of ${quoteAll(ROLES)}`)
  }
  if (!Array.isArray(calls) || (calls.length > 0 && role !== 'assistant')) {
    throw invalidArgument(`'${path}.tool_calls' must be an array, in a message of the assistant`)
  }
  return {
    ...others,
    // `developer` is OpenAI's newer word for the role that templates know as `system`.
    role: role === 'developer' ? 'system' : role,
    content: readContent(content ?? (role === 'assistant' ? '' : undefined), `${path}.content`),
    ...(calls.length > 0 && { tool_calls: calls.map((call, at) => readCall(call, `${path}.tool_calls[${at}]`)) }),
  }
}

function readContent(content: unknown, path: string): string {
  if (typeof content === 'string') return content
  const isText = (part: unknown) => isRecord(part) && part.type === 'text' && typeof part.text === 'string'
  if (Array.isArray(content) && content.every(isText)) return content.map(({ text }: JsonObject) => text).join('\n')
  throw invalidArgument(`'${path}' must be a string or an array of text parts, since this model reads only text`)
}

/** OpenAI has the arguments as JSON text, and templates take them as an object. */
function readCall(call: unknown, path: string): PastCall {
  if (!isRecord(call) || !isRecord(call.function) || typeof call.function.name !== 'string') {
    throw invalidArgument(`'${path}' needs a function with a name`)
  }
  const { name, arguments: given } = call.function
  const parsed = typeof given === 'string' ? parseJson(`'${path}.function.arguments'`, given || '{}') : (given ?? {})
  if (!isRecord(parsed)) throw invalidArgument(`'${path}.function.arguments' must be a JSON object`)
  return { ...call, function: { name, arguments: parsed } }
}
