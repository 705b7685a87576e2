import { mkdirSync, readdirSync, readFileSync, truncateSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fromHalf, toHalf } from '@consort/tensor'
import t from 'tap'
import { checkConvertible, convertToGguf } from '../src/gguf/convert.ts'
import { ENCODINGS } from '../src/gguf/encodings.ts'
import { readSafetensors } from '../src/safetensors.ts'

const CONFIG = {
  architectures: ['LlamaForCausalLM'],
  model_type: 'llama',
  hidden_size: 32,
  num_attention_heads: 8,
  num_key_value_heads: 2,
  num_hidden_layers: 1,
  intermediate_size: 5,
  vocab_size: 6,
  eos_token_id: [0, 4],
  rope_parameters: { rope_type: 'default', rope_theta: 500 },
}
const TOKENIZER = {
  added_tokens: [
    { id: 0, content: '<end>', special: true },
    { id: 4, content: '<tool>', special: false },
  ],
  pre_tokenizer: { pretokenizers: [{ type: 'Digits', individual_digits: true }, { type: 'ByteLevel' }] },
  decoder: { type: 'ByteLevel' },
  model: { type: 'BPE', vocab: { Ġa: 3, Ġ: 1, a: 2 }, merges: [['Ġ', 'a']] },
}
const SHAPES = {
  'model.embed_tokens': [6, 32],
  'model.layers.0.input_layernorm': [32],
  'model.layers.0.self_attn.q_proj': [32, 32],
  'model.layers.0.self_attn.k_proj': [8, 32],
  'model.layers.0.self_attn.v_proj': [8, 32],
  'model.layers.0.self_attn.o_proj': [32, 32],
  'model.layers.0.post_attention_layernorm': [32],
  'model.layers.0.mlp.gate_proj': [5, 32],
  'model.layers.0.mlp.up_proj': [5, 32],
  'model.layers.0.mlp.down_proj': [32, 5],
  'model.norm': [32],
  lm_head: [6, 32],
}

/** Every element is the number of its row, or in a vector its own. */
function safetensors(shapes, dtype = 'BF16') {
  const [index, parts] = [{ __metadata__: { format: 'pt' } }, []]
  let end = 0
  for (const [name, shape] of shapes) {
    const [rows, columns = 1] = shape
    const values = Float32Array.from({ length: rows * columns }, (_, at) => Math.floor(at / columns))
    const half = (value) => toHalf(dtype === 'F16' ? 'FP16' : 'BF16', value)
    const data = dtype === 'F32' ? values : Uint16Array.from(values, half)
    index[`${name}.weight`] = { dtype, shape, data_offsets: [end, (end += data.byteLength)] }
    parts.push(Buffer.from(data.buffer))
  }
  const head = Buffer.from(JSON.stringify(index))
  return Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(head.length)).buffer), head, ...parts])
}

const root = t.testdir()
let folders = 0
function model({ config = {}, tokenizer = {}, shapes = {}, files = {} } = {}) {
  const folder = join(root, String(folders++))
  mkdirSync(folder)
  const all = {
    'config.json': { ...CONFIG, ...config },
    'tokenizer.json': { ...TOKENIZER, ...tokenizer },
    'tokenizer_config.json': { eos_token: { content: '<end>' }, chat_template: '{{ messages }}' },
    'model.safetensors': safetensors(Object.entries({ ...SHAPES, ...shapes }).filter(([, shape]) => shape)),
    ...files,
  }
  for (const [name, content] of Object.entries(all))
    if (content) writeFileSync(join(folder, name), Buffer.isBuffer(content) ? content : JSON.stringify(content))
  return folder
}

async function convert(folder, type = 'F32') {
  await convertToGguf(folder, join(folder, 'out/model.gguf'), type)
  return readFileSync(join(folder, 'out/model.gguf'))
}

function parse(file) {
  let at = 8
  const next = (method, bytes) => Number(file[method]((at += bytes) - bytes))
  const [u32, u64] = [() => next('readUInt32LE', 4), () => next('readBigUInt64LE', 8)]
  const text = (length = u64()) => file.toString('utf8', at, (at += length))
  const list = (length, read) => Array.from({ length }, () => read())
  const array = (type = u32()) => list(u64(), readers[type])
  const readers = { 4: u32, 5: u32, 6: () => next('readFloatLE', 4), 7: () => next('readUInt8', 1), 8: text, 9: array }
  const [tensorCount, pairCount] = [u64(), u64()]
  const metadata = Object.fromEntries(list(pairCount, () => [text(), readers[u32()]()]))
  const tensors = Object.fromEntries(
    list(tensorCount, () => [text(), { dims: list(u32(), u64), type: u32(), at: u64() }]),
  )
  const data = file.subarray(Math.ceil(at / 32) * 32)
  /** The first element of each row of an F32 matrix. */
  const rows = (name, { dims, at } = tensors[name]) =>
    Array.from({ length: dims[1] }, (_, row) => data.readFloatLE(at + 4 * row * dims[0]))
  return { metadata, tensors, rows }
}

t.test('a Llama keeps its sizes, tokens and template, and its rotary halves become pairs', async (t) => {
  const { metadata, tensors, rows } = parse(await convert(model()))
  t.hasStrict(metadata, {
    'llama.attention.head_count_kv': 2,
    'llama.rope.dimension_count': 4,
    'llama.rope.freq_base': 500,
    'tokenizer.ggml.tokens': ['<end>', 'Ġ', 'a', 'Ġa', '<tool>', '[PAD5]'],
    'tokenizer.ggml.token_type': [3, 1, 1, 1, 4, 5],
    'tokenizer.ggml.merges': ['Ġ a'],
    'tokenizer.ggml.eos_token_id': 0,
    'tokenizer.ggml.eot_token_id': 4,
    'tokenizer.chat_template': '{{ messages }}',
  })
  t.equal(Object.keys(tensors).length, 12)
  t.strictSame(rows('blk.0.attn_k.weight'), [0, 2, 1, 3, 4, 6, 5, 7])
  t.strictSame(rows('blk.0.attn_q.weight').slice(-4), [28, 30, 29, 31])
  t.strictSame(rows('blk.0.attn_v.weight'), [0, 1, 2, 3, 4, 5, 6, 7])
  t.strictSame(rows('output.weight'), [0, 1, 2, 3, 4, 5])
})

t.test('vectors stay F32, rows that are not whole blocks are F16, and every tensor is aligned', async (t) => {
  const tied = model({ config: { tie_word_embeddings: true }, shapes: { lm_head: null } })
  const tensors = Object.values(parse(await convert(tied, 'Q8_0')).tensors)
  t.strictSame(
    tensors.map(({ type }) => type),
    [8, 0, 8, 8, 8, 8, 0, 8, 8, 1, 0],
  )
  t.ok(tensors.every(({ at }) => at % 32 === 0))
})

t.test('shards of any float type give the same file', async (t) => {
  const shapes = Object.entries(SHAPES)
  const files = {
    'model.safetensors': null,
    'model.safetensors.index.json': { weight_map: { some: 'a.safetensors', other: 'b.safetensors' } },
    'a.safetensors': safetensors(shapes.slice(5), 'F32'),
    'b.safetensors': safetensors(shapes.slice(0, 5), 'F16'),
  }
  t.ok((await convert(model({ files }))).equals(await convert(model())))
})

t.test('halves are rounded to the nearest, and of two to the even one', async (t) => {
  for (const [type, datatype, end] of [
    ['F16', 'FP16', 0x7bff],
    ['BF16', 'BF16', 0x7f7f],
  ]) {
    const values = new Float32Array(4 * end)
    for (let bits = 0; bits < end; bits++) {
      const [low, gap] = [fromHalf(datatype, bits), fromHalf(datatype, bits + 1) - fromHalf(datatype, bits)]
      values.set([-low, low + gap * 0.49, low + gap / 2, -low - gap * 0.51], 4 * bits)
    }
    t.equal(
      ENCODINGS[type].encode(values).findIndex((bits, at) => bits !== toHalf(datatype, values[at])),
      -1,
      type,
    )
  }
  t.throws(() => ENCODINGS.F16.encode(Float32Array.of(-65520)), /-65520 does not fit in F16/)
})

t.test('Q8_0 scales each block by its largest element, and rounds a half away from zero', async (t) => {
  const values = new Float32Array(64)
  values.set([-254, 5, -5, 0.9, 100])
  const blocks = ENCODINGS.Q8_0.encode(values)
  t.strictSame([...blocks], [0x00, 0x40, -127, 3, -3, 0, 50, ...Array(27 + 34).fill(0)])
})

t.test('what would not be exact is refused, with the way to go on', async (t) => {
  const early = [
    [{ config: { model_type: 'qwen2', architectures: ['Qwen2ForCausalLM'] } }, /architecture is Qwen2ForCausalLM/],
    [{ config: { rope_scaling: { factor: 8 } } }, /rope_scaling to {"factor":8}/],
    [{ config: { rope_parameters: { rope_type: 'llama3' } } }, /rope_type to "llama3"/],
    [{ config: { attention_bias: true } }, /attention_bias/],
    [{ config: { hidden_size: null } }, /no positive hidden_size/],
    [{ config: { vocab_size: 4 } }, /has the id 4/],
    [{ config: { eos_token_id: [1, 2, 3] } }, /more than three/],
    [{ tokenizer: { model: { ...TOKENIZER.model, byte_fallback: true } } }, /not a plain byte-level BPE/],
    [{ tokenizer: { normalizer: { type: 'NFC' } } }, /does not split text/],
    [{ tokenizer: { pre_tokenizer: { type: 'ByteLevel' } } }, /does not split text/],
    [{ tokenizer: { post_processor: { type: 'TemplateProcessing', single: [{}, {}] } } }, /adds tokens/],
    [{ tokenizer: { added_tokens: [{ id: 0, content: '<end>', lstrip: true }] } }, /<end> depends on/],
    [{ files: { 'tokenizer.json': null } }, /no tokenizer.json/],
    [{ files: { 'config.json': Buffer.from('{') } }, /config.json cannot be read/],
  ]
  for (const [change, message] of early)
    t.throws(() => checkConvertible(model(change)), { code: 'INVALID_ARG', message })
  const late = [
    [{ shapes: { lm_head: null } }, /lack lm_head.weight.*-GGUF.*convert_hf_to_gguf/],
    [{ shapes: { lm_head: [5, 32] } }, /shape \[5,32\], where .* \[6,32\]/],
    [{ shapes: { 'model.layers.0.self_attn.q_norm': [4] } }, /include model.layers.0.self_attn.q_norm/],
    [{ files: { 'model.safetensors': null } }, /no model.safetensors/],
    [{ files: { 'model.safetensors.index.json': { weight_map: { a: '../0/model.safetensors' } } } }, /has no \.\.\//],
  ]
  for (const [change, message] of late) await t.rejects(convert(model(change)), { code: 'INVALID_ARG', message })
})

t.test('damaged weights are named, and a conversion that fails midway leaves nothing', async (t) => {
  const path = join(model(), 'model.safetensors')
  truncateSync(path, readFileSync(path).length - 1)
  t.throws(() => readSafetensors(path), /not a whole safetensors file: lm_head.weight lies outside it/)
  writeFileSync(path, 'version https://git-lfs.github.com/spec/v1')
  t.throws(() => readSafetensors(path), /does not start with an index/)

  const folder = model({ files: { 'model.safetensors': safetensors(Object.entries(SHAPES), 'I16') } })
  await t.rejects(convert(folder), /has the type I16/)
  t.strictSame(readdirSync(join(folder, 'out')), [])
})
