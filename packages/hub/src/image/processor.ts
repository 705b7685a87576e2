// A preprocessor_config.json, as the parameters of the `image` step.
import { fieldsOf } from '@consort/protocol'
import { sizeOf, type Json } from '../files.ts'

export interface ImageParameters {
  readonly width: number
  readonly height: number
  readonly resize: 'cover' | 'stretch'
  readonly crop_fraction?: number
  readonly interpolation: string
  readonly scale: number | undefined
  readonly mean: string | undefined
  readonly std: string | undefined
}

/** By Pillow's numbers. */
const INTERPOLATIONS = ['nearest', 'lanczos', 'linear', 'cubic']
const [LINEAR, CUBIC] = [2, 3]

const square = (side: number) => ({ height: side, width: side })
const shortest = (side: number) => ({ shortest_edge: side })
const COMMON = { do_resize: true, do_rescale: true, do_normalize: true, image_mean: 0.5, image_std: 0.5 }
const CROPPED = { do_center_crop: true, crop_size: square(224) }
const MOBILE_NET = { ...CROPPED, resample: LINEAR, size: shortest(256) }
const CLIP = {
  ...CROPPED,
  resample: CUBIC,
  size: shortest(224),
  image_mean: [0.48145466, 0.4578275, 0.40821073],
  image_std: [0.26862954, 0.26130258, 0.27577711],
}

/** The processors whose steps are known, with what transformers takes for a setting that the file leaves out. */
const DEFAULTS: Readonly<Record<string, Json>> = {
  ViT: { resample: LINEAR, size: square(224) },
  DeiT: { ...CROPPED, resample: CUBIC, size: square(256) },
  Beit: { resample: CUBIC, size: square(224), crop_size: square(224) },
  Siglip: { resample: CUBIC, size: square(224) },
  ConvNext: { resample: CUBIC, size: shortest(384), crop_pct: 224 / 256 },
  MobileNetV1: MOBILE_NET,
  MobileNetV2: MOBILE_NET,
  Bit: CLIP,
  CLIP,
}
/** From this size on, ConvNeXt's processor does not crop. */
const CONVNEXT_UNCROPPED = 384

export function imageParameters(file: Json, modelType: string): ImageParameters {
  const type = String(file.image_processor_type ?? file.feature_extractor_type ?? modelType)
  const family = type.replace(/(ImageProcessor|FeatureExtractor)(Fast|Pil)?$/, '').toLowerCase()
  const [name, defaults] = Object.entries(DEFAULTS).find(([name]) => name.toLowerCase() === family) ?? []
  if (!defaults) {
    throw new Error(`Consort does not know its image processor, ${type}, but only ${Object.keys(DEFAULTS).join(', ')}`)
  }
  const given = Object.entries(file).filter(([, value]) => value !== null)
  const settings: Json = { ...COMMON, ...defaults, ...Object.fromEntries(given) }
  const interpolation = INTERPOLATIONS[Number(settings.resample)]
  if (!interpolation) throw cannotFollow('resample')
  if (!settings.do_resize) throw cannotFollow('do_resize')
  if (settings.do_pad) throw cannotFollow('do_pad')

  // A bare number is a square's side for some processors, and the shorter side for others.
  const sizeFrom = 'shortest_edge' in fieldsOf(defaults.size) ? shortest : square
  const size = typeof settings.size === 'number' ? sizeFrom(settings.size) : fieldsOf(settings.size)
  const crop = typeof settings.crop_size === 'number' ? square(settings.crop_size) : fieldsOf(settings.crop_size)
  const scale = settings.do_rescale ? Number(settings.rescale_factor ?? 1 / 255) : 1
  const list = (value: unknown) => (settings.do_normalize ? [value].flat().join(', ') : undefined)
  return {
    ...(name === 'ConvNext' ? convNextGeometry(size, settings) : geometry(size, settings.do_center_crop ? crop : size)),
    interpolation,
    scale: scale === 1 / 255 ? undefined : scale,
    mean: list(settings.image_mean),
    std: list(settings.image_std),
  }
}

function convNextGeometry(size: Json, settings: Json) {
  const side = sizeOf(size.shortest_edge)
  if (!side) throw cannotFollow('size')
  if (settings.do_center_crop) throw cannotFollow('do_center_crop')
  const resized = side < CONVNEXT_UNCROPPED ? shortest(Math.floor(side / Number(settings.crop_pct))) : square(side)
  return geometry(resized, square(side))
}

/** An image is resized to `size`, and its middle of the size `crop` is kept. */
function geometry(size: Json, crop: Json): Pick<ImageParameters, 'width' | 'height' | 'resize' | 'crop_fraction'> {
  const [width, height] = [sizeOf(crop.width), sizeOf(crop.height)]
  const [fullWidth, fullHeight] = [sizeOf(size.shortest_edge, size.width), sizeOf(size.shortest_edge, size.height)]
  if (!width || !height || !fullWidth || !fullHeight || size.longest_edge) throw cannotFollow('size')
  const fraction = width / fullWidth
  if (fraction > 1 || fraction < 0.25 || Math.round(height / fraction) !== fullHeight) throw cannotFollow('crop_size')
  const resize = size.shortest_edge ? 'cover' : 'stretch'
  return { width, height, resize, ...(fraction < 1 && { crop_fraction: Number(fraction.toFixed(6)) }) }
}

function cannotFollow(setting: string): Error {
  return new Error(`the image step cannot follow the '${setting}' of its preprocessor_config.json`)
}
