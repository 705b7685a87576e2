// Each loads a native library and has it do something. It gives a few words on the library, or throws.
import assert from 'node:assert'
import { loadLibrary } from './builtin/step.ts'

export async function tryTokenizer(): Promise<string> {
  const { Tokenizer } = await loadLibrary('tokenizers', () => import('tokenizers'))
  const model = { type: 'WordLevel', vocab: { no: 0, yes: 1 }, unk_token: 'no' }
  const encoding = await Tokenizer.fromString(JSON.stringify({ model })).encode('yes')
  assert.deepStrictEqual(encoding.getIds(), [1])
  return 'encoded a text'
}

export async function tryImages(): Promise<string> {
  const { default: sharp } = await loadLibrary('sharp', () => import('sharp'))
  const file = await sharp({ create: { width: 1, height: 1, channels: 3, background: 'red' } })
    .png()
    .toBuffer()
  assert.deepStrictEqual([...(await sharp(file).raw().toBuffer())], [255, 0, 0])
  return `sharp ${sharp.versions.sharp} with libvips ${sharp.versions.vips} decoded an image`
}
