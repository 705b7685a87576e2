// Image files to the pixels that a model takes.
import { decodeStrings, invalidArgument, type EncodedTensor } from '@consort/tensor'
import { BuiltInInstance, type BuiltInSource } from '../builtin/instance.ts'
import { checkAligned, loadLibrary, numbersOf, type Step } from '../builtin/step.ts'
import { readBoxes, toRegion } from './boxes.ts'
import { ImageReader } from './image-reader.ts'
import { pixelWriter } from './pixels.ts'
import type { ImageSettings } from './settings.ts'

export async function open({ settings, budgetBytes }: BuiltInSource<ImageSettings>): Promise<BuiltInInstance> {
  return new BuiltInInstance(await imageStep(settings), budgetBytes)
}

async function imageStep(settings: ImageSettings): Promise<Step> {
  const { default: sharp } = await loadLibrary('sharp', () => import('sharp'))
  // No file comes twice, so the cache would only hold memory that the budget does not see.
  sharp.cache(false)
  const reader = new ImageReader(sharp, settings)
  const write = pixelWriter(settings)
  const { width, height, channels, layout, boxUnits, maxBoxes } = settings
  const dims = layout === 'CHW' ? [channels.length, height, width] : [height, width, channels.length]

  function boxAxis({ shape }: EncodedTensor): number {
    const count = shape.at(-2)!
    if (count <= maxBoxes) return count
    throw invalidArgument(`input 'boxes' has ${count} boxes for a file, but 'max_boxes' is ${maxBoxes}`)
  }

  return {
    // One picture at a time, so that an instance holds one decoded image and one of libuv's threads.
    async run(inputs, wanted, allocate) {
      const { file, boxes } = inputs
      const rowAxes = file!.shape.slice(0, -1)
      if (boxes) checkAligned(inputs, 'boxes', 'file', rowAxes.length)
      const shape = boxes ? [...rowAxes, boxAxis(boxes), ...dims] : [...rowAxes, ...dims]
      const pixels = allocate('pixels', wanted.pixels ?? 'FP32', shape)
      const target = numbersOf(pixels)
      let written = 0
      for (const [row, bytes] of decodeStrings(file!.bytes).entries()) {
        const image = await reader.open(bytes, row)
        if (!boxes) {
          write(await image.resized(), target, written++)
          continue
        }
        const regions = readBoxes(boxes, row).map((box) => toRegion(box, image, boxUnits))
        const whole = await image.decoded()
        for (const region of regions) write(await reader.crop(whole, region), target, written++)
      }
      return { pixels }
    },
  }
}
