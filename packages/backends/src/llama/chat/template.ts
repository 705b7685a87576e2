// A model's chat template, with tools written into the messages where the template would leave them out.
import { invalidArgument, messageOf } from '@consort/tensor'
import { Template } from '@huggingface/jinja'
import type { Message, PastCall } from './messages.ts'
import { DEFAULT_SYNTAX, findSyntax, markerOf, type CallSyntax } from './syntax.ts'
import type { Tool } from './tools.ts'

export class ChatTemplate {
  readonly #template: Template
  readonly #tokens: { readonly bos_token: string; readonly eos_token: string }
  readonly #ownSyntax: CallSyntax | undefined
  readonly #hasSystemRole: boolean

  constructor(source: string, bosToken: string, eosToken: string) {
    try {
      this.#template = new Template(source)
    } catch (error) {
      throw invalidArgument(`its chat template cannot be read, so it takes only 'text_input': ${messageOf(error)}`)
    }
    this.#tokens = { bos_token: bosToken, eos_token: eosToken }
    const probe = (messages: readonly Message[], tools: readonly Tool[]): string => {
      try {
        return this.#render(messages, tools, false)
      } catch {
        return ''
      }
    }
    this.#ownSyntax = findSyntax(probe)
    const system = { role: 'system', content: 'probe_system' }
    this.#hasSystemRole = probe([system, { role: 'user', content: 'A question.' }], []).includes(system.content)
  }

  /** Gives the prompt, and the syntax of calls that it shows the model. */
  render(
    messages: readonly Message[],
    tools: readonly Tool[],
    { mayCall, mayAnswerInJson }: { mayCall: boolean; mayAnswerInJson: boolean },
  ): { prompt: string; syntax: CallSyntax } {
    const own = this.#ownSyntax
    // A call in bare JSON could not be told from an answer in JSON.
    if (own && (markerOf(own) || !mayCall || !mayAnswerInJson)) {
      return { prompt: this.#render(messages, tools, true), syntax: own }
    }
    const plain = withCallsAsText(messages)
    const all = tools.length > 0 ? this.#withInstructions(plain, describeTools(tools, mayCall)) : plain
    return { prompt: this.#render(all, [], true), syntax: DEFAULT_SYNTAX }
  }

  #withInstructions([first, ...others]: readonly Message[], text: string): Message[] {
    if (first!.role === 'system') return [{ ...first!, content: `${first!.content}\n\n${text}` }, ...others]
    if (this.#hasSystemRole) return [{ role: 'system', content: text }, first!, ...others]
    return [{ ...first!, content: `${text}\n\n${first!.content}` }, ...others]
  }

  /** With the variables that transformers' `apply_chat_template` sets. */
  #render(messages: readonly Message[], tools: readonly Tool[], asksForAnswer: boolean): string {
    const variables = { messages, tools: tools.length > 0 ? tools : null, add_generation_prompt: asksForAnswer }
    try {
      return this.#template.render({ ...variables, ...this.#tokens })
    } catch (error) {
      throw invalidArgument(`its chat template refuses these 'messages': ${messageOf(error)}`)
    }
  }
}

function describeTools(tools: readonly Tool[], mayCall: boolean): string {
  const { open, middle, close } = DEFAULT_SYNTAX
  const list = tools.map((tool) => JSON.stringify(tool.function)).join('\n')
  const usage = mayCall
    ? `To call a function, answer in this form, with its arguments as a JSON object:\n${open}NAME${middle}ARGUMENTS${close}`
    : 'Do not call any of them now.'
  return `You have these functions:\n<tools>\n${list}\n</tools>\n\n${usage}`
}

/** Results become the user's words, and those that follow each other one message, since roles may have to alternate. */
function withCallsAsText(messages: readonly Message[]): Message[] {
  const { open, middle, close } = DEFAULT_SYNTAX
  const write = ({ function: { name, arguments: values } }: PastCall) =>
    open + name + middle + JSON.stringify(values) + close
  const plain: Message[] = []
  messages.forEach(({ tool_calls: calls = [], ...message }, index) => {
    const text = message.role === 'tool' ? `<tool_response>\n${message.content}\n</tool_response>` : message.content
    const role = message.role === 'tool' ? 'user' : message.role
    const earlier = role === 'user' && messages[index - 1]?.role === 'tool' ? plain.pop()!.content : ''
    plain.push({ ...message, role, content: [earlier, text, ...calls.map(write)].filter(Boolean).join('\n') })
  })
  return plain
}
