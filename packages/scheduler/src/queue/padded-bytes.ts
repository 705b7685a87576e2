import type { ModelConfig } from '@consort/config'
import { elementBytes, elementCount } from '@consort/tensor'
import type { Entry } from './entry.ts'

/** A worker holds padded texts as an array of references. */
const REFERENCE_BYTES = 8

/** What a worker allocates to pad these calls to one shape. */
export function paddedBytes({ padding, inputs, rules }: ModelConfig, members: readonly Entry[]): number {
  if (!padding || members.length < 2 || !rules?.joinsBatches) return 0
  const rows = members.reduce((sum, { rows }) => sum + rows, 0)
  return inputs.reduce((sum, { datatype }, index) => {
    if (!padding.elements[index] || !members[0]!.inputs[index]) return sum
    const shapes = members.map(({ inputs }) => inputs[index]!.shape)
    const longest = shapes.reduce((a, b) => a.map((size, axis) => Math.max(size, b[axis]!)))
    const bytesEach = datatype === 'BYTES' ? REFERENCE_BYTES : elementBytes(datatype)
    return sum + rows * elementCount(longest.slice(1)) * bytesEach
  }, 0)
}
