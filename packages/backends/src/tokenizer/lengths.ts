// How long a tokenizer's rows are.
import type { EncodeSettings } from './settings.ts'
import type { EncodeDefaults } from './tokenizer-config.ts'
import type { FileSettings } from './tokenizer-file.ts'

export interface Lengths {
  /** A longer row is cut. 0 is no limit. */
  readonly maxLength: number
  /** The length of all rows of a request, given that of its longest. */
  readonly paddedLength: (longest: number) => number
}

export function lengthsOf(settings: EncodeSettings, file: FileSettings, defaults: EncodeDefaults): Lengths {
  const { outputLength, padding } = settings
  const maxLength = settings.maxLength ?? file.truncation?.max_length ?? defaults.maxLength ?? 0
  if (outputLength !== undefined) {
    // The config's dims are nearer to the model than the files' limit is.
    return { maxLength: Math.min(settings.maxLength || Infinity, outputLength), paddedLength: () => outputLength }
  }
  if (padding === 'longest') return { maxLength, paddedLength: (longest) => longest }
  if (padding === 'max_length') {
    if (maxLength === 0) throw new Error(`parameter 'padding' is 'max_length', so it needs a 'max_length'`)
    return { maxLength, paddedLength: () => maxLength }
  }

  const strategy = file.padding?.strategy
  const fixed = typeof strategy === 'object' ? strategy.Fixed : 0
  // A config with another limit than the file's fixed length is not for a model of that length.
  const least = (settings.maxLength ?? fixed) === fixed ? fixed : 0
  const multiple = file.padding?.pad_to_multiple_of || 1
  return { maxLength, paddedLength: (longest) => Math.ceil(Math.max(longest, least) / multiple) * multiple }
}
