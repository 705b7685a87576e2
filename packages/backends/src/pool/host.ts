// A vector for each token to one for the text.
import { BuiltInInstance, type BuiltInSource } from '../builtin/instance.ts'
import { checkAligned, numbersOf, type Step } from '../builtin/step.ts'
import type { PoolSettings } from './settings.ts'

export function open({ settings, budgetBytes }: BuiltInSource<PoolSettings>): BuiltInInstance {
  return new BuiltInInstance(poolStep(settings), budgetBytes)
}

function poolStep({ mode, normalize }: PoolSettings): Step {
  return {
    run(inputs, wanted, allocate) {
      const { shape, bytes } = inputs.token_vectors!
      if (inputs.attention_mask) checkAligned(inputs, 'attention_mask', 'token_vectors', shape.length - 1)
      const embedding = allocate('embedding', wanted.embedding ?? 'FP32', shape.toSpliced(-2, 1))
      if (bytes.length === 0) return { embedding }

      const [tokens, width] = shape.slice(-2) as [number, number]
      const vectors = numbersOf(inputs.token_vectors!) as Float32Array | Float64Array
      const mask = inputs.attention_mask && numbersOf(inputs.attention_mask)
      const pooled = numbersOf(embedding)
      const sum = new Float64Array(width)
      for (let row = 0; row * width < pooled.length; row++) {
        sum.fill(0)
        let count = 0
        for (let at = 0; at < tokens && (mode === 'mean' || count === 0); at++) {
          const token = row * tokens + (mode === 'last' ? tokens - 1 - at : at)
          if (mask && !mask[token]) continue
          for (let index = 0; index < width; index++) sum[index]! += vectors[token * width + index]!
          count++
        }
        // The sum points the same way as the mean.
        const divisor = (normalize ? lengthOf(sum) : count) || 1
        for (let index = 0; index < width; index++) pooled[row * width + index] = sum[index]! / divisor
      }
      return { embedding }
    },
  }
}

function lengthOf(vector: Float64Array): number {
  let squares = 0
  for (let index = 0; index < vector.length; index++) squares += vector[index]! * vector[index]!
  return Math.sqrt(squares)
}
