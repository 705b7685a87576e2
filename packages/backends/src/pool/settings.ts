import { FLOAT_TYPES, MASK_TYPES, type Define } from '../builtin/ports.ts'

export interface PoolSettings {
  readonly mode: 'mean' | 'first' | 'last'
  readonly normalize: boolean
}

export const definePool: Define<PoolSettings> = (parameters, listed) => ({
  settings: {
    mode: parameters.choice('mode', ['mean', 'first', 'last']) ?? 'mean',
    normalize: parameters.flag('normalize') ?? true,
  },
  maxBatchSize: 32,
  inputs: [
    { name: 'token_vectors', types: FLOAT_TYPES, dims: [-1, -1] },
    { name: 'attention_mask', types: MASK_TYPES, dims: [-1], presence: 'optional' },
  ],
  outputs: [{ name: 'embedding', types: FLOAT_TYPES, dims: [listed('token_vectors')?.dims.at(-1) ?? -1] }],
})
