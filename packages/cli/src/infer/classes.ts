// `--top-k` for scores that the server did not classify: FP16, inner tensors, or all on a server that cannot.
import type { Tensor } from '@consort/tensor'
import { elementsOf, isFloat } from '../inputs/elements.ts'

/** The best `count` along the last axis, as a server gives them: `score:index`. Other types stay as they are. */
export function bestClasses(tensor: Tensor, count: number): Tensor {
  if (!isFloat(tensor.datatype)) return tensor
  const scores = Array.from(elementsOf(tensor) as ArrayLike<number>)
  const width = tensor.shape.at(-1) ?? 1
  const rank = (score: number) => (Number.isNaN(score) ? -Infinity : score)
  const data: Buffer[] = []
  for (let start = 0; start < scores.length; start += width) {
    const row = [...scores.slice(start, start + width).entries()].sort(([, a], [, b]) => rank(b) - rank(a) || 0)
    for (const [index, score] of row.slice(0, count)) data.push(Buffer.from(`${score.toFixed(6)}:${index}`))
  }
  return { datatype: 'BYTES', shape: [...tensor.shape.slice(0, -1), Math.min(count, width)], data }
}
