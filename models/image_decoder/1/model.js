/** @import { ModelOutputs, ModelRequest } from 'consort' */
import sharp from 'sharp'

// As the weights were evaluated: the middle 95% of the image, with ImageNet's statistics for each channel.
const SIDE = 224
const MARGIN = 6
const CHANNELS = [
  { mean: 0.485, deviation: 0.229 },
  { mean: 0.456, deviation: 0.224 },
  { mean: 0.406, deviation: 0.225 },
]

const FORMATS = ['jpeg', 'png', 'webp']
const MAX_PIXELS = 100_000_000

/**
 * @param {ModelRequest<{ file: 'BYTES' }>} request
 * @returns {Promise<ModelOutputs>}
 */
export async function execute({ inputs }) {
  const images = await Promise.all(inputs.file.data.map(decode))
  const pixels = new Float32Array(images.length * CHANNELS.length * SIDE * SIDE)
  let next = 0
  for (const rgb of images) {
    for (const [channel, { mean, deviation }] of CHANNELS.entries()) {
      for (let index = channel; index < rgb.length; index += CHANNELS.length) {
        pixels[next++] = (Number(rgb[index]) / 255 - mean) / deviation
      }
    }
  }
  return { pixels: { shape: [images.length, CHANNELS.length, SIDE, SIDE], data: pixels } }
}

/**
 * Gives SIDE by SIDE pixels of interleaved RGB.
 * @param {Uint8Array} file
 * @param {number} index
 */
async function decode(file, index) {
  try {
    const image = sharp(file, { autoOrient: true, limitInputPixels: MAX_PIXELS })
    const { format } = await image.metadata()
    if (!FORMATS.includes(format)) throw new Error(`it is ${format}`)
    return await image
      .flatten({ background: 'white' })
      .resize(SIDE + 2 * MARGIN, SIDE + 2 * MARGIN, { fit: 'cover', kernel: 'cubic' })
      .extract({ left: MARGIN, top: MARGIN, width: SIDE, height: SIDE })
      .toColourspace('srgb')
      .raw()
      .toBuffer()
  } catch (error) {
    const message = `file ${index} is not a readable JPEG, PNG or WebP image: ${/** @type {Error} */ (error).message}`
    throw Object.assign(new Error(message), { code: 'INVALID_ARG' })
  }
}
