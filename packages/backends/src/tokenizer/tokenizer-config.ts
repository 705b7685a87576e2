// The tokenizer_config.json that `transformers` saves beside a tokenizer.json. Often only it has the model's limit.
import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { decodeText, isRecord } from '@consort/protocol'
import { messageOf } from '@consort/tensor'
import { MOST_INT32 } from '../builtin/ports.ts'
import type { ModelSource } from '../definition.ts'
import { readRealFile } from '../files.ts'
import { LoadProblem } from '../problem.ts'
import type { EncodeSettings } from './settings.ts'

/** For what neither the parameters nor the tokenizer.json say. */
export type EncodeDefaults = Partial<Pick<EncodeSettings, 'maxLength' | 'truncationSide' | 'paddingSide' | 'padToken'>>

export async function readTokenizerConfig({ path, directory, version }: ModelSource): Promise<EncodeDefaults> {
  const folders = [dirname(path), join(directory, String(version)), directory]
  const file = folders.map((folder) => join(folder, 'tokenizer_config.json')).find(existsSync)
  if (!file) return {}
  try {
    const config: unknown = JSON.parse(decodeText(await readRealFile(file)))
    if (!isRecord(config)) throw new Error('it is not a JSON object')
    const length = config.model_max_length ?? config.max_len
    const padToken = isRecord(config.pad_token) ? config.pad_token.content : config.pad_token
    return {
      // For a model with no limit, `transformers` writes 1e30.
      maxLength: typeof length === 'number' && length >= 1 && length <= MOST_INT32 ? Math.floor(length) : undefined,
      truncationSide: sideOf(config.truncation_side),
      paddingSide: sideOf(config.padding_side),
      padToken: typeof padToken === 'string' ? padToken : undefined,
    }
  } catch (error) {
    throw new LoadProblem(`${file} cannot be read: ${messageOf(error)}`)
  }
}

function sideOf(side: unknown): 'left' | 'right' | undefined {
  return side === 'left' || side === 'right' ? side : undefined
}
