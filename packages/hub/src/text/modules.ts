// The list of modules that sentence-transformers saves, and the settings of the first, which is the transformer.
import { fieldsOf } from '@consort/protocol'
import { sizeOf, type Json, type ModelFiles } from '../files.ts'
import type { Transformer } from './encoder.ts'

export interface Module {
  /** The name of its class. */
  readonly type: string
  readonly files: ModelFiles
}

export interface SentenceModel {
  /** The content of config_sentence_transformers.json. */
  readonly settings: Json
  readonly transformer: Transformer
  /** transformers' name for what the transformer was loaded to do. */
  readonly task: unknown
  /** The modules after the transformer. */
  readonly modules: readonly Module[]
}

/** Settings of the transformer module that are reproduced, or have no effect on `encode`'s answers. */
const KNOWN_SETTINGS = [
  'max_seq_length',
  'do_lower_case',
  'transformer_task',
  'modality_config',
  'module_output_name',
  'unpad_inputs',
  'tokenizer_args',
  'processor_kwargs',
]
const KNOWN_TOKENIZER_SETTINGS = ['model_max_length', 'padding_side', 'truncation_side']
const TEXT_OUTPUTS = ['last_hidden_state', 'logits']

export function cannotReproduce(what: string): Error {
  return new Error(`Consort cannot reproduce ${what}. Serve this model with a Python model that calls its own library`)
}

export async function readModules(files: ModelFiles): Promise<SentenceModel> {
  const listed = await files.parse('modules.json')
  const [first, ...modules] = (Array.isArray(listed) ? listed : []).map(fieldsOf).map(({ type, path = '' }) => {
    // Any other package is the model's own code.
    if (!String(type).startsWith('sentence_transformers.')) throw cannotReproduce(`its module ${String(type)}`)
    if (/^\/|(^|\/)\.\.(\/|$)/.test(String(path)))
      throw new Error(`its modules.json names the outside folder ${String(path)}`)
    return { type: String(type).split('.').at(-1)!, files: files.subfolder(String(path)) }
  })
  if (!first) throw new Error('its modules.json lists no module')
  if (first.type !== 'Transformer') throw cannotReproduce(`its module ${first.type}`)

  const settings = await files.json('config_sentence_transformers.json')
  const ownName = first.files.names.find((name) => /^sentence_[\w-]+_config\.json$/.test(name))
  const own = ownName ? await first.files.json(ownName) : {}
  const tokenizerSettings = fieldsOf(own.processor_kwargs ?? own.tokenizer_args)
  const unknown = unknownKey(own, KNOWN_SETTINGS) ?? unknownKey(tokenizerSettings, KNOWN_TOKENIZER_SETTINGS)
  if (unknown) throw cannotReproduce(`the setting '${unknown}' of its ${ownName}`)
  if (own.modality_config && !takesPlainText(fieldsOf(own.modality_config))) {
    throw cannotReproduce(`the 'modality_config' of its ${ownName}, which is not for plain text`)
  }
  if (first.files.has('adapter_config.json')) throw cannotReproduce('its adapter')

  const transformer = {
    files: first.files,
    config: fieldsOf(await first.files.parse('config.json')),
    maxLength: sizeOf(tokenizerSettings.model_max_length, own.max_seq_length),
    lowercase: own.do_lower_case === true,
    tokenizerSettings,
    ...promptsOf(settings),
  }
  return { settings, transformer, task: own.transformer_task ?? 'feature-extraction', modules }
}

/** A key with an empty value changes nothing, and the library itself drops `trust_remote_code`. */
export function unknownKey(settings: Json, known: readonly string[]): string | undefined {
  const isEmpty = (value: unknown) =>
    typeof value === 'object' && Object.keys(value ?? {}).every((key) => key === 'trust_remote_code')
  return Object.keys(settings).find((key) => ![...known, 'trust_remote_code'].includes(key) && !isEmpty(settings[key]))
}

/** With `message`, the library puts each text through a chat template. */
function takesPlainText({ text, message }: Json): boolean {
  const { method, method_output_name: output } = fieldsOf(text)
  return !message && method === 'forward' && TEXT_OUTPUTS.includes(String(output))
}

function promptsOf(settings: Json): Pick<Transformer, 'prompts' | 'defaultPrompt'> {
  const entries = Object.entries(fieldsOf(settings.prompts)).map(([name, text]) => [name, String(text ?? '')] as const)
  if (entries.every(([, text]) => text === '')) return {}
  // The library knows these two names for every model.
  const prompts: Record<string, string> = { query: '', document: '', ...Object.fromEntries(entries) }
  const defaultPrompt = typeof settings.default_prompt_name === 'string' ? settings.default_prompt_name : undefined
  if (defaultPrompt !== undefined && !Object.hasOwn(prompts, defaultPrompt)) {
    throw new Error(`its default prompt '${defaultPrompt}' is not among its prompts`)
  }
  return { prompts, defaultPrompt }
}
