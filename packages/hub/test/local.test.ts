import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, utimesSync } from 'node:fs'
import { join } from 'node:path'
import t from 'tap'
import { Graph } from '../../../scripts/onnx/graph.ts'
import { PYTHON } from '../../../scripts/python.ts'
import { repository } from '../../runtime/test/support.ts'
import { parseSource } from '../dist/index.js'
import { add, embedder, embedderGraph, gguf, modules, writeFiles } from './support.ts'

const saved = (t, files) => writeFiles(join(repository(t), 'tiny'), files)
const configured = (changes) => ({ 'config.json': { ...embedder()['config.json'], ...changes } })
const stacked = (...types) => ({ 'modules.json': modules('Transformer', ...types), '1_Pooling/config.json': {} })
const image = (processor) => ({
  ...configured({ architectures: ['ViTForImageClassification'], model_type: 'vit' }),
  'preprocessor_config.json': processor,
})
const NO_ONNX = { 'onnx/model.onnx': undefined }
const POSSIBLE = /Consort can add embedders, cross-encoders, text classifiers, image classifiers and chat models/

/** A cross-encoder whose graph takes no `token_type_ids`. `logits` adds the node that gives its output. */
function scorer(logits, changes = {}) {
  const graph = new Graph()
  for (const name of ['input_ids', 'attention_mask']) graph.input(name, 'INT64', [-1, -1])
  graph.output('logits', 'FP32', [-1, 1], logits(graph))
  const config = { architectures: ['BertForSequenceClassification'], num_labels: 1, ...changes }
  return { ...configured(config), 'onnx/model.onnx': graph.serialize() }
}
const castFrom = (type) => (graph) => graph.node('Cast', [graph.constant(type, [1, 1], [1])], { to: 1 })
const dequantised = (graph) =>
  graph.node('DequantizeLinear', [graph.constant('INT8', [1, 1], [1]), graph.constant('FP32', [], [1])])

t.test('a model that cannot be reproduced is refused, and nothing is written', async (t) => {
  const cases = [
    [configured({ architectures: ['BertForTokenClassification'] }), POSSIBLE],
    [configured({ architectures: ['BertForMaskedLM'] }), /it is a BertForMaskedLM/],
    [configured({ architectures: ['T5Model'], is_encoder_decoder: true }), POSSIBLE],
    [configured({ architectures: ['GPT2LMHeadModel'] }), /-GGUF/],
    [{ 'config.json': undefined }, POSSIBLE],
    [{ ...NO_ONNX, 'a.gguf': gguf('bert.pooling_type') }, /a.gguf is an embedder or a reranker/],
    [{ 'config.json': '{' }, /its config.json is not JSON/],
    [{ 'tokenizer_config.json': { chat_template: '{{ x }}' } }, /the chat template/],
    [{ 'adapter_config.json': {} }, /its adapter/],
    [{ ...stacked('Pooling'), 'config_sentence_transformers.json': { model_type: 'SparseEncoder' } }, POSSIBLE],
    [stacked(), /no Pooling module/],
    [stacked('WeightedLayerPooling', 'Pooling'), /its module WeightedLayerPooling/],
    [stacked('Pooling', 'Router'), /its module Router/],
    [{ 'modules.json': [{ type: 'custom_st.Transformer', path: '' }] }, /its module custom_st.Transformer/],
    [{ 'modules.json': [{ ...modules('Transformer')[0], path: '../tiny' }] }, /outside folder/],
    [{ ...stacked('Pooling'), '1_Pooling/config.json': { pooling_mode: 'median' } }, /pooling mode 'median'/],
    [{ ...stacked('Pooling'), 'sentence_bert_config.json': { query_length: 8 } }, /'query_length'/],
    [{ ...stacked('Pooling'), 'sentence_bert_config.json': { modality_config: { message: {} } } }, /plain text/],
    [
      { ...stacked('Pooling', 'Normalize'), '2_Normalize/config.json': { module_input_name: 'x' } },
      /module_input_name/,
    ],
    [{ ...stacked('Pooling', 'Dense'), '2_Dense/config.json': { activation_function: 'my.Tanh' } }, /my.Tanh/],
    [{ ...stacked('Pooling', 'Dense'), '2_Dense/pytorch_model.bin': '' }, /Dense has no model.safetensors.*pickled/],
    [{ ...NO_ONNX, 'pytorch_model.bin': '' }, /no ONNX file, and it has no model.safetensors.*pickled/],
    [{ 'onnx/model.onnx': embedderGraph(1, { mask: 'position_ids' }) }, /needs the input 'position_ids'/],
    [{ 'onnx/model.onnx': embedderGraph(1, { length: 8 }) }, /the input 'input_ids' as INT64 \[-1, ?8\]/],
    [{ 'onnx/model.onnx': embedderGraph(1, { weights: '../vocab.txt' }) }, /inside its own folder/],
    [{ 'onnx/model.onnx': embedderGraph(1, { weights: 'lost' }) }, /no file onnx\/lost/],
    [scorer(castFrom('FP16')), /onnx\/model.onnx is quantised, or in half precision/],
    [scorer(dequantised), /onnx\/model.onnx is quantised/],
    [scorer(castFrom('FP32'), { type_vocab_size: 2 }), /has no input 'token_type_ids'/],
    [configured({ hidden_size: 3 }), /the output 'last_hidden_state'/],
    [configured({ architectures: ['BertForSequenceClassification'] }), /no output 'logits'/],
    [{ 'vocab.txt': `version https://git-lfs.github.com/spec/v1\noid sha256:${'0'.repeat(64)}\nsize 9\n` }, /LFS/],
    [image({ image_processor_type: 'LevitImageProcessor' }), /does not know its image processor/],
    [image({ do_resize: false }), /'do_resize'/],
    [image({ do_center_crop: true, crop_size: 300 }), /'crop_size'/],
  ]
  const folder = repository(t)
  for (const [files, says] of cases)
    await t.rejects(add(saved(t, { ...embedder(), ...files }), folder), says, String(says))
  t.same(readdirSync(folder), [])
})

t.test('a graph needs no token_type_ids if its model has only one type', async (t) => {
  const source = saved(t, { ...embedder(), ...scorer(castFrom('FP32'), { type_vocab_size: 1 }) })
  t.equal((await add(source, repository(t))).task, 'reranker')
})

t.test('an export says what to install', async (t) => {
  const folder = repository(t)
  const source = saved(t, { ...embedder(), ...NO_ONNX, 'model.safetensors': '' })
  await t.rejects(add(source, folder, { python: PYTHON }), `Run \`${PYTHON} -m pip install torch transformers`)
  await t.rejects(add(source, folder, { python: './nowhere' }), /exported once with Python, but --python must name/)
  t.same(readdirSync(folder), [])
})

t.test('nothing is overwritten, and of two models with one name only one is added', async (t) => {
  const source = saved(t, embedder())
  const folder = writeFiles(repository(t), { 'tiny_row/config.pbtxt': 'mine', own: 'mine' })
  await t.rejects(add(source, folder), /tiny_row exists already/)
  await t.rejects(add(source, folder, { as: 'own' }), /own exists already/)
  for (const as of ['../up', '.hidden', 'a b']) await t.rejects(add(source, folder, { as }), /cannot be a model's name/)
  t.same(readdirSync(folder, { recursive: true }).sort(), ['own', 'tiny_row', 'tiny_row/config.pbtxt'])

  const outcomes = await Promise.allSettled([1, 2].map(() => add(source, folder, { as: 'same' })))
  t.same(outcomes.map(({ status }) => status).sort(), ['fulfilled', 'rejected'])
  t.equal(readdirSync(folder).filter((name) => name.startsWith('same')).length, 5)
})

t.test('the hidden folder of a process that was killed is removed a day later', async (t) => {
  const folder = repository(t)
  for (const name of ['.consort-add-old', '.consort-add-new']) mkdirSync(join(folder, name))
  utimesSync(join(folder, '.consort-add-old'), 0, 0)
  await add(saved(t, { 'a.gguf': gguf('') }), folder)
  t.same(readdirSync(folder), ['.consort-add-new', 'tiny'])
})

t.test('a GGUF file is not copied, and the model outlives it', async (t) => {
  const files = { 'my chat.gguf': gguf('whole'), 'big-00002-of-00002.gguf': gguf('second'), 'model.onnx': 'other' }
  const [source, folder] = [saved(t, files), repository(t)]
  await add(join(source, 'my chat.gguf'), folder)
  t.equal(statSync(join(folder, 'my-chat/1/model.gguf')).ino, statSync(join(source, 'my chat.gguf')).ino)
  await t.rejects(add(join(source, 'model.onnx'), folder), /model.onnx is not a GGUF file/)
  await t.rejects(add(join(source, 'big-00002-of-00002.gguf'), folder), /big-00001-of-00002.gguf is missing/)
  writeFiles(source, { 'big-00001-of-00002.gguf': gguf('first') })
  await add(join(source, 'big-00002-of-00002.gguf'), folder)
  rmSync(source, { recursive: true })
  t.equal(readFileSync(join(folder, 'my-chat/1/model.gguf'), 'utf8'), gguf('whole'))
  t.equal(readFileSync(join(folder, 'big/1/model-00001-of-00002.gguf'), 'utf8'), gguf('first'))
})

t.test('a source is a path or a hub id', async (t) => {
  const snapshot = writeFiles(join(repository(t), 'models--a--b/snapshots/0123'), embedder())
  t.match(parseSource(`${snapshot}:Q8_0`), { kind: 'folder', name: 'b', id: 'a/b', quantisation: 'Q8_0' })
  t.match(parseSource('gpt2'), { kind: 'hub', name: 'gpt2', revision: 'main' })
  for (const text of ['./lost', 'lost.gguf', 'a/lost.gguf']) t.throws(() => parseSource(text), /no such file or folder/)
  for (const text of ['', 'a/b/c', 'https://huggingface.co/a/b', 'a/b@../c', 'a/b@c:d@e', 'a/b:']) {
    t.throws(() => parseSource(text), /not of the form OWNER\/NAME/, text)
  }
})
