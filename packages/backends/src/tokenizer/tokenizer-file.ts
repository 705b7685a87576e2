import { readFileSync } from 'node:fs'
import { decodeText } from '@consort/protocol'
import { messageOf } from '@consort/tensor'
import type { Tokenizer } from 'tokenizers'
import { loadLibrary } from '../builtin/step.ts'

/** The settings in a tokenizer.json that the library has no getter for. */
export interface FileSettings {
  readonly truncation?: {
    readonly max_length: number
    readonly strategy: 'LongestFirst' | 'OnlyFirst' | 'OnlySecond'
    readonly direction?: string
  } | null
  readonly padding?: {
    readonly strategy: 'BatchLongest' | { readonly Fixed: number }
    readonly pad_to_multiple_of?: number | null
    readonly pad_id: number
    readonly pad_type_id: number
    readonly direction: string
  } | null
}

/** The tokenizer neither pads nor truncates. */
export async function readTokenizer(path: string, lowercase = false): Promise<FileSettings & { tokenizer: Tokenizer }> {
  const {
    Tokenizer,
    lowercase: toLowercase,
    sequenceNormalizer,
  } = await loadLibrary('tokenizers', () => import('tokenizers'))
  try {
    const text = decodeText(readFileSync(path))
    const { truncation = null, padding = null } = JSON.parse(text) as FileSettings
    const tokenizer = Tokenizer.fromString(text)
    // A normalizer, unlike a change to the text, leaves special tokens such as [SEP] as they are.
    if (lowercase) tokenizer.setNormalizer(sequenceNormalizer([toLowercase(), tokenizer.getNormalizer() ?? []].flat()))
    tokenizer.disablePadding()
    tokenizer.disableTruncation()
    return { tokenizer, truncation, padding }
  } catch (error) {
    throw notATokenizer(path, error)
  }
}

export function notATokenizer(path: string, cause: unknown): Error {
  return new Error(`${path} is not a tokenizer in Hugging Face's format: ${messageOf(cause)}`, { cause })
}

/** The library works on libuv's threads, which the whole process shares, so one request never queues much there. */
const ROWS_AT_ONCE = 16

/** Gives each row's result, or the first row's error once no row is under way. */
export async function mapRows<Result>(count: number, task: (row: number) => Promise<Result>): Promise<Result[]> {
  const results: Result[] = []
  while (results.length < count) {
    const tasks = Array.from({ length: Math.min(ROWS_AT_ONCE, count - results.length) }, (_, at) =>
      task(results.length + at),
    )
    for (const outcome of await Promise.allSettled(tasks)) {
      if (outcome.status === 'rejected') throw outcome.reason
      results.push(outcome.value)
    }
  }
  return results
}
