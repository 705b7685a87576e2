// Decoding and resizing, which is all that sharp is asked to do.
import { invalidArgument, messageOf } from '@consort/tensor'
import type { default as sharp, Region, ResizeOptions, Sharp } from 'sharp'
import type { ImageSettings } from './settings.ts'

export interface Size {
  readonly width: number
  readonly height: number
}

/** Interleaved RGB, a byte for each channel. */
export interface Picture extends Size {
  readonly rgb: Buffer
}

/** A file whose header has been read. Its size is the upright one. */
export interface Image extends Size {
  decoded(): Promise<Picture>
  /** At least as large as the output, which is its middle. */
  resized(): Promise<Picture>
}

/** By their first bytes, so that no other decoder of libvips ever sees a file. SVG's can read other files. */
const SIGNATURES = { jpeg: /^ffd8ff/, png: /^89504e470d0a1a0a/, webp: /^52494646.{8}57454250/ }
const FITS = { cover: 'cover', contain: 'contain', stretch: 'fill' } as const
/** A strip that is thinner would be huge if all of it were scaled to cover the output. */
const MOST_OVERHANG = 8
/** How far interpolation reads around a pixel, on both sides together. */
const KERNEL_PIXELS = 6

/** Rounds down, as transformers' processors do. */
export function middleOf(picture: Size, { width, height }: Size): Region {
  return { left: (picture.width - width) >> 1, top: (picture.height - height) >> 1, width, height }
}

export class ImageReader {
  readonly #sharp: typeof sharp
  readonly #maxPixels: number
  readonly #output: Size
  readonly #resize: ResizeOptions & Size

  constructor(library: typeof sharp, settings: ImageSettings) {
    const { width, height, cropFraction, interpolation, resize, maxPixels } = settings
    const [r, g, b] = settings.background as [number, number, number]
    const kernel = interpolation === 'lanczos' ? 'lanczos3' : interpolation
    this.#sharp = library
    this.#maxPixels = maxPixels
    this.#output = { width, height }
    const uncropped = { width: Math.round(width / cropFraction), height: Math.round(height / cropFraction) }
    // A decoder that did most of the shrinking would blur fine detail, and a classifier's scores show that.
    this.#resize = { ...uncropped, fit: FITS[resize], kernel, background: { r, g, b }, fastShrinkOnLoad: false }
  }

  /** `file` is always a Buffer: sharp would take a string for a path. */
  async open(file: Buffer, row: number): Promise<Image> {
    const unreadable = (cause: unknown): never => {
      const [reason] = messageOf(cause).split('\n')
      throw invalidArgument(`file ${row} is not a readable JPEG, PNG or WebP image: ${reason}`)
    }
    const head = file.toString('hex', 0, 12)
    const [format] = Object.entries(SIGNATURES).find(([, signature]) => signature.test(head)) ?? []
    if (!format) unreadable(file.length === 0 ? 'it is empty' : `it starts with the bytes ${head}`)

    // As in Pillow, a decoder's warnings pass: many cameras write files that earn one.
    const source = () => this.#sharp(file, { autoOrient: true, failOn: 'truncated', limitInputPixels: false })
    const header = await source().metadata().catch(unreadable)
    if (header.format !== format) unreadable(`it is ${header.format}`)
    const { width, height } = header.autoOrient
    if (width * height > this.#maxPixels) {
      throw invalidArgument(`file ${row} has ${width} by ${height} pixels, but 'max_pixels' is ${this.#maxPixels}`)
    }

    // Grey has to become colour before it meets the background. For the others that would cost shrinking on load.
    const coloured = () => (header.channels < 3 ? source().pipelineColourspace('srgb') : source())
    const opaque = () => coloured().flatten({ background: this.#resize.background })
    const decoded = () => toPicture(opaque()).catch(unreadable)
    const resized = async (): Promise<Picture> => {
      const resize = this.#resize
      if (resize.fit !== 'cover') return toPicture(opaque().resize(resize)).catch(unreadable)
      // If sharp cropped, it would stop reading at the crop's edge, and miss that the file is cut short.
      const overhang = width / height / (resize.width / resize.height)
      if (Math.max(overhang, 1 / overhang) > MOST_OVERHANG) {
        return this.crop(await decoded(), { left: 0, top: 0, width, height })
      }
      return toPicture(opaque().resize(covering({ width, height }, resize))).catch(unreadable)
    }
    return { width, height, decoded, resized }
  }

  /** A region, resized. */
  crop({ rgb, width, height }: Picture, region: Region): Promise<Picture> {
    const whole = this.#sharp(rgb, { raw: { width, height, channels: 3 }, limitInputPixels: false })
    const resize = this.#resize
    if (resize.fit !== 'cover') return toPicture(whole.extract(region).resize(resize))
    const kept = shortened(region, resize)
    const scaled = covering(kept, resize)
    return toPicture(whole.extract(kept).resize(scaled).extract(middleOf(scaled, this.#output)))
  }
}

/** The side that overhangs is rounded down, as in transformers and torchvision. sharp would round it to the nearest. */
function covering({ width, height }: Size, resize: ResizeOptions & Size): ResizeOptions & Size {
  return {
    ...resize,
    width: Math.max(resize.width, Math.floor((resize.height * width) / height)),
    height: Math.max(resize.height, Math.floor((resize.width * height) / width)),
    fit: 'fill',
  }
}

/** Takes equal ends off a strip, since libvips cannot scale millions of pixels up. Only its middle is kept anyway. */
function shortened({ left, top, width, height }: Region, output: Size): Region {
  const endOf = (length: number, kept: number): number =>
    Math.max((length - Math.ceil(kept * MOST_OVERHANG) - KERNEL_PIXELS) >> 1, 0)
  const aspect = output.width / output.height
  const [x, y] = [endOf(width, height * aspect), endOf(height, width / aspect)]
  return { left: left + x, top: top + y, width: width - 2 * x, height: height - 2 * y }
}

async function toPicture(image: Sharp): Promise<Picture> {
  const { data, info } = await image.toColourspace('srgb').removeAlpha().raw().toBuffer({ resolveWithObject: true })
  return { rgb: data, width: info.width, height: info.height }
}
