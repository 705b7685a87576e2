// What the examples in models/.large need beside their committed files. Set-up fetches it only when asked to.
import { readFileSync } from 'node:fs'
import { crossEncoder } from './bert.ts'
import type { Source } from './hub.ts'
import { indexPassages, type Passage } from './passages.ts'
import type { Example } from './prepare.ts'
import { smolLm, smolLmRecipe } from './smollm.ts'
import { readWeights } from './weights.ts'

export const LARGE_SOURCES = {
  crossEncoder: {
    repository: 'cross-encoder/ms-marco-MiniLM-L6-v2',
    path: 'model.safetensors',
    byteLength: 90_870_598,
    sha256: '821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae',
  },
  crossEncoderTokenizer: {
    repository: 'cross-encoder/ms-marco-MiniLM-L6-v2',
    path: 'tokenizer.json',
    byteLength: 711_396,
    sha256: 'd241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66',
  },
} satisfies Record<string, Source>

/** `repository` has the other examples. */
export function largeExamples(passages: readonly Passage[], repository: string): Example[] {
  return [
    {
      pipelines: ['relevance'],
      steps: ['pair_tokenizer', 'cross_encoder'],
      build: async (hub) => ({
        'pair_tokenizer/1/tokenizer.json': await hub.read(LARGE_SOURCES.crossEncoderTokenizer),
        'cross_encoder/1/model.onnx': crossEncoder(readWeights(await hub.locate(LARGE_SOURCES.crossEncoder))),
      }),
    },
    {
      pipelines: ['search'],
      steps: ['passage_index', 'best_first'],
      needs: ['text_embedding'],
      madeFrom: JSON.stringify(passages),
      build: async () => ({ 'passage_index/1/passages.json': await indexPassages(passages, repository) }),
    },
    {
      pipelines: ['answer'],
      steps: ['conversation', 'prompt', 'smollm'],
      madeFrom: smolLmRecipe(),
      build: async (hub) => ({ 'smollm/1/model.gguf': readFileSync(await smolLm('Q8_0', hub)) }),
    },
  ]
}
