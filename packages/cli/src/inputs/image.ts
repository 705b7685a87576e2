// An image file as the pixels of a numeric input.
import { invalidArgument, messageOf } from '@consort/tensor'
import { typeOf } from '../format.ts'
import { convert, isFloat, type Values, type Warn } from './elements.ts'
import type { PixelScale } from './flags.ts'
import type { InputSpec } from './spec.ts'

/** JPEG, PNG, GIF, WebP, TIFF and AVIF, read as Latin-1. */
const SIGNATURES = /^(\xff\xd8\xff|\x89PNG|GIF8|RIFF....WEBP|II\*\0|MM\0\*|....ftypavif)/s
const CHANNEL_COUNTS = [1, 3, 4]
const IMAGENET = { mean: [0.485, 0.456, 0.406], deviation: [0.229, 0.224, 0.225] }

const SCALES: Readonly<Record<PixelScale, (level: number, channel: number) => number>> = {
  '0..255': (level) => level,
  '0..1': (level) => level / 255,
  '-1..1': (level) => level / 127.5 - 1,
  imagenet: (level, channel) => (level / 255 - (IMAGENET.mean[channel] ?? 0)) / (IMAGENET.deviation[channel] ?? 1),
}

export function isImage(file: Buffer): boolean {
  return SIGNATURES.test(file.toString('latin1', 0, 12))
}

/** Where an image's sizes are in the input's shape, if it has room for one. */
export function imageLayout({ shape, batches, format }: InputSpec) {
  const dims = batches || shape.length === 4 ? shape.slice(1) : shape
  const [a = 0, b = 0, c = 0] = dims
  if (dims.length === 2) return { kind: 'HW', height: a, width: b, channels: 1 } as const
  if (dims.length !== 3) return undefined
  if (format !== 'FORMAT_NHWC' && CHANNEL_COUNTS.includes(a)) {
    return { kind: 'CHW', height: b, width: c, channels: a } as const
  }
  return CHANNEL_COUNTS.includes(c) ? ({ kind: 'HWC', height: a, width: b, channels: c } as const) : undefined
}

export async function readPixels(
  path: string,
  file: Buffer,
  spec: InputSpec,
  chosen: PixelScale | undefined,
  warn: Warn,
): Promise<Values> {
  const layout = imageLayout(spec)
  if (!layout) {
    const takes = typeOf(spec)
    throw invalidArgument(`${path} is an image, but input '${spec.name}' is ${takes}, which is no image's shape`)
  }
  const { kind, channels } = layout
  const { default: sharp } = await import('sharp')
  const fixed = (size: number) => (size === -1 ? undefined : size)
  const image = sharp(file, { autoOrient: true, failOn: 'truncated' }).resize(fixed(layout.width), fixed(layout.height))
  const { data: levels, info } = await (channels === 4 ? image.ensureAlpha() : image.removeAlpha())
    .toColourspace(channels === 1 ? 'b-w' : 'srgb')
    .raw()
    .toBuffer({ resolveWithObject: true })
    .catch((error: unknown) => {
      throw invalidArgument(`${path} cannot be decoded: ${messageOf(error)}`)
    })

  const { width, height } = info
  const scale = SCALES[chosen ?? (isFloat(spec.datatype) ? '0..1' : '0..255')]
  if (!chosen && isFloat(spec.datatype)) warn(`input '${spec.name}' gets pixels from 0 to 1; --pixels sets the scale`)
  const data = new Float64Array(levels.length)
  for (let index = 0; index < levels.length; index++) {
    const channel = index % channels
    const place = kind === 'CHW' ? channel * width * height + (index - channel) / channels : index
    data[place] = scale(levels[index]!, channel)
  }
  const shape = { HW: [height, width], CHW: [channels, height, width], HWC: [height, width, channels] }[kind]
  // These fractions are ours, so rounding them is nothing to report.
  return convert(`input '${spec.name}'`, { shape, data }, spec.datatype, () => {})
}
