// Texts to token ids.
import { isUtf8 } from 'node:buffer'
import { decodeStrings, invalidArgument, messageOf, type EncodedTensor } from '@consort/tensor'
import type { Tokenizer } from 'tokenizers'
import { checkAligned, numbersOf, setIntegers, type Step } from '../builtin/step.ts'
import { lengthsOf } from './lengths.ts'
import { openPrompts, type Prompt } from './prompts.ts'
import type { EncodeSettings } from './settings.ts'
import type { EncodeDefaults } from './tokenizer-config.ts'
import { mapRows, readTokenizer } from './tokenizer-file.ts'
import { keptTokens } from './truncation.ts'

const STRATEGIES = { LongestFirst: 'longest_first', OnlyFirst: 'only_first', OnlySecond: 'only_second' } as const
/** For a file that does not pad. A language model has no token for it, and is padded with its end of text. */
const PAD_TOKENS = ['[PAD]', '<pad>', '<|pad|>', '<|padding|>', '<|endoftext|>', '<|end_of_text|>', '</s>']

export async function openEncoder(path: string, settings: EncodeSettings, defaults: EncodeDefaults): Promise<Step> {
  const { tokenizer, truncation, padding } = await readTokenizer(path, settings.lowercase)
  const { addSpecialTokens, maxTextBytes } = settings
  const { maxLength, paddedLength } = lengthsOf(settings, { truncation, padding }, defaults)
  const padsLeft = (settings.paddingSide ?? padding?.direction.toLowerCase() ?? defaults.paddingSide) === 'left'
  const pads = {
    input_ids: padIdOf(tokenizer, settings.padToken, padding?.pad_id, defaults.padToken),
    attention_mask: 0,
    text_mask: 0,
    token_type_ids: padding?.pad_type_id ?? 0,
  }
  const specialsOf = async (pair: string | null) => (await tokenizer.encode('', pair, { addSpecialTokens })).getLength()
  const specials = { single: await specialsOf(null), pair: await specialsOf('') }
  const promptOf = await openPrompts(tokenizer, settings.prompts, addSpecialTokens)

  if (maxLength === 0 && (settings.truncation ?? settings.truncationSide)) {
    throw new Error(`parameter '${settings.truncation ? 'truncation' : 'truncation_side'}' needs a 'max_length'`)
  }
  const strategy = settings.truncation ?? STRATEGIES[truncation?.strategy ?? 'LongestFirst']
  const fileSide = truncation?.direction === 'Left' ? 'left' : 'right'
  const side = settings.truncationSide ?? (truncation ? fileSide : defaults.truncationSide) ?? 'right'

  async function encode(row: number, text: Buffer, pair: Buffer | undefined, prompt: Prompt) {
    const texts = [toText('text', row, text, maxTextBytes), pair && toText('text_pair', row, pair, maxTextBytes)]
    const encoding = await tokenizer
      .encode(prompt.prefix + texts[0]!, texts[1], { addSpecialTokens })
      .catch((error: unknown) => {
        throw invalidArgument(`text ${row} cannot be tokenized: ${messageOf(error)}`)
      })
    let [ids, types] = [encoding.getIds(), encoding.getTypeIds()]
    if (maxLength > 0 && ids.length > maxLength) {
      const kept = keptTokens(encoding.getSequenceIds(), { maxLength, strategy, side })
      if (!kept) {
        const limit = `'max_length' is ${maxLength}, and 'truncation' is '${strategy}'`
        throw invalidArgument(`text ${row} has ${ids.length} tokens, but ${limit}`)
      }
      ids = ids.filter((_, at) => kept[at])
      types = types.filter((_, at) => kept[at])
    }
    const textMask = ids.map((_, at) => Number(at >= prompt.length))
    return { input_ids: ids, attention_mask: ids.map(() => 1), text_mask: textMask, token_type_ids: types }
  }

  return {
    check({ inputs }) {
      const added = inputs.some(({ name }) => name === 'text_pair') ? specials.pair : specials.single
      if (maxLength === 0 || maxLength > added) return
      const limit = maxLength === settings.outputLength ? `the outputs' length` : `parameter 'max_length'`
      throw new Error(`${limit} must be above ${added}, the special tokens' share, but is ${maxLength}`)
    },

    async run(inputs, wanted, allocate) {
      const { shape } = inputs.text!
      const [texts, pairs, promptNames] = ['text', 'text_pair', 'prompt_name'].map((name) => {
        if (inputs[name]) checkAligned(inputs, name, 'text', shape.length)
        return inputs[name] && decodeStrings(inputs[name].bytes)
      })
      const prompts = texts!.map((_, row) => promptOf(promptNames?.[row]!.toString()))
      const rows = await mapRows(texts!.length, (row) => encode(row, texts![row]!, pairs?.[row], prompts[row]!))
      const length = paddedLength(rows.reduce((longest, row) => Math.max(longest, row.input_ids.length), 0))

      const outputs: Record<string, EncodedTensor> = {}
      if (wanted.num_tokens) {
        const counts = rows.map((row) => row.input_ids.length)
        setIntegers(numbersOf((outputs.num_tokens = allocate('num_tokens', wanted.num_tokens, shape))), counts, 0)
      }
      for (const name of Object.keys(pads) as (keyof typeof pads)[]) {
        if (!wanted[name]) continue
        const data = numbersOf((outputs[name] = allocate(name, wanted[name], shape.with(-1, length))))
        rows.forEach(({ [name]: values }, row) => {
          const filler = new Array<number>(length - values.length).fill(pads[name])
          setIntegers(data, padsLeft ? filler.concat(values) : values.concat(filler), row * length)
        })
      }
      return outputs
    },
  }
}

function padIdOf(
  tokenizer: Tokenizer,
  padToken: string | undefined,
  fileId: number | undefined,
  defaultToken: string | undefined,
): number {
  if (padToken === undefined) {
    const tokens = defaultToken === undefined ? PAD_TOKENS : [defaultToken, ...PAD_TOKENS]
    return fileId ?? tokens.map((token) => tokenizer.tokenToId(token)).find((id) => id !== null) ?? 0
  }
  const id = tokenizer.tokenToId(padToken)
  if (id === null) throw new Error(`parameter 'pad_token' must be a token of the vocabulary, not '${padToken}'`)
  return id
}

function toText(input: string, row: number, bytes: Buffer, maxBytes: number): string {
  // A text is tokenized whole before it is cut, so `max_length` does not bound the work.
  if (bytes.length > maxBytes) {
    throw invalidArgument(`${input} ${row} is longer than 'max_text_bytes': ${bytes.length} against ${maxBytes}`)
  }
  if (!isUtf8(bytes)) throw invalidArgument(`${input} ${row} is not UTF-8`)
  return bytes.toString()
}
