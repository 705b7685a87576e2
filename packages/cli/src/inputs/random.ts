// Made-up inputs that a model is likely to accept. An input's name is the only hint of what it means.
import { createHash } from 'node:crypto'
import { elementCount, formatShape, invalidArgument, type Shape, type Tensor } from '@consort/tensor'
import { convert, isFloat } from './elements.ts'
import { imageLayout } from './image.ts'
import type { InputSpec } from './spec.ts'

const FREE_SIZE = 16
const IMAGE_SIZE = 224
const MOST_ELEMENTS = 2 ** 28
const WORDS = 'the a small old green river city bird train morning walks finds carries near under quietly'.split(' ')
const SENTENCE_WORDS = 8

type Random = () => number

/** Free sizes are 16 times `stretch`, or 224 in an image, or 1 for text. */
export function defaultShape(spec: InputSpec, rows: number, stretch: number): number[] {
  const layout = imageLayout(spec)
  const free =
    spec.datatype === 'BYTES' ? 1 : layout && layout.kind !== 'HW' ? IMAGE_SIZE : Math.round(FREE_SIZE * stretch)
  const hasRows = spec.batches || spec.shape.length > 1 || rows > 1
  return spec.shape.map((size, axis) => (size !== -1 ? size : axis === 0 && hasRows ? rows : free))
}

export async function randomTensor(spec: InputSpec, shape: Shape, seed: number, stretch: number): Promise<Tensor> {
  const { name, datatype } = spec
  const length = elementCount(shape)
  if (length > MOST_ELEMENTS) throw invalidArgument(`${formatShape(shape)} is too large to make up for input '${name}'`)
  const random = generator(`${seed} ${name}`)
  if (datatype === 'BYTES') {
    const make = /image|img|photo|picture|jpe?g|png|^file$/i.test(name) ? picture : () => sentence(random, stretch)
    const data: Buffer[] = []
    while (data.length < length) data.push(await make(random))
    return { datatype, shape: [...shape], data }
  }
  const [least, most] = rangeOf(spec)
  const draw = isFloat(datatype) && least !== most ? random : () => least + Math.floor(random() * (most - least + 1))
  return convert(`input '${name}'`, { shape, data: new Float64Array(length).map(draw) }, datatype, () => {})
}

/** Integers are small and above 0, since one may be a count, a divisor or an index. */
function rangeOf({ name, datatype }: InputSpec): [number, number] {
  if (/mask/i.test(name)) return [1, 1]
  if (/type_?ids?$|segment/i.test(name)) return [0, 0]
  if (datatype === 'BOOL') return [0, 1]
  if (datatype === 'UINT8') return [0, 255]
  return datatype !== 'INT8' && /(?<!position_?)ids$|^tokens$/i.test(name) ? [1, 999] : [1, 9]
}

/** Xorshift, from 0 to below 1. Each input has its own, so that giving one does not change the others. */
function generator(key: string): Random {
  let state = createHash('sha256').update(key).digest().readInt32LE() || 1
  return () => {
    state ^= state << 13
    state ^= state >>> 17
    state ^= state << 5
    return (state >>> 8) / 2 ** 24
  }
}

function sentence(random: Random, stretch: number): Buffer {
  return Buffer.from(
    Array.from({ length: Math.round(SENTENCE_WORDS * stretch) }, () => WORDS[Math.floor(random() * WORDS.length)]).join(
      ' ',
    ),
  )
}

/** Smooth, as a photograph is, since noise is far slower to decode. */
async function picture(random: Random): Promise<Buffer> {
  const { default: sharp } = await import('sharp')
  const raw = { width: 8, height: 8, channels: 3 } as const
  const levels = new Uint8Array(raw.width * raw.height * raw.channels).map(() => random() * 256)
  return sharp(levels, { raw }).resize(IMAGE_SIZE, IMAGE_SIZE).jpeg().toBuffer()
}
