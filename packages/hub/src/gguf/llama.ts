// The plain Llama architecture, from transformers' config and weights to llama.cpp's metadata and tensors.
import { elementCount } from '@consort/tensor'
import type { StoredTensor } from '../safetensors.ts'
import { ENCODINGS, type GgufType } from './encodings.ts'
import type { GgufTensor, Metadata } from './file.ts'
import { readJson, refuse } from './source.ts'

export type Llama = ReturnType<typeof readLlama>

type Config = Record<string, unknown> & { rope_parameters?: Record<string, unknown> }

/** Settings that change the arithmetic, each with the one value that is converted. To leave one out is the same. */
const PLAIN = {
  hidden_act: 'silu',
  attention_bias: false,
  mlp_bias: false,
  partial_rotary_factor: 1,
  rope_interleaved: false,
  rope_type: 'default',
  rope_scaling: null,
  sliding_window: null,
  quantization_config: null,
  auto_map: null,
}

const PIECE_ELEMENTS = 2 ** 18

/** The defaults are those of transformers' LlamaConfig. */
export function readLlama(folder: string) {
  const file = readJson<Config>(folder, 'config.json') ?? refuse('it has no config.json')
  const config = { ...file, ...file.rope_parameters }
  const architecture = String(config.architectures ?? config.model_type)
  if (config.model_type !== 'llama' || architecture !== 'LlamaForCausalLM')
    refuse(`its architecture is ${architecture}, and not LlamaForCausalLM`)
  for (const [key, plain] of Object.entries(PLAIN)) {
    if ((config[key] ?? plain) !== plain) refuse(`its config.json sets ${key} to ${JSON.stringify(config[key])}`)
  }
  const positive = (key: string, fallback?: number) => {
    const value = config[key] ?? fallback
    return typeof value === 'number' && value > 0 ? value : refuse(`its config.json has no positive ${key}`)
  }
  const width = positive('hidden_size')
  const heads = positive('num_attention_heads')
  return {
    width,
    heads,
    headWidth: positive('head_dim', width / heads),
    keyHeads: positive('num_key_value_heads', heads),
    layers: positive('num_hidden_layers'),
    feedForward: positive('intermediate_size'),
    vocabulary: positive('vocab_size'),
    context: positive('max_position_embeddings', 2048),
    epsilon: positive('rms_norm_eps', 1e-6),
    ropeBase: positive('rope_theta', 10_000),
    isTied: config.tie_word_embeddings === true,
  }
}

export function llamaMetadata(llama: Llama): Metadata {
  return {
    'general.architecture': 'llama',
    'llama.vocab_size': llama.vocabulary,
    'llama.context_length': llama.context,
    'llama.embedding_length': llama.width,
    'llama.block_count': llama.layers,
    'llama.feed_forward_length': llama.feedForward,
    'llama.attention.head_count': llama.heads,
    'llama.attention.head_count_kv': llama.keyHeads,
    'llama.attention.key_length': llama.headWidth,
    'llama.attention.value_length': llama.headWidth,
    'llama.attention.layer_norm_rms_epsilon': { float: llama.epsilon },
    'llama.rope.dimension_count': llama.headWidth,
    'llama.rope.freq_base': { float: llama.ropeBase },
  }
}

export function llamaTensors(llama: Llama, weights: ReadonlyMap<string, StoredTensor>, type: GgufType): GgufTensor[] {
  const { width, headWidth, feedForward, vocabulary } = llama
  const [queries, keys] = [llama.heads * headWidth, llama.keyHeads * headWidth]
  const unused = new Set(weights.keys())

  function take(from: string, to: string, shape: number[], read = inPieces): GgufTensor {
    const stored = weights.get(`${from}.weight`) ?? refuse(`its weights lack ${from}.weight`)
    if (String(stored.shape) !== String(shape))
      refuse(`${from}.weight has the shape [${stored.shape}], where its config.json implies [${shape}]`)
    unused.delete(`${from}.weight`)
    return { name: `${to}.weight`, shape, type: typeFor(shape, type), pieces: () => read(stored) }
  }
  const rotary = (stored: StoredTensor) => withRotaryPairs(stored, headWidth)

  const tensors = [take('model.embed_tokens', 'token_embd', [vocabulary, width])]
  for (let layer = 0; layer < llama.layers; layer++) {
    const [from, to] = [`model.layers.${layer}`, `blk.${layer}`]
    // Older checkpoints keep this table, which follows from rope_theta.
    unused.delete(`${from}.self_attn.rotary_emb.inv_freq`)
    tensors.push(
      take(`${from}.input_layernorm`, `${to}.attn_norm`, [width]),
      take(`${from}.self_attn.q_proj`, `${to}.attn_q`, [queries, width], rotary),
      take(`${from}.self_attn.k_proj`, `${to}.attn_k`, [keys, width], rotary),
      take(`${from}.self_attn.v_proj`, `${to}.attn_v`, [keys, width]),
      take(`${from}.self_attn.o_proj`, `${to}.attn_output`, [width, queries]),
      take(`${from}.post_attention_layernorm`, `${to}.ffn_norm`, [width]),
      take(`${from}.mlp.gate_proj`, `${to}.ffn_gate`, [feedForward, width]),
      take(`${from}.mlp.up_proj`, `${to}.ffn_up`, [feedForward, width]),
      take(`${from}.mlp.down_proj`, `${to}.ffn_down`, [width, feedForward]),
    )
  }
  tensors.push(take('model.norm', 'output_norm', [width]))
  // Without this tensor, llama.cpp uses the embeddings.
  if (!llama.isTied || weights.has('lm_head.weight')) tensors.push(take('lm_head', 'output', [vocabulary, width]))
  for (const name of unused) refuse(`its weights include ${name}, which a plain Llama lacks`)
  return tensors
}

/** llama.cpp needs vectors in F32, and can quantise only rows of whole blocks. */
function typeFor(shape: readonly number[], wanted: GgufType): GgufType {
  if (shape.length === 1) return 'F32'
  return shape.at(-1)! % ENCODINGS[wanted].blockSize === 0 ? wanted : 'F16'
}

function* inPieces(stored: StoredTensor): Generator<Float32Array> {
  const [count, row] = [elementCount(stored.shape), stored.shape.at(-1)!]
  const step = Math.ceil(PIECE_ELEMENTS / row) * row
  for (let start = 0; start < count; start += step) yield stored.read(start, Math.min(start + step, count))
}

/** transformers rotates a row with its partner in the other half of the head, and llama.cpp with its neighbour. */
function* withRotaryPairs(stored: StoredTensor, headWidth: number): Generator<Float32Array> {
  const [rows, row] = stored.shape as [number, number]
  for (let first = 0; first < rows; first += headWidth) {
    const halves = stored.read(first * row, (first + headWidth) * row)
    const pairs = new Float32Array(halves.length)
    for (let to = 0; to < headWidth; to++) {
      const from = (to >> 1) + (to % 2) * (headWidth / 2)
      pairs.set(halves.subarray(from * row, (from + 1) * row), to * row)
    }
    yield pairs
  }
}
