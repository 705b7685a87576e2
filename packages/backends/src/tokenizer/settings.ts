import type { Parameters } from '@consort/config'
import { ID_TYPES, MASK_TYPES, MOST_INT32, type Define, type Definition, type Listed } from '../builtin/ports.ts'
import { readPrompts, type PromptSettings } from './prompts.ts'

/** What is undefined is as the tokenizer's files have it. */
export interface EncodeSettings {
  readonly kind: 'encode'
  /** 0 is no limit. */
  readonly maxLength: number | undefined
  readonly truncation: 'longest_first' | 'only_first' | 'only_second' | 'refuse' | undefined
  readonly truncationSide: 'left' | 'right' | undefined
  /** The last of the outputs' dims, if the config fixes it. */
  readonly outputLength: number | undefined
  readonly padding: 'longest' | 'max_length' | undefined
  readonly paddingSide: 'left' | 'right' | undefined
  readonly padToken: string | undefined
  readonly addSpecialTokens: boolean
  readonly lowercase: boolean
  readonly prompts: PromptSettings
  readonly maxTextBytes: number
}

export interface DecodeSettings {
  readonly kind: 'decode'
  readonly skipSpecialTokens: boolean
}

export const defineTokenizer: Define<EncodeSettings | DecodeSettings> = (parameters, listed) =>
  parameters.choice('mode', ['encode', 'decode']) === 'decode' ? decoder(parameters) : encoder(parameters, listed)

function encoder(parameters: Parameters, listed: (name: string) => Listed | undefined): Definition<EncodeSettings> {
  const outputLength = ['input_ids', 'attention_mask', 'token_type_ids', 'text_mask']
    .map((name) => listed(name)?.dims.at(-1) ?? -1)
    .find((size) => size > 0)
  const dims = [outputLength ?? -1]
  return {
    settings: {
      kind: 'encode',
      maxLength: parameters.count('max_length', 0, MOST_INT32),
      truncation: parameters.choice('truncation', ['longest_first', 'only_first', 'only_second', 'refuse']),
      truncationSide: parameters.choice('truncation_side', ['left', 'right']),
      outputLength,
      padding: parameters.choice('padding', ['longest', 'max_length']),
      paddingSide: parameters.choice('padding_side', ['left', 'right']),
      padToken: parameters.text('pad_token'),
      addSpecialTokens: parameters.flag('add_special_tokens') ?? true,
      lowercase: parameters.flag('lowercase') ?? false,
      prompts: readPrompts(parameters),
      maxTextBytes: parameters.count('max_text_bytes', 1, 2 ** 28) ?? 2 ** 18,
    },
    maxBatchSize: 32,
    inputs: [
      { name: 'text', types: ['BYTES'], dims: [1] },
      { name: 'text_pair', types: ['BYTES'], dims: [1], isOptional: true },
      { name: 'prompt_name', types: ['BYTES'], dims: [1], isOptional: true, mustBeListed: true },
    ],
    outputs: [
      { name: 'input_ids', types: ID_TYPES, dims },
      { name: 'attention_mask', types: MASK_TYPES, dims },
      { name: 'token_type_ids', types: ID_TYPES, dims },
      { name: 'text_mask', types: MASK_TYPES, dims, mustBeListed: true },
      { name: 'num_tokens', types: ['UINT32', 'INT32', 'INT64', 'UINT64'], dims: [1], mustBeListed: true },
    ],
    absent: { ids: "takes the parameter 'mode' to be 'decode'" },
  }
}

function decoder(parameters: Parameters): Definition<DecodeSettings> {
  return {
    settings: { kind: 'decode', skipSpecialTokens: parameters.flag('skip_special_tokens') ?? true },
    mode: 'decode',
    maxBatchSize: 32,
    inputs: [
      { name: 'ids', types: ID_TYPES, dims: [-1] },
      { name: 'previous_ids', types: ID_TYPES, dims: [-1], isOptional: true },
    ],
    outputs: [{ name: 'text', types: ['BYTES'], dims: [1] }],
  }
}
