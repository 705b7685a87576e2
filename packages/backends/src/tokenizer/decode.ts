// Token ids to text, whole or as a stream's next piece.
import { elementCount, invalidArgument, type EncodedTensor, type Shape } from '@consort/tensor'
import { checkAligned, numbersOf, textTensor, type Allocate, type Step } from '../builtin/step.ts'
import type { DecodeSettings } from './settings.ts'
import { mapRows, readTokenizer } from './tokenizer-file.ts'

/** How many of the previous ids are read. */
const CONTEXT_TOKENS = 16
/** A character has at most four bytes, so an unfinished one has at most this many tokens. */
const UNFINISHED_TOKENS = 3
const REPLACEMENT = '\uFFFD'
/** A token that stands for one byte from the middle of a character. */
const CONTINUATION_BYTE = /^<0x[89AB][\dA-F]>$/

export async function openDecoder(path: string, { skipSpecialTokens }: DecodeSettings): Promise<Step> {
  const { tokenizer } = await readTokenizer(path)
  const decode = (ids: number[]): Promise<string> => tokenizer.decode(ids, skipSpecialTokens)

  /** The text up to its last whole character. */
  async function settled(ids: number[]): Promise<string> {
    let longest = ''
    // With byte fallback, an unfinished character spoils the whole ones before it, until its tokens are left out.
    for (let left = 0; left <= Math.min(UNFINISHED_TOKENS, ids.length); left++) {
      const text = await decode(ids.slice(0, ids.length - left))
      let end = text.length
      while (text[end - 1] === REPLACEMENT) end--
      if (end > longest.length) longest = text.slice(0, end)
      if (end === text.length) break
    }
    return longest
  }

  /** It keeps nothing between calls, so a stream's items may run in any order, on any instance. */
  async function addedBy(ids: number[], previous: number[]): Promise<string> {
    while (previous.length > 0 && CONTINUATION_BYTE.test(tokenizer.idToToken(previous[0]!) ?? '')) previous.shift()
    const [before, after] = [await settled(previous), await settled(previous.concat(ids))]
    let shared = 0
    for (const character of before) {
      if (!after.startsWith(character, shared)) break
      shared += character.length
    }
    return after.slice(shared)
  }

  return {
    async run(inputs, _wanted, allocate) {
      const { ids, previous_ids: previous } = inputs
      const shape = ids!.shape.with(-1, 1)
      if (previous) checkAligned(inputs, 'previous_ids', 'ids', shape.length - 1)
      if (ids!.bytes.length === 0) return { text: emptyTexts(shape, allocate) }
      const texts = await mapRows(elementCount(shape), async (row) => {
        const own = idsOf('ids', ids!, row)
        return previous ? addedBy(own, idsOf('previous_ids', previous, row, CONTEXT_TOKENS)) : decode(own)
      })
      return { text: textTensor(shape, texts) }
    },
  }
}

/** An empty text is its length alone, which is a 32-bit zero. */
function emptyTexts(shape: Shape, allocate: Allocate): EncodedTensor {
  return { ...allocate('text', 'UINT32', shape), datatype: 'BYTES' }
}

/** The last `most` ids of a row. */
function idsOf(input: string, tensor: EncodedTensor, row: number, most = Infinity): number[] {
  const length = tensor.shape.at(-1)!
  const end = (row + 1) * length
  return Array.from<number | bigint, number>(numbersOf(tensor).subarray(end - Math.min(length, most), end), (id) => {
    if (id >= 0 && id < 2 ** 32) return Number(id)
    throw invalidArgument(`row ${row} of input '${input}' has ${id}, but a token id is from 0 to ${2 ** 32 - 1}`)
  })
}
