// Different requests to take turns with. Equal ones would always share a batch, and hit a cache, as real ones do not.
import type { Tensor } from '@consort/tensor'
import type { Inputs } from '../inputs/index.ts'
import type { Tensors } from './sequential.ts'

const MOST_VARIANTS = 64
/** Of all the variants together, which are made before the load starts. */
const MOST_BYTES = 2 ** 24
/** Its multiples cover 0 to 1 evenly, and no two neighbours are close. */
const GOLDEN_RATIO = (Math.sqrt(5) - 1) / 2

/** The first is `inputs`. In the others, made-up lengths run from half of its own to one and a half times. */
export async function variantsOf({ inputs, vary }: Inputs): Promise<Tensors[]> {
  const variants = [inputs]
  const bytes = Object.values(inputs).reduce((sum, tensor) => sum + byteLengthOf(tensor), 0)
  const count = Math.min(MOST_VARIANTS, Math.floor(MOST_BYTES / bytes))
  for (let at = 1; vary && at < count; at++) variants.push(await vary(at, 0.5 + ((0.5 + at * GOLDEN_RATIO) % 1)))
  return variants
}

/** Gives the next variant on each call. */
export function inTurn(variants: readonly Tensors[]): () => Tensors {
  let next = 0
  return () => variants[next++ % variants.length]!
}

function byteLengthOf({ data }: Tensor): number {
  return Array.isArray(data) ? data.reduce((sum, element) => sum + element.length, 0) : data.byteLength
}
