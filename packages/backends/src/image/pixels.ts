// A resized picture to its place in a tensor: the centre crop, the channels, their layout and their scaling.
import type { NumericArray } from '@consort/tensor'
import { middleOf, type Picture } from './image-reader.ts'
import type { ImageSettings } from './settings.ts'

/** Writes picture number `index` of `target`. */
export type WritePixels = (picture: Picture, target: NumericArray, index: number) => void

export function pixelWriter(settings: ImageSettings): WritePixels {
  const { width, height, channels, layout, scale, mean, std } = settings
  const depth = channels.length
  const [channelStride, pixelStride] = layout === 'CHW' ? [width * height, 1] : [1, depth]
  const planes = [...channels].map((name, channel) => ({
    source: 'RGB'.indexOf(name),
    values: Float64Array.from({ length: 256 }, (_, level) => (level * scale - mean[channel]!) / std[channel]!),
  }))

  return ({ rgb, ...size }, target, index) => {
    const { left, top } = middleOf(size, settings)
    planes.forEach(({ source, values }, channel) => {
      let to = index * depth * width * height + channel * channelStride
      for (let y = 0; y < height; y++) {
        const start = ((top + y) * size.width + left) * 3
        for (let from = start; from < start + width * 3; from += 3, to += pixelStride) {
          target[to] = values[source === -1 ? luma(rgb, from) : rgb[from + source]!]!
        }
      }
    })
  }
}

/** With the weights of ITU-R BT.601, which Pillow and OpenCV use. */
function luma(rgb: Buffer, at: number): number {
  return Math.round(0.299 * rgb[at]! + 0.587 * rgb[at + 1]! + 0.114 * rgb[at + 2]!)
}
