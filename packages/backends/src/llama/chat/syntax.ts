// How a model writes tool calls. A template that knows tools is asked, by rendering a made-up conversation.
import type { Message } from './messages.ts'
import type { Tool } from './tools.ts'

/** Calls read: `open` NAME `middle` ARGUMENTS, then `between` NAME `middle` ARGUMENTS for any others, and `close`. */
export interface CallSyntax {
  readonly open: string
  readonly middle: string
  /** Undefined if the template allows only one call in a message. */
  readonly between: string | undefined
  readonly close: string
}

/** Hermes's, which many models have seen. It is for those whose template has none that can be enforced. */
export const DEFAULT_SYNTAX = {
  open: '<tool_call>\n{"name": "',
  middle: '", "arguments": ',
  between: '}\n</tool_call>\n<tool_call>\n{"name": "',
  close: '}\n</tool_call>',
} satisfies CallSyntax

/** The word that starts a call, such as `<tool_call>`. Undefined if a call is bare JSON. */
export function markerOf({ open }: CallSyntax): string | undefined {
  return /^(<[^\s>]+>|\[\w+\])/.exec(open)?.[0]
}

/** Gives empty text for a conversation that the template refuses. */
type Render = (messages: readonly Message[], tools: readonly Tool[]) => string

const [NAME, ANSWER, RESULT] = ['probe_function', 'probe_answer', 'probe_result']
const TOOLS: Tool[] = [
  {
    type: 'function',
    function: {
      name: NAME,
      description: 'A probe.',
      parameters: { type: 'object', properties: { probe_key: { type: 'integer', description: 'A key.' } } },
    },
  },
]
/** Mistral's templates want ids of nine characters. */
const ID = 'call00000'
const CALL = { id: ID, type: 'function', function: { name: NAME, arguments: { probe_key: 1 } } }
const ARGUMENTS = /\{\s*"probe_key":\s*1\s*\}/

/** Undefined unless the template shows the tools and their results, and writes arguments as JSON after the name. */
export function findSyntax(render: Render): CallSyntax | undefined {
  const question = { role: 'user', content: 'A question.' }
  const calling = (count: number) => ({ role: 'assistant', content: '', tool_calls: Array(count).fill(CALL) })
  const result = { role: 'tool', content: RESULT, name: NAME, tool_call_id: ID }
  const [before = '', after] = render([question, { role: 'assistant', content: ANSWER }], TOOLS).split(ANSWER)
  const showsResults = render([question, calling(1), result], TOOLS).includes(RESULT)
  if (after === undefined || !before.includes(NAME) || !showsResults) return undefined

  /** The text around the names and the arguments of `count` calls. */
  const partsOf = (count: number): string[] | undefined => {
    const text = render([question, calling(count)], TOOLS)
    if (!text.startsWith(before) || !text.endsWith(after)) return undefined
    const [open, ...calls] = text.slice(before.length, text.length - after.length).split(NAME)
    const parts = calls.map((call) => call.split(ARGUMENTS))
    return calls.length === count && parts.every(({ length }) => length === 2) ? [open!, ...parts.flat()] : undefined
  }
  const [open = '', middle = '', close = ''] = partsOf(1) ?? []
  // A call has to be told from other text by its start, and its name from what follows.
  if (open.trim().length < 3 || !/^[^\w.-]/.test(middle)) return undefined
  return { open: open.trimStart(), middle, between: partsOf(2)?.[2] || undefined, close }
}
