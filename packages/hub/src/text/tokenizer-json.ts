// The tokenizer that transformers makes of a model's files, for a model that needs no export and so no Python.
import { readFile } from 'node:fs/promises'
import { fieldsOf } from '@consort/protocol'
import { type Json, type ModelFiles } from '../files.ts'

const BERT_CLASS = /^(Bert|DistilBert|Electra|MobileBert|ConvBert)Tokenizer/
const BERT_TYPES = ['bert', 'distilbert', 'electra', 'mobilebert', 'convbert']

export interface TokenizerFiles {
  readonly files: ModelFiles
  /** The content of tokenizer_config.json. */
  readonly settings: Json
  readonly modelType: string
}

/** With no class named, transformers takes the one that goes with the model's type. */
function isOfClass({ settings, modelType }: TokenizerFiles, pattern: RegExp, modelTypes: readonly string[]): boolean {
  const name = settings.tokenizer_class
  return typeof name === 'string' ? pattern.test(name) : modelTypes.includes(modelType)
}

export function canReadTokenizer(tokenizer: TokenizerFiles): boolean {
  const { files } = tokenizer
  if (files.has('tokenizer.json')) return true
  return files.has('vocab.txt') && !files.has('added_tokens.json') && isOfClass(tokenizer, BERT_CLASS, BERT_TYPES)
}

/** Where a tokenizer's class and settings differ from its tokenizer.json, transformers follows the first two. */
export async function readTokenizer(tokenizer: TokenizerFiles): Promise<Json> {
  const { files, settings } = tokenizer
  const json = files.has('tokenizer.json') ? await files.json('tokenizer.json') : await fromVocabulary(tokenizer)
  const isOf = (pattern: RegExp, ...modelTypes: string[]) => isOfClass(tokenizer, pattern, modelTypes)
  if (isOf(BERT_CLASS, ...BERT_TYPES) || isOf(/^MPNetTokenizer/, 'mpnet')) {
    json.normalizer = {
      type: 'BertNormalizer',
      clean_text: true,
      handle_chinese_chars: settings.tokenize_chinese_chars ?? true,
      strip_accents: settings.strip_accents ?? null,
      lowercase: settings.do_lower_case ?? true,
    }
  } else if (isOf(/^XLMRobertaTokenizer/, 'xlm-roberta')) {
    const scheme = settings.add_prefix_space === false ? 'never' : 'always'
    const metaspace = { type: 'Metaspace', replacement: '▁', prepend_scheme: scheme, split: true }
    json.pre_tokenizer = { type: 'Sequence', pretokenizers: [{ type: 'WhitespaceSplit' }, metaspace] }
  } else if (isOf(/^RobertaTokenizer/, 'roberta')) {
    json.pre_tokenizer = { ...fieldsOf(json.pre_tokenizer), add_prefix_space: settings.add_prefix_space ?? false }
  }
  return json
}

/** BERT's WordPiece tokenizer, but for its normalizer. */
async function fromVocabulary({ files, settings }: TokenizerFiles): Promise<Json> {
  const lines = (await readFile(await files.path('vocab.txt'), 'utf8')).replace(/\r?\n$/, '').split(/\r?\n/)
  const ids = new Map(lines.map((token, id) => [token, id]))
  const named = { ...(await files.json('special_tokens_map.json')), ...settings }
  const textOf = (token: unknown) => String(fieldsOf(token).content ?? token)
  const roles = ['cls', 'sep', 'unk', 'pad', 'mask'].map((role) => named[`${role}_token`] ?? `[${role.toUpperCase()}]`)
  const [cls, sep, unknown] = roles.map(textOf) as [string, string, string]

  const flags = { single_word: false, lstrip: false, rstrip: false, normalized: false, special: true }
  const added = new Map<number, Json>()
  for (const content of [roles, named.additional_special_tokens ?? []].flat().map(textOf)) {
    if (ids.has(content)) added.set(ids.get(content)!, { ...flags, content })
  }
  for (const [id, token] of Object.entries(fieldsOf(settings.added_tokens_decoder))) {
    added.set(Number(id), { ...flags, ...fieldsOf(token) })
  }
  const lacking = [cls, sep, unknown].find((token) => !ids.has(token))
  if (lacking) throw new Error(`its vocab.txt lacks ${lacking}`)
  return {
    version: '1.0',
    added_tokens: [...added].sort(([a], [b]) => a - b).map(([id, token]) => ({ ...token, id })),
    pre_tokenizer: { type: 'BertPreTokenizer' },
    post_processor: { type: 'BertProcessing', cls: [cls, ids.get(cls)], sep: [sep, ids.get(sep)] },
    decoder: { type: 'WordPiece', prefix: '##', cleanup: true },
    model: {
      type: 'WordPiece',
      unk_token: unknown,
      continuing_subword_prefix: '##',
      max_input_chars_per_word: 100,
      vocab: Object.fromEntries(ids),
    },
  }
}
