// Named prefixes for texts, which some embedders need to tell a query from a document.
import { didYouMean, quoteAll, type Parameters } from '@consort/config'
import { invalidArgument } from '@consort/tensor'
import type { Tokenizer } from 'tokenizers'

export interface PromptSettings {
  readonly prefixes: Readonly<Record<string, string>>
  readonly defaultName: string
}

export interface Prompt {
  readonly prefix: string
  /** The tokens at the start of a row that are not the text's, such as `[CLS]` and the prefix's own. */
  readonly length: number
}

export function readPrompts(parameters: Parameters): PromptSettings {
  const prefixes = parameters.textMap('prompts') ?? {}
  const defaultName = parameters.text('default_prompt') ?? ''
  if (defaultName && !Object.hasOwn(prefixes, defaultName)) {
    parameters.refuse('default_prompt', `must be a name in 'prompts', not '${defaultName}'`)
  }
  return { prefixes, defaultName }
}

/** Gives the prompt that a row names. No name, or an empty one, is the default. */
export async function openPrompts(
  tokenizer: Tokenizer,
  { prefixes, defaultName }: PromptSettings,
  addSpecialTokens: boolean,
): Promise<(name: string | undefined) => Prompt> {
  const prompts = new Map<string, Prompt>([['', { prefix: '', length: 0 }]])
  for (const [name, prefix] of Object.entries(prefixes)) {
    // As in sentence-transformers, a prefix is measured by itself, and an empty one hides no token.
    const specials = prefix ? (await tokenizer.encode(prefix, null, { addSpecialTokens })).getSpecialTokensMask() : []
    prompts.set(name, { prefix, length: specials.length - (specials.at(-1) ?? 0) })
  }
  return (name) => {
    const prompt = prompts.get(name || defaultName)
    if (!prompt) throw unknownPrompt(name!, prefixes)
    return prompt
  }
}

export function unknownPrompt(name: string, prefixes: PromptSettings['prefixes']): Error {
  const names = Object.keys(prefixes)
  const known = names.length > 0 ? `; the prompts are ${quoteAll(names)}` : '; the model has no prompts'
  return invalidArgument(`there is no prompt '${name}'${didYouMean(name, names) || known}`)
}
