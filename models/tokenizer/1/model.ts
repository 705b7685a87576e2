import type { ModelContext, ModelOutputs, ModelRequest } from 'consort'
import { isUtf8 } from 'node:buffer'
import { join } from 'node:path'
import { Tokenizer, type Encoding } from 'tokenizers'

// A text is tokenized whole before it is cut, so its length needs a bound of its own.
const MAX_TEXT_BYTES = 256 * 1024

let tokenizer: Tokenizer

export function initialize({ directory, parameters }: ModelContext): void {
  tokenizer = Tokenizer.fromFile(join(directory, 'tokenizer.json'))
  tokenizer.setTruncation(Number(parameters.max_tokens))
  // The file pads every text to 128 tokens, all of which the model would compute. This pads to the longest instead.
  tokenizer.setPadding({})
}

export async function execute({ inputs }: ModelRequest<{ text: 'BYTES' }>): Promise<ModelOutputs> {
  if (inputs.text.data.length === 0) throw badInput('there must be at least one text')
  const encodings = await tokenizer.encodeBatch(inputs.text.data.map(decodeText))
  const shape = [encodings.length, encodings[0]!.getLength()]
  const tensor = (row: (encoding: Encoding) => number[]) => ({
    shape,
    data: BigInt64Array.from(encodings.flatMap(row), BigInt),
  })
  return {
    input_ids: tensor((encoding) => encoding.getIds()),
    attention_mask: tensor((encoding) => encoding.getAttentionMask()),
    token_type_ids: tensor((encoding) => encoding.getTypeIds()),
  }
}

function decodeText(bytes: Uint8Array, index: number): string {
  if (bytes.length > MAX_TEXT_BYTES) throw badInput(`text ${index} is longer than ${MAX_TEXT_BYTES} bytes`)
  if (!isUtf8(bytes)) throw badInput(`text ${index} is not UTF-8`)
  return new TextDecoder().decode(bytes)
}

function badInput(message: string): Error {
  return Object.assign(new Error(message), { code: 'INVALID_ARG' })
}
