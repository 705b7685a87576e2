// A tokenizer and its chat template as GGUF metadata. llama.cpp does not read a tokenizer's rules from the file: it has
// them built in, under names. So only a tokenizer whose rules are exactly those of such a name can be converted.
import type { Metadata } from './file.ts'
import { readJson, readText, refuse } from './source.ts'

type Component = Record<string, unknown>

interface Tokenizer {
  added_tokens?: { id: number; content: string; special?: boolean; [flag: string]: unknown }[]
  normalizer?: Component | null
  pre_tokenizer?: { pretokenizers?: Component[] } | null
  post_processor?: (Component & { single?: Component[] }) | null
  decoder?: Component | null
  model?: Component & { vocab: Record<string, number>; merges: (string | string[])[] }
}

type NamedToken = string | { content: string } | null

interface TokenizerConfig {
  bos_token?: NamedToken
  eos_token?: NamedToken
  add_bos_token?: boolean
  add_eos_token?: boolean
  chat_template?: unknown
}

type StopTokens = { eos_token_id?: number | number[] | null }

const TOKEN_TYPE = { NORMAL: 1, CONTROL: 3, USER_DEFINED: 4, UNUSED: 5 }
const BPE_OPTIONS = ['dropout', 'continuing_subword_prefix', 'end_of_word_suffix', 'byte_fallback', 'ignore_merges']

/** `size` is the number of rows of the embeddings, which may be padded beyond the last token. */
export function vocabularyMetadata(folder: string, size: number): Metadata {
  const tokenizer = readJson<Tokenizer>(folder, 'tokenizer.json') ?? refuse('it has no tokenizer.json')
  const config = readJson<TokenizerConfig>(folder, 'tokenizer_config.json') ?? {}
  checkRules(tokenizer, config)
  const { vocab, merges } = tokenizer.model!

  const tokens = Array.from({ length: size }, (_, id) => `[PAD${id}]`)
  const types = tokens.map(() => TOKEN_TYPE.UNUSED)
  function define(id: number, token: string, type: number): void {
    if (!(id in tokens)) refuse(`its tokenizer has the id ${id}, and its weights have only ${size} tokens`)
    tokens[id] = token
    types[id] = type
  }
  for (const [token, id] of Object.entries(vocab)) define(id, token, TOKEN_TYPE.NORMAL)
  for (const { id, content, special } of tokenizer.added_tokens ?? [])
    define(id, content, special ? TOKEN_TYPE.CONTROL : TOKEN_TYPE.USER_DEFINED)

  const idsOf = (token: NamedToken | undefined) =>
    token ? [tokens.indexOf(typeof token === 'string' ? token : token.content)].filter((id) => id >= 0) : []
  const stops =
    readJson<StopTokens>(folder, 'generation_config.json')?.eos_token_id ??
    readJson<StopTokens>(folder, 'config.json')?.eos_token_id
  // The tokenizer's own comes first, since a template's `eos_token` means that one.
  const [eos, eot, eom, ...more] = new Set([idsOf(config.eos_token), stops ?? []].flat())
  if (eos === undefined) refuse('it names no token that ends a text')
  if (more.length > 0) refuse('more than three tokens end its texts')

  const template = readText(folder, 'chat_template.jinja') ?? config.chat_template ?? undefined
  if (template !== undefined && typeof template !== 'string') refuse('it has several chat templates')
  return {
    'tokenizer.ggml.model': 'gpt2',
    'tokenizer.ggml.pre': 'smollm',
    'tokenizer.ggml.tokens': { strings: tokens },
    'tokenizer.ggml.token_type': { integers: types },
    'tokenizer.ggml.merges': { strings: merges.map((merge) => [merge].flat().join(' ')) },
    'tokenizer.ggml.bos_token_id': idsOf(config.bos_token)[0] ?? eos,
    'tokenizer.ggml.eos_token_id': eos,
    'tokenizer.ggml.eot_token_id': eot,
    'tokenizer.ggml.eom_token_id': eom,
    'tokenizer.ggml.add_bos_token': false,
    'tokenizer.chat_template': template,
  }
}

/** The rules that llama.cpp calls `smollm`: each digit alone, then GPT-2's byte-level BPE, and no token added. */
function checkRules(tokenizer: Tokenizer, config: TokenizerConfig): void {
  const { model, normalizer, pre_tokenizer, post_processor, decoder, added_tokens = [] } = tokenizer
  const [digits, bytes, ...others] = pre_tokenizer?.pretokenizers ?? []
  const isPlainBpe = model?.type === 'BPE' && !BPE_OPTIONS.some((key) => model[key]) && decoder?.type === 'ByteLevel'
  if (!isPlainBpe) refuse('its tokenizer is not a plain byte-level BPE')
  const splitsDigits = digits?.type === 'Digits' && digits.individual_digits
  const splitsWords = bytes?.type === 'ByteLevel' && !bytes.add_prefix_space && bytes.use_regex !== false
  if (normalizer || !splitsDigits || !splitsWords || others.length > 0)
    refuse("its tokenizer does not split text as SmolLM's does")
  const addsNothing = !post_processor || post_processor.type === 'ByteLevel' || post_processor.single?.length === 1
  if (!addsNothing || config.add_bos_token || config.add_eos_token) refuse('its tokenizer adds tokens to every text')
  const odd = added_tokens.find((token) => token.lstrip || token.rstrip || token.single_word)
  if (odd) refuse(`its token ${odd.content} depends on the text around it`)
}
