// A request for each of the main ensembles in models/.
import type { TensorLike } from 'consort/client'
import sharp from 'sharp'
import { sampleFloats } from './workloads.ts'

export type Inputs = Readonly<Record<string, TensorLike>>

const single = (element: string | Uint8Array): TensorLike => ({ datatype: 'BYTES', shape: [1, 1], data: [element] })

export const EXAMPLE_INPUTS: Readonly<Record<string, () => Inputs | Promise<Inputs>>> = {
  ensemble_add_sub: () => {
    const INPUT0 = sampleFloats([1, 16])
    return { INPUT0, INPUT1: { ...INPUT0, data: INPUT0.data.toReversed() } }
  },
  text_embedding: () => ({ text: single('One call to the server does the work of three, and moves less data.') }),
  image_classifier_ensemble: () => ({ input_image: sampleFloats([1, 3, 224, 224]) }),
  photo_labels: async () => ({ file: single(await jpeg(640, 480)) }),
  quick_label: async () => ({ file: single(await jpeg(640, 480)) }),
}

function jpeg(width: number, height: number): Promise<Buffer> {
  const ripples = Uint8Array.from({ length: width * height * 3 }, (_, index) => 128 + 100 * Math.sin(index / 50))
  return sharp(ripples, { raw: { width, height, channels: 3 } })
    .jpeg()
    .toBuffer()
}
