// What the examples in models/.large need beside their committed files. Set-up fetches it only when asked to.
import { crossEncoder } from './bert.ts'
import { languageModel } from './gpt2.ts'
import type { Source } from './hub.ts'
import { indexPassages, type Passage } from './passages.ts'
import type { Example } from './prepare.ts'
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
  gpt2: {
    repository: 'distilbert/distilgpt2',
    path: 'model.safetensors',
    byteLength: 352_824_413,
    sha256: 'e1ff18884359fe8beb795a5f414feb85a6ce3d929ad019c0d958c039d2b94a1b',
  },
  gpt2Tokenizer: {
    repository: 'distilbert/distilgpt2',
    path: 'tokenizer.json',
    byteLength: 1_355_256,
    sha256: '8414cab924d8b9b33013f0d221c5862f365ee9be39c5c2bfae8a5a9e970478a6',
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
      steps: ['prompt', 'gpt2_tokenizer', 'writer', 'distilgpt2', 'gpt2_decoder'],
      async build(hub) {
        const tokenizer = await hub.read(LARGE_SOURCES.gpt2Tokenizer)
        return {
          'gpt2_tokenizer/1/tokenizer.json': tokenizer,
          'gpt2_decoder/1/tokenizer.json': tokenizer,
          'distilgpt2/1/model.onnx': languageModel(readWeights(await hub.locate(LARGE_SOURCES.gpt2))),
        }
      },
    },
  ]
}
