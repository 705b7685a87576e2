// A request's tools, and the grammar that holds their calls to their schemas.
import { isRecord, type SamplingParameters } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import { literal, type Rules } from '../grammar/rules.ts'
import { schemaRule } from '../grammar/schema.ts'
import { parseJson } from '../../generation/json.ts'
import { DEFAULT_SYNTAX, markerOf, type CallSyntax } from './syntax.ts'

export interface Tool {
  readonly type: 'function'
  readonly function: { readonly name: string; readonly description?: unknown; readonly parameters?: unknown }
}

/** How to find the calls in an answer. */
export interface CallPlan {
  readonly syntax: CallSyntax
  /** The first part of the syntax's `open`, after which the answer is calls. */
  readonly trigger: string
  /** Whether the trigger counts only at the start of the answer. */
  readonly isAnchored: boolean
  /** For an answer that is free until the trigger: the grammar from there on, where `rest` is what is left of `open`. */
  readonly grammarAfter?: (rest: string) => string
}

export function readTools(json: string | undefined, choice: SamplingParameters['tool_choice']): Tool[] {
  const tools = json ? parseJson("'tools'", json) : []
  if (!Array.isArray(tools)) throw invalidArgument("'tools' must be an array")
  const names = new Set<string>()
  tools.forEach((tool: unknown, index) => {
    const name = isRecord(tool) && tool.type === 'function' && isRecord(tool.function) && tool.function.name
    if (typeof name !== 'string' || !/^[\w.-]{1,128}$/.test(name)) {
      throw invalidArgument(
        `'tools[${index}]' must be a function whose name has only letters, digits, '_', '-' and '.'`,
      )
    }
    if (names.has(name)) throw invalidArgument(`two 'tools' are named '${name}'`)
    names.add(name)
  })
  if (choice === 'required' && names.size === 0)
    throw invalidArgument("'tool_choice' requires a call, but there are no 'tools'")
  if (typeof choice === 'object' && !names.has(choice.function.name)) {
    throw invalidArgument(`'tool_choice' names '${choice.function.name}', which is not among the 'tools'`)
  }
  return tools as Tool[]
}

/** `json` is the rule of an answer that is not a call, if that has a schema. */
export function planCalls(
  rules: Rules,
  json: string | undefined,
  syntax: CallSyntax,
  tools: readonly Tool[],
  { tool_choice: choice = 'auto', parallel_tool_calls: parallel }: SamplingParameters,
): { calls?: CallPlan; grammar?: string; banned?: string | undefined } {
  const marker = markerOf(syntax)
  if (choice === 'none') return { banned: marker }

  const named = typeof choice === 'object' ? choice.function.name : undefined
  const alternatives = tools
    .filter((tool) => named === undefined || tool.function.name === named)
    .map(({ function: { name, parameters } }) => {
      const values = schemaRule(
        rules,
        parameters ?? { properties: {} },
        `in 'tools', the schema of '${name}'`,
        'object',
      )
      return `${literal(name + syntax.middle)} ${values}`
    })
  const call = rules.add(alternatives.join(' | '))
  // A model that was not trained to call tools tends to repeat its call without end.
  const isParallel = parallel ?? syntax !== DEFAULT_SYNTAX
  const others = isParallel && !named && syntax.between ? `(${literal(syntax.between)} ${call})*` : ''
  const callsAfter = (open: string) => `${literal(open)} ${call} ${others} ${literal(syntax.close)}`

  if (choice === 'auto' && !json) {
    const grammarAfter = (rest: string) => rules.grammar(callsAfter(rest))
    return { calls: { syntax, trigger: marker ?? syntax.open.replace(/\s*"$/, ''), isAnchored: !marker, grammarAfter } }
  }
  const grammar = rules.grammar(choice === 'auto' ? `${json} | ${callsAfter(syntax.open)}` : callsAfter(syntax.open))
  return { grammar, calls: { syntax, trigger: syntax.open, isAnchored: true } }
}
