// A model's safetensors. Weights in any other of PyTorch's formats are pickles, which can run code when they are read.
import { symlink, writeFile } from 'node:fs/promises'
import { basename, join } from 'node:path'
import { fieldsOf } from '@consort/protocol'
import { type ModelFiles } from './files.ts'

const [WHOLE, INDEX] = ['model.safetensors', 'model.safetensors.index.json']

/** What transformers reads, apart from the weights. None of it is code. */
const SMALL_FILES = [
  'config.json',
  'generation_config.json',
  'tokenizer.json',
  'special_tokens_map.json',
  'added_tokens.json',
  'chat_template.jinja',
]
/** These matter only where there is no tokenizer.json. */
const VOCABULARIES = ['vocab.txt', 'vocab.json', 'merges.txt', 'spiece.model', 'spm.model', 'sentencepiece.bpe.model']

export const hasSafetensors = (files: ModelFiles): boolean => files.has(WHOLE) || files.has(INDEX)

export function lacksSafetensors(files: ModelFiles): string {
  const hasPickles = files.names.some((name) => /\.(bin|pth?|ckpt)$/.test(name))
  const fix = '. Consort never reads pickled weights, since they can run code: save the model as safetensors'
  return `no ${WHOLE}${hasPickles ? fix : ''}`
}

/** Links the config and the tokenizer into `folder`, where a reader then finds nothing else of the model. */
export async function linkSmallFiles(files: ModelFiles, folder: string): Promise<void> {
  const names = [...SMALL_FILES, ...(files.has('tokenizer.json') ? [] : VOCABULARIES)]
  for (const name of names) if (files.has(name)) await symlink(await files.path(name), join(folder, name))
  // Settings such as `vocab_file` are paths, which transformers may follow out of the folder.
  const settings = Object.entries(await files.json('tokenizer_config.json')).filter(([key]) => !/_files?$/.test(key))
  await writeFile(join(folder, 'tokenizer_config.json'), JSON.stringify(Object.fromEntries(settings)))
}

export async function linkWeights(files: ModelFiles, folder: string): Promise<void> {
  const shards = files.has(WHOLE) ? [] : Object.values(fieldsOf((await files.json(INDEX)).weight_map)).map(String)
  const stray = shards.find((name) => name !== basename(name) || !name.endsWith('.safetensors'))
  if (stray !== undefined) throw new Error(`its ${INDEX} names ${stray}, which is no safetensors file beside it`)
  for (const name of files.has(WHOLE) ? [WHOLE] : [INDEX, ...new Set(shards)]) {
    await symlink(await files.path(name), join(folder, name))
  }
}
