// What the form holds for one input, and the tensor that it means.
import type { Shape } from '@consort/tensor'
import { counted, formatShape } from '../format.ts'
import type { InputSpec } from '../live/use-description.ts'
import { countOf, isFloat, packStrings, packValues, parseValue, sizeOf, utf8, type Bytes } from '../tensor/elements.ts'
import type { Input } from './call.ts'
import { imageAxes, imageShape, packPixels, type Scale } from './pixels.ts'

/** So that a slip in a shape does not freeze the page. */
const MOST_ELEMENTS = 2 ** 24
const MOST_TO_TYPE = 64

export type Source = 'text' | 'random' | 'file' | 'pixels'

export interface Draft {
  readonly isSent: boolean
  readonly source: Source
  readonly text: string
  /** Empty to have it worked out. */
  readonly shape: string
  readonly scale: Scale
  readonly file?: { readonly name: string; readonly bytes: Bytes; readonly image?: ImageBitmap }
}

const smallest = (shape: Shape): Shape => shape.map((size) => (size < 0 ? 1 : size))

export function sourcesOf({ datatype, shape }: InputSpec): [Source, string][] {
  if (datatype === 'BYTES')
    return [
      ['text', 'Text'],
      ['file', 'File'],
    ]
  const sources: [Source, string][] = [
    ['text', 'Values'],
    ['random', 'Random'],
    ['file', 'File'],
  ]
  return imageAxes(shape) && datatype !== 'BOOL' ? [...sources, ['pixels', 'Image']] : sources
}

export function firstDraft({ name, datatype, shape, optional }: InputSpec): Draft {
  const draft = { isSent: !optional, shape: '', scale: '0 to 1' } as const
  if (datatype === 'BYTES')
    return { ...draft, source: /(^|_)(file|image|photo)s?($|_)/i.test(name) ? 'file' : 'text', text: '' }
  return {
    ...draft,
    source: countOf(smallest(shape)) > MOST_TO_TYPE ? 'random' : 'text',
    text: datatype === 'BOOL' ? 'true' : '1',
  }
}

const wordsOf = (text: string): string[] => text.split(/[\s,[\]]+/).filter(Boolean)

function parseShape(text: string, declared: Shape): Shape | undefined {
  if (text.trim() === '') return undefined
  const words = wordsOf(text.replace(/[x×()]/g, ' '))
  if (!words.every((word) => /^\d+$/.test(word))) throw new Error('a shape is whole numbers, such as 1, 16')
  const shape = words.map(Number)
  if (shape.length !== declared.length || declared.some((size, axis) => size >= 0 && size !== shape[axis])) {
    throw new Error(`the shape ${formatShape(shape)} does not fit ${formatShape(declared)}`)
  }
  return shape
}

/** The last open axis takes the elements, and any other is 1. */
function shapeFor(count: number, declared: Shape): Shape {
  const shape = smallest(declared)
  const open = declared.lastIndexOf(-1)
  return open < 0 ? shape : shape.with(open, Math.ceil(count / (countOf(shape) || 1)))
}

/** Throws an error that says what to change. */
export function toInput({ name, datatype, shape: declared }: InputSpec, draft: Draft): Input {
  const typed = parseShape(draft.shape, declared)
  const { source, text, file } = draft

  function input(guess: Shape, pack: (count: number, shape: Shape) => Bytes, fileName?: string): Input {
    const shape = typed ?? guess
    if (countOf(shape) > MOST_ELEMENTS)
      throw new Error(`the console sends at most ${counted(MOST_ELEMENTS, 'element')}`)
    return { name, datatype, shape, bytes: pack(countOf(shape), shape), fileName }
  }
  const mismatch = (shape: Shape, needed: string, actual: string) =>
    new Error(`${formatShape(shape)} needs ${needed}, not ${actual}`)

  if ((source === 'file' || source === 'pixels') && !file) throw new Error('choose a file')
  if (datatype === 'BYTES') {
    const pack = (count: number, shape: Shape) => {
      if (source === 'file' && count !== 1) throw mismatch(shape, counted(count, 'string'), 'one file')
      if (count === 1) return packStrings([source === 'file' ? file!.bytes : utf8(text)])
      const lines = text === '' ? [] : text.split('\n')
      if (lines.length === count + 1 && lines.at(-1) === '') lines.pop()
      if (lines.length !== count) throw mismatch(shape, counted(count, 'line'), String(lines.length))
      return packStrings(lines.map(utf8))
    }
    return input(smallest(declared), pack, source === 'file' ? file!.name : undefined)
  }
  switch (source) {
    case 'text': {
      const values = wordsOf(text).map((word) => parseValue(datatype, word))
      return input(shapeFor(values.length, declared), (count, shape) => {
        if (values.length !== count && values.length !== 1)
          throw mismatch(shape, counted(count, 'value'), String(values.length))
        return packValues(datatype, count, (index) => values[index % values.length]!)
      })
    }
    case 'random': {
      const random = isFloat(datatype) ? Math.random : () => Math.floor(Math.random() * (datatype === 'BOOL' ? 2 : 10))
      return input(smallest(declared), (count) => packValues(datatype, count, random))
    }
    case 'file': {
      const { bytes } = file!
      const pack = (count: number, shape: Shape) => {
        if (bytes.length === count * sizeOf(datatype)) return bytes
        throw mismatch(shape, counted(count * sizeOf(datatype), 'byte'), `the file's ${bytes.length}`)
      }
      return input(shapeFor(bytes.length / sizeOf(datatype), declared), pack, file!.name)
    }
    case 'pixels': {
      const { image } = file!
      if (!image) throw new Error(`the browser cannot read ${file!.name} as an image`)
      return input(imageShape(declared, image), (_, shape) => packPixels(image, datatype, declared, shape, draft.scale))
    }
  }
}
