import { FLOAT_TYPES, MASK_TYPES, type Define } from '../builtin/ports.ts'

const MODES = ['mean', 'first', 'last', 'max', 'mean_sqrt_len', 'weighted_mean'] as const
export type PoolMode = (typeof MODES)[number]

export interface PoolSettings {
  /** Their results are concatenated. */
  readonly modes: readonly PoolMode[]
  readonly normalize: boolean
}

export const definePool: Define<PoolSettings> = (parameters, listed) => {
  const modes = parameters.choices('mode', MODES) ?? ['mean']
  const width = listed('token_vectors')?.dims.at(-1) ?? -1
  return {
    settings: { modes, normalize: parameters.flag('normalize') ?? true },
    maxBatchSize: 32,
    inputs: [
      { name: 'token_vectors', types: FLOAT_TYPES, dims: [-1, -1] },
      { name: 'attention_mask', types: MASK_TYPES, dims: [-1], isOptional: true },
      { name: 'text_mask', types: MASK_TYPES, dims: [-1], mustBeListed: true },
    ],
    outputs: [{ name: 'embedding', types: FLOAT_TYPES, dims: [width === -1 ? -1 : modes.length * width] }],
  }
}
