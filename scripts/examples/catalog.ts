// What each example in models/ needs beside its committed files.
import { accumulatorGraph } from '../generate/accumulator.ts'
import { stepGraph } from '../generate/steps.ts'
import { Graph } from '../onnx/graph.ts'
import type { Source } from './hub.ts'
import type { Example } from './prepare.ts'
import { classifier, featureExtractor, wholeResnet } from './resnet.ts'
import { readWeights } from './weights.ts'

export const SOURCES = {
  resnet: {
    repository: 'timm/resnet18.a1_in1k',
    path: 'model.safetensors',
    byteLength: 46_807_446,
    sha256: '80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612',
  },
  // timm's repository has no class names. This config names the same ImageNet classes, in the same order.
  imagenetLabels: {
    repository: 'microsoft/resnet-50',
    path: 'config.json',
    byteLength: 69_556,
    sha256: 'a1be0f56d516d0b55f9844ce0fbfe5fb359195cba6c6c102d41ae6c202c84d5e',
  },
  minilm: {
    repository: 'Xenova/all-MiniLM-L6-v2',
    path: 'onnx/model.onnx',
    byteLength: 90_387_606,
    sha256: '759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e',
  },
  minilmTokenizer: {
    repository: 'Xenova/all-MiniLM-L6-v2',
    path: 'tokenizer.json',
    byteLength: 711_661,
    sha256: 'da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0',
  },
} satisfies Record<string, Source>

export const EXAMPLES: readonly Example[] = [
  {
    pipelines: ['ensemble_add_sub'],
    steps: ['adder', 'subtractor'],
    build: async () => ({
      'adder/1/model.onnx': stepGraph('adder', 'FP32', [-1, 16]),
      'subtractor/1/model.onnx': stepGraph('subtractor', 'FP32', [-1, 16]),
    }),
  },
  {
    pipelines: ['running_total'],
    steps: ['multiplier', 'accumulator'],
    build: async () => ({
      'multiplier/1/model.onnx': multiplier(),
      'accumulator/1/model.onnx': accumulatorGraph('FP32', [1], true),
    }),
  },
  {
    pipelines: ['image_classifier_ensemble', 'photo_labels'],
    steps: ['image_decoder', 'feature_extractor', 'classifier', 'top_labels', 'top_classes', 'label_lines'],
    async build(hub) {
      const labels = labelLines(await hub.read(SOURCES.imagenetLabels))
      const weights = readWeights(await hub.locate(SOURCES.resnet))
      return {
        'feature_extractor/1/model.onnx': featureExtractor(weights),
        'classifier/1/model.onnx': classifier(weights),
        'classifier/labels.txt': labels,
        'top_classes/labels.txt': labels,
      }
    },
  },
  {
    pipelines: ['region_labels'],
    steps: ['small_crops', 'large_crops', 'region_label', 'small_resnet', 'likeliest', 'is_unsure'],
    needs: ['image_classifier_ensemble'],
    build: async (hub) => ({
      'likeliest/labels.txt': labelLines(await hub.read(SOURCES.imagenetLabels)),
      'small_resnet/1/model.onnx': wholeResnet(readWeights(await hub.locate(SOURCES.resnet)), 128),
    }),
  },
  {
    pipelines: ['quick_label', 'careful_label', 'label_router'],
    steps: ['thumbnail', 'best_label'],
    needs: ['small_resnet'],
    needsPython: true,
    build: async (hub) => ({ 'best_label/1/labels.txt': labelLines(await hub.read(SOURCES.imagenetLabels)) }),
  },
  {
    pipelines: ['text_embedding'],
    steps: ['tokenizer', 'minilm', 'pooling'],
    build: async (hub) => ({
      'tokenizer/1/tokenizer.json': await hub.read(SOURCES.minilmTokenizer),
      'minilm/1/model.onnx': await hub.read(SOURCES.minilm),
    }),
  },
]

function multiplier(): Uint8Array {
  const graph = new Graph()
  const factors = ['INPUT0', 'INPUT1'].map((name) => graph.input(name, 'FP32', [-1, 1]))
  graph.output('OUTPUT0', 'FP32', [-1, 1], graph.node('Mul', factors))
  return graph.serialize()
}

/** One line for each class, with the first of its synonyms. Integer keys are listed in rising order. */
function labelLines(config: Buffer): string {
  const { id2label }: { id2label: Record<number, string> } = JSON.parse(config.toString())
  return Object.values(id2label)
    .map((synonyms) => `${synonyms.split(',')[0]}\n`)
    .join('')
}
