import type { ModelOutputs, ModelRequest } from 'consort'

export function execute({ inputs }: ModelRequest<{ token_vectors: 'FP32'; attention_mask: 'INT64' }>): ModelOutputs {
  const { token_vectors: vectors, attention_mask: mask } = inputs
  const [texts, tokens, width] = vectors.shape as [number, number, number]
  if (mask.shape[1] !== tokens) {
    const message = `attention_mask has ${mask.shape[1]} tokens, but token_vectors has ${tokens}`
    throw Object.assign(new Error(message), { code: 'INVALID_ARG' })
  }

  const embeddings = new Float32Array(texts * width)
  for (let text = 0; text < texts; text++) {
    // The sum points the same way as the mean, and only the direction is kept.
    const sum = embeddings.subarray(text * width, (text + 1) * width)
    for (let token = text * tokens; token < (text + 1) * tokens; token++) {
      if (mask.data[token] === 0n) continue
      for (let index = 0; index < width; index++) sum[index]! += vectors.data[token * width + index]!
    }
    const length = Math.hypot(...sum) || 1
    for (let index = 0; index < width; index++) sum[index]! /= length
  }
  return { embedding: { shape: [texts, width], data: embeddings } }
}
