// A vector for each token to one for the text.
import { BuiltInInstance, type BuiltInSource } from '../builtin/instance.ts'
import { checkAligned, numbersOf, type Step } from '../builtin/step.ts'
import type { PoolMode, PoolSettings } from './settings.ts'

interface Token {
  readonly vector: Float32Array | Float64Array
  /** From 1, among the tokens of its row that are not padding. */
  readonly position: number
}

/** Each writes to zeros, and gets at least one token. */
const POOLERS: Record<PoolMode, (tokens: readonly Token[], target: Float64Array) => void> = {
  first: (tokens, target) => target.set(tokens[0]!.vector),
  last: (tokens, target) => target.set(tokens.at(-1)!.vector),
  mean: (tokens, target) => addWeighted(tokens, target, () => 1 / tokens.length),
  mean_sqrt_len: (tokens, target) => addWeighted(tokens, target, () => 1 / Math.sqrt(tokens.length)),
  weighted_mean(tokens, target) {
    const total = tokens.reduce((sum, { position }) => sum + position, 0)
    addWeighted(tokens, target, ({ position }) => position / total)
  },
  max(tokens, target) {
    target.fill(-Infinity)
    for (const { vector } of tokens) {
      for (let index = 0; index < target.length; index++) target[index] = Math.max(target[index]!, vector[index]!)
    }
  },
}

export function open({ settings, budgetBytes }: BuiltInSource<PoolSettings>): BuiltInInstance {
  return new BuiltInInstance(poolStep(settings), budgetBytes)
}

function poolStep({ modes, normalize }: PoolSettings): Step {
  return {
    run(inputs, wanted, allocate) {
      const { shape, bytes } = inputs.token_vectors!
      const [attentionMask, textMask] = ['attention_mask', 'text_mask'].map((name) => {
        if (inputs[name]) checkAligned(inputs, name, 'token_vectors', shape.length - 1)
        return inputs[name] && numbersOf(inputs[name])
      })
      const [length, width] = shape.slice(-2) as [number, number]
      const embedding = allocate('embedding', wanted.embedding ?? 'FP32', shape.toSpliced(-2, 2, modes.length * width))
      if (bytes.length === 0) return { embedding }

      const vectors = numbersOf(inputs.token_vectors!) as Token['vector']
      const rows = numbersOf(embedding) as Token['vector']
      const pooled = new Float64Array(modes.length * width)
      for (let row = 0; row * pooled.length < rows.length; row++) {
        const tokens: Token[] = []
        for (let at = row * length, position = 0; at < (row + 1) * length; at++) {
          if (attentionMask && !attentionMask[at]) continue
          position++
          if (!textMask || textMask[at])
            tokens.push({ vector: vectors.subarray(at * width, (at + 1) * width), position })
        }
        if (tokens.length === 0) continue
        pooled.fill(0)
        modes.forEach((mode, at) => POOLERS[mode](tokens, pooled.subarray(at * width, (at + 1) * width)))
        if (normalize) scaleToUnitLength(pooled)
        rows.set(pooled, row * pooled.length)
      }
      return { embedding }
    },
  }
}

function addWeighted(tokens: readonly Token[], target: Float64Array, weightOf: (token: Token) => number): void {
  for (const token of tokens) {
    const [{ vector }, weight] = [token, weightOf(token)]
    for (let index = 0; index < target.length; index++) target[index]! += weight * vector[index]!
  }
}

function scaleToUnitLength(vector: Float64Array): void {
  const length = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0)) || 1
  for (let index = 0; index < vector.length; index++) vector[index]! /= length
}
