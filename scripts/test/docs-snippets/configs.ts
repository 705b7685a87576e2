// Configs that are whole models, loaded as they are printed.
import { readFileSync } from 'node:fs'
import sharp from 'sharp'
import { column, near, numbers, texts } from '../../../packages/runtime/test/built-in-support.ts'
import { javascript, tensor } from '../../../packages/runtime/test/support.ts'
import { accumulatorGraph } from '../../generate.ts'
import { fromRoot } from '../support.ts'
import { aimedAt, takeFrom } from './blocks.ts'
import { bothInOne, CLASSIFIER, FEATURES, IMAGE, SCORES, TAGGER } from './graphs.ts'

const config = (page, words?) => takeFrom(page)('protobuf', words)
const onnx = (bytes, version = 1) => ({ [`${version}/model.onnx`]: bytes })
const TOKENIZER = { 'tokenizer.json': readFileSync(fromRoot('models/tokenizer/1/tokenizer.json')) }

/** `ports` are those of the far side of the remote models. */
export const configModels = (ports) => ({
  labelled: {
    config: config('configuration', 'label_filename'),
    files: { ...onnx(bothInOne('scores')), 'labels.txt': SCORES.map((at) => `class ${at}`).join('\n') },
  },
  extractor: { config: 'max_batch_size: 8', files: onnx(FEATURES) },
  classifier: { config: 'max_batch_size: 8', files: onnx(CLASSIFIER, 2) },
  long_form: { config: config('configuration', 'ensemble_scheduling') },
  limited: { config: config('flow-control', 'max_inflight_requests') },
  ragged: { config: config('flow-control', 'allow_ragged_batch'), files: onnx(TAGGER) },
  total: { config: config('sequences', 'STATE_IN'), files: onnx(accumulatorGraph('FP32', [1], true)) },

  truncating: { config: config('built-in-steps', 'max_length'), files: TOKENIZER },
  ids_only: { config: config('built-in-steps', 'TYPE_INT32'), files: TOKENIZER },
  pixels: { config: config('built-in-steps', 'crop_fraction') },
  best: { config: config('built-in-steps', 'top_k') },

  embed: { config: aimedAt(ports, config('remote', 'embed/')) },
  resnet: { config: aimedAt(ports, config('remote', 'resnet/')) },
  squares: { config: aimedAt(ports, config('remote', 'squares/')) },
  writer: { config: aimedAt(ports, config('remote', 'writer/')) },
  vectors: { config: aimedAt(ports, config('remote', 'vectors/')) },
})

const serving = (route, alias) => `openai { routes: ["${route}"] aliases: ["${alias}"] }`

export const FAR_MODELS = {
  resnet50_trt: { config: 'max_batch_size: 32', files: onnx(bothInOne('logits')) },
  parrot: javascript('export const execute = ({ inputs }) => ({ text_output: inputs.text_input })', {
    maxBatchSize: 0,
    inputs: [tensor('text_input', 'BYTES')],
    outputs: [tensor('text_output', 'BYTES')],
    extra: serving('chat', 'Qwen/Qwen2.5-7B-Instruct'),
  }),
  constant: javascript('export const execute = () => ({ embedding: { shape: [2], data: [0.5, 2] } })', {
    maxBatchSize: 0,
    inputs: [tensor('text', 'BYTES')],
    outputs: [tensor('embedding', 'FP32', [2])],
    extra: serving('embeddings', 'sentence-transformers/all-MiniLM-L6-v2'),
  }),
}

export async function callConfigs(t, consort) {
  const outputs = async (...call) => (await consort.infer(...call)).outputs

  for (const name of ['long_form', 'limited']) {
    near(t, numbers((await outputs(name, { image: IMAGE })).scores), SCORES, 0.01, name)
  }
  const { scores } = await outputs('labelled', { pixels: IMAGE }, { classification: { scores: 1 } })
  t.match(texts(scores), [/:999:class 999$/])

  t.same(numbers((await outputs('ragged', { TOKENS: { shape: [1, 3], data: [10, 20, 30] } })).TAGS), [13, 23, 33])
  const add = async (value, flags) =>
    (await outputs('total', { INPUT0: column([value]) }, { sequence: { id: 7, ...flags } })).OUTPUT0.data[0]
  t.same([await add(2, { start: true }), await add(3, { end: true })], [2, 5])

  t.same((await outputs('truncating', { text: column(['cat '.repeat(300)]) })).input_ids.shape, [1, 256])
  // This tokenizer's file pads to 128.
  const padded = Int32Array.of(101, 4937, 102, ...Array(125).fill(0))
  t.strictSame(
    { ...(await outputs('ids_only', { text: column(['cat']) })) },
    { input_ids: { datatype: 'INT32', shape: [1, 128], data: padded } },
  )
  const white = sharp({ create: { width: 40, height: 30, channels: 3, background: 'white' } })
  const { pixels } = await outputs('pixels', { file: column([await white.png().toBuffer()]) })
  t.same(pixels.shape, [1, 3, 224, 224])
  near(t, [pixels.data[0]], [(1 - 0.485) / 0.229], 1e-5, 'red is normalised')
  const best = await outputs('best', {
    scores: { shape: [1, 4, 1], data: [2, 1, 4, 3] },
    candidates: { shape: [1, 4], data: [...'abcd'] },
  })
  t.same(texts(best.top_candidates), [...'cda'])

  t.same((await outputs('embed', { text: column(['a small cat']) })).embedding.shape, [1, 384])
  near(t, numbers((await outputs('resnet', { pixels: IMAGE })).logits), SCORES, 0.01, 'resnet')
  const streamed = async (model, inputs, read) => {
    const items = []
    for await (const result of consort.stream(model, inputs)) items.push(...read(result.outputs))
    return items
  }
  t.same(await streamed('squares', { count: { shape: [1], data: [2] } }, ({ square }) => numbers(square)), [1, 4])
  const messages = { shape: [1], data: ['[{"role": "user", "content": "Hello"}]'] }
  t.same(await streamed('writer', { messages }, ({ text_output }) => texts(text_output)), ['Hello'])
  t.same(numbers((await outputs('vectors', { text: column(['a', 'b']) })).embedding), [0.5, 2, 0.5, 2])
}
