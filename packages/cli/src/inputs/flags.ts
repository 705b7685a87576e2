// The flags that say what to send. This file is all that a command's declaration imports.
import { InvalidArgumentError, Option, type Command } from 'commander'
import { integer, nonEmpty } from '../values.ts'

const PIXEL_SCALES = ['0..1', '0..255', '-1..1', 'imagenet'] as const
export type PixelScale = (typeof PIXEL_SCALES)[number]

export interface InputFlags {
  readonly input?: readonly string[]
  readonly request?: string
  readonly random?: boolean
  readonly seed?: number
  readonly shape?: readonly { readonly name: string | undefined; readonly sizes: readonly number[] }[]
  readonly batch?: number
  readonly pixels?: PixelScale
}

export function addInputFlags(command: Command): Command {
  return command
    .option('-i, --input <name=value>', 'text, numbers, JSON, @FILE or -; again for a row', append)
    .option('--request <file>', 'a KServe request or a flat object, as JSON', nonEmpty)
    .option('--random', 'make up the inputs that are not given')
    .option('--seed <n>', 'for --random (default: 0)', integer(0, 2 ** 32 - 1))
    .option('--shape <name=sizes>', "an input's shape, such as ids=1,128", addShape)
    .option('--batch <rows>', 'how many rows; one given row is repeated', integer(1, 2 ** 20))
    .addOption(new Option('--pixels <scale>', '0..1, 0..255, -1..1 or imagenet').argParser(pixelScale))
}

function pixelScale(text: string): PixelScale {
  const scale = PIXEL_SCALES.find((name) => name === text)
  if (scale) return scale
  throw new InvalidArgumentError(`Use one of ${PIXEL_SCALES.join(', ')}.`)
}

function append(text: string, earlier: readonly string[] = []): string[] {
  return [...earlier, text]
}

function addShape(text: string, earlier: InputFlags['shape'] = []): InputFlags['shape'] {
  const [, name, sizes] = /^(?:(.+)[=:])?\[?(\d{1,10}(?:(?:, ?|x)\d{1,10})*)\]?$/.exec(text) ?? []
  if (sizes === undefined) throw new InvalidArgumentError('Use NAME=SIZES, such as ids=1,128.')
  return [...earlier, { name, sizes: sizes.split(/[,x]/).map(Number) }]
}
