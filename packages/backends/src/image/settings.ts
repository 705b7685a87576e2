import { FLOAT_TYPES, type Define } from '../builtin/ports.ts'

export interface ImageSettings {
  readonly width: number
  readonly height: number
  readonly resize: 'cover' | 'contain' | 'stretch'
  /** The middle share of each side that is kept after resizing. */
  readonly cropFraction: number
  readonly interpolation: 'nearest' | 'linear' | 'cubic' | 'lanczos'
  /** Red, green and blue. */
  readonly background: readonly number[]
  readonly channels: 'RGB' | 'BGR' | 'L'
  readonly layout: 'CHW' | 'HWC'
  readonly scale: number
  /** For each channel, in the order of the output. */
  readonly mean: readonly number[]
  readonly std: readonly number[]
  readonly maxPixels: number
  readonly boxUnits: 'pixels' | 'fraction'
  readonly maxBoxes: number
}

const LONGEST_SIDE = 8192

export const defineImage: Define<ImageSettings> = (parameters, listed) => {
  const channels = parameters.choice('channels', ['RGB', 'BGR', 'L']) ?? 'RGB'
  const depth = channels.length
  const isBytes = listed('pixels')?.datatype === 'UINT8'
  const isLevel = (value: number) => Number.isInteger(value) && value >= 0 && value <= 255
  const isPositive = (value: number) => value > 0
  const settings: ImageSettings = {
    width: parameters.count('width', 1, LONGEST_SIDE) ?? 224,
    height: parameters.count('height', 1, LONGEST_SIDE) ?? 224,
    resize: parameters.choice('resize', ['cover', 'contain', 'stretch']) ?? 'cover',
    cropFraction: parameters.number('crop_fraction', 'a number from 0.25 to 1', (it) => it >= 0.25 && it <= 1) ?? 1,
    interpolation: parameters.choice('interpolation', ['nearest', 'linear', 'cubic', 'lanczos']) ?? 'cubic',
    background: parameters.numbers('background', 3, 'a whole number from 0 to 255', isLevel) ?? [255, 255, 255],
    channels,
    layout: parameters.choice('layout', ['CHW', 'HWC']) ?? 'CHW',
    scale: parameters.number('scale', 'a number above 0', isPositive) ?? (isBytes ? 1 : 1 / 255),
    mean: parameters.numbers('mean', depth, 'a number', () => true) ?? [0, 0, 0],
    std: parameters.numbers('std', depth, 'a number above 0', isPositive) ?? [1, 1, 1],
    maxPixels: parameters.count('max_pixels', 1, 10 ** 9) ?? 50_000_000,
    boxUnits: parameters.choice('box_units', ['pixels', 'fraction']) ?? 'pixels',
    maxBoxes: parameters.count('max_boxes', 1, 2 ** 20) ?? 256,
  }
  const refuseAll = (names: string[], problem: string): void => {
    for (const name of names) if (parameters.text(name) !== undefined) parameters.refuse(name, problem)
  }
  if (isBytes) refuseAll(['scale', 'mean', 'std'], "cannot apply, since 'pixels' is TYPE_UINT8")
  if (!listed('boxes')) refuseAll(['box_units', 'max_boxes'], `needs the input: add input { name: "boxes" }`)

  const { width, height, layout } = settings
  const dims = layout === 'CHW' ? [depth, height, width] : [height, width, depth]
  return {
    settings,
    maxBatchSize: 8,
    inputs: [
      { name: 'file', types: ['BYTES'], dims: [1] },
      { name: 'boxes', types: [...FLOAT_TYPES, 'INT32', 'INT64'], dims: [-1, 4], mustBeListed: true },
    ],
    outputs: [{ name: 'pixels', types: [...FLOAT_TYPES, 'UINT8'], dims: listed('boxes') ? [-1, ...dims] : dims }],
  }
}
