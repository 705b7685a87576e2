import type { NumericType, Shape } from '@consort/tensor'
import { countOf, isFloat, packValues, type Bytes } from '../tensor/elements.ts'

const IMAGENET = { mean: [0.485, 0.456, 0.406], deviation: [0.229, 0.224, 0.225] }

/** What a float input gets for a channel's value of 0 to 255. An integer input gets that value. */
export const SCALES = {
  '0 to 1': (value: number) => value / 255,
  '0 to 255': (value: number) => value,
  '-1 to 1': (value: number) => value / 127.5 - 1,
  ImageNet: (value: number, channel: number) => (value / 255 - IMAGENET.mean[channel]!) / IMAGENET.deviation[channel]!,
}
export type Scale = keyof typeof SCALES

/** Which of the last three axes are which, if a shape can be that of a grey or an RGB image. */
export function imageAxes(shape: Shape): { channel: number; row: number; column: number } | undefined {
  const first = shape.length - 3
  if (first < 0) return undefined
  for (const channels of [3, 1]) {
    if (shape[first] === channels) return { channel: first, row: first + 1, column: first + 2 }
    if (shape[first + 2] === channels && !(channels === 1 && shape[first + 1] === 1))
      return { row: first, column: first + 1, channel: first + 2 }
  }
  return undefined
}

/** Sizes that the model leaves open are the image's own. */
export function imageShape(declared: Shape, { width, height }: ImageBitmap): Shape {
  const { row, column } = imageAxes(declared)!
  return declared.map((size, axis) => (size >= 0 ? size : axis === row ? height : axis === column ? width : 1))
}

/** The image is stretched to the shape, and repeated for each row of a batch. */
export function packPixels(
  image: ImageBitmap,
  datatype: NumericType,
  declared: Shape,
  shape: Shape,
  scale: Scale,
): Bytes {
  const axes = imageAxes(declared)!
  const [channels, height, width] = [shape[axes.channel]!, shape[axes.row]!, shape[axes.column]!]
  if (countOf(shape) === 0) return new Uint8Array()
  const context = new OffscreenCanvas(width, height).getContext('2d')!
  context.imageSmoothingQuality = 'high'
  context.drawImage(image, 0, 0, width, height)
  const { data } = context.getImageData(0, 0, width, height)
  const area = width * height
  const isPlanar = axes.channel < axes.row
  const convert = isFloat(datatype) ? SCALES[scale] : Math.round
  return packValues(datatype, countOf(shape), (index) => {
    const channel = (isPlanar ? Math.floor(index / area) : index) % channels
    const at = 4 * ((isPlanar ? index : Math.floor(index / channels)) % area)
    return convert(
      channels === 3 ? data[at + channel]! : 0.299 * data[at]! + 0.587 * data[at + 1]! + 0.114 * data[at + 2]!,
      channel,
    )
  })
}
