// What all text models have: a tokenizer, a transformer, and two ensembles around them.
import { readFile } from 'node:fs/promises'
import { join } from 'node:path'
import { fieldsOf } from '@consort/protocol'
import type { DataType } from '@consort/tensor'
import { block, openai, parameters, sameNames, step, tensor, type Lines, type TensorMap } from '../config-text.ts'
import { sizeOf, type Json, type ModelFiles } from '../files.ts'
import type { ModelFolders } from '../folders.ts'
import { writeNetwork, type Network, type WantedTensor } from '../network.ts'
import { TUNING } from '../tuning.ts'
import { canReadTokenizer, readTokenizer } from './tokenizer-json.ts'

/** The first module of a sentence-transformers model, or a whole plain one. */
export interface Transformer {
  readonly files: ModelFiles
  /** The content of config.json. */
  readonly config: Json
  readonly maxLength?: number | undefined
  readonly lowercase?: boolean
  /** What overrides tokenizer_config.json. */
  readonly tokenizerSettings?: Json
  readonly prompts?: Readonly<Record<string, string>> | undefined
  readonly defaultPrompt?: string | undefined
}

export interface EncoderPlan {
  /** A vector of `width` numbers for each token, or `width` logits for the text. */
  readonly task: 'embedding' | 'text-classification'
  readonly width: number
  /** The ensemble's names for the tokenizer's `text`, and for its `text_pair` if it takes one. */
  readonly texts: TensorMap
  readonly isPairOptional?: boolean
  /** The ensemble's name for the transformer's output. */
  readonly output: string
  readonly countsTokens?: boolean
  readonly hasTextMask?: boolean
}

export interface Encoder {
  readonly steps: Lines
  readonly inputs: readonly string[]
  readonly maskType: DataType
}

/** These number their positions from the padding token's id plus 1. */
const OFFSET_TYPES = ['roberta', 'xlm-roberta', 'xlm-roberta-xl', 'camembert', 'mpnet', 'longformer', 'data2vec-text']
/** These have a table of positions, past whose end no text can run. */
const TABLE_TYPES = [...OFFSET_TYPES, 'bert', 'distilbert', 'electra', 'albert']
/** These mix neighbouring positions whatever the mask says, so padding would change their answers. */
const UNPADDED_TYPES = ['convbert', 'mobilebert', 'fnet', 'funnel', 'canine', 'big_bird', 'nystromformer', 'yoso']

const ids = (name: string): WantedTensor => ({ names: [name], types: ['INT64', 'INT32'], shape: [-1, -1] })
const INPUTS = [ids('input_ids'), ids('attention_mask'), { ...ids('token_type_ids'), isOptional: true }]

/** Writes NAME_tokenizer and NAME_model. */
export async function writeEncoder(folders: ModelFolders, model: Transformer, plan: EncoderPlan): Promise<Encoder> {
  const { files, config } = model
  const modelType = String(config.model_type)
  const settings = { ...(await files.json('tokenizer_config.json')), ...model.tokenizerSettings }
  const tokenizer = { files, settings, modelType }
  const maxLength = maxLengthOf(model, settings)
  const padId = UNPADDED_TYPES.includes(modelType) ? undefined : (sizeOf(config.pad_token_id) ?? 0)
  const exported = join(await folders.temporaryFolder(), 'tokenizer.json')
  const dims = plan.task === 'embedding' ? [-1, plan.width] : [plan.width]
  const names = plan.task === 'embedding' ? ['last_hidden_state', 'token_embeddings'] : ['logits']
  const network = await writeNetwork(folders, files, {
    inputs: INPUTS,
    // A graph that was exported without them would take both texts of a pair for the first.
    expectedInput: plan.texts.text_pair && Number(config.type_vocab_size) > 1 ? 'token_type_ids' : undefined,
    output: { names, types: ['FP32'], shape: [-1, ...dims] },
    job: { task: plan.task, tokenizer_target: exported, max_length: maxLength, pad_id: padId },
    objection: canReadTokenizer(tokenizer) ? undefined : 'it has no tokenizer.json',
  })

  const json = network.isExported
    ? (JSON.parse(await readFile(exported, 'utf8')) as Json)
    : await readTokenizer(tokenizer)
  const side = String(settings.truncation_side ?? fieldsOf(json.truncation).direction).toLowerCase()
  await folders.write('tokenizer', 'tokenizer.json', JSON.stringify({ ...json, padding: null, truncation: null }))
  const takesPrompt = model.prompts !== undefined
  const tokens = sameNames([network.inputs.map(({ name }) => name), plan.hasTextMask && 'text_mask'])
  const tokenizerName = await folders.writeConfig(
    'tokenizer',
    maxLength > 0 ? `Text to token ids. What is past ${maxLength} tokens is cut off.` : 'Text to token ids.',
    'backend: "tokenizer"',
    tensor('input', 'text'),
    plan.texts.text_pair && `input { name: "text_pair"${plan.isPairOptional ? ' optional: true' : ''} }`,
    takesPrompt && 'input { name: "prompt_name" optional: true }',
    network.inputs.map(({ name, datatype }) => tensor('output', name, datatype)),
    plan.hasTextMask && tensor('output', 'text_mask'),
    plan.countsTokens && tensor('output', 'num_tokens'),
    parameters({
      max_length: maxLength,
      truncation_side: side === 'left' && maxLength > 0 ? side : undefined,
      lowercase: model.lowercase || undefined,
      prompts: model.prompts && JSON.stringify(model.prompts),
      default_prompt: model.defaultPrompt,
    }),
  )
  const modelName = await folders.writeConfig(
    'model',
    plan.task === 'embedding' ? 'The transformer: a vector for each token.' : 'The transformer: logits for each text.',
    networkConfig(network, dims, padId),
  )

  const inputs = { ...plan.texts, ...sameNames(takesPrompt && 'prompt_name') }
  return {
    steps: [
      step(tokenizerName, inputs, { ...tokens, ...(plan.countsTokens && { num_tokens: 'num_input_tokens' }) }),
      step(modelName, sameNames(network.inputs.map(({ name }) => name)), { [network.output.name]: plan.output }),
    ],
    inputs: Object.values(inputs),
    maskType: network.inputs.find(({ name }) => name === 'attention_mask')!.datatype,
  }
}

/** As in sentence-transformers, except that a length which would fail there is lowered. 0 is no limit. */
function maxLengthOf({ config, maxLength }: Transformer, settings: Json): number {
  const type = String(config.model_type)
  const offset = OFFSET_TYPES.includes(type) ? Number(config.pad_token_id ?? 1) + 1 : 0
  const positions = sizeOf(config.max_position_embeddings, config.n_positions) ?? Infinity
  const hasTable = TABLE_TYPES.includes(type) && (config.position_embedding_type ?? 'absolute') === 'absolute'
  const wanted = maxLength ?? Math.min(sizeOf(settings.model_max_length, settings.max_len) ?? Infinity, positions)
  return sizeOf(Math.min(wanted, hasTable ? positions - offset : Infinity)) ?? 0
}

function networkConfig({ inputs, output }: Network, dims: readonly number[], padId: number | undefined): Lines {
  const { maxBatchSize, instances, maxPadding } = TUNING.text
  return [
    'backend: "onnxruntime"',
    padId === undefined
      ? "max_batch_size: 1 # Padding would change this model's answers."
      : `max_batch_size: ${maxBatchSize}`,
    inputs.map(({ name, datatype }) => tensor('input', name, datatype, [-1])),
    tensor('output', output.name, 'FP32', dims),
    `instance_group { count: ${instances} }`,
    padId !== undefined && [
      '',
      "# Texts of similar lengths run together, from any requests. The mask's zeros keep the padding out of the answers.",
      block(
        'dynamic_batching',
        inputs.map(({ name }) => `pad { input: "${name}" value: ${name === 'input_ids' ? padId : 0} }`),
        dims[0] === -1 && `trim { output: "${output.name}" like: "input_ids" }`,
        `max_padding: ${maxPadding}`,
      ),
    ],
  ]
}

export interface Pipeline {
  /** What the model does. */
  readonly comment: string
  readonly inputs: readonly string[]
  readonly outputs: readonly string[]
  readonly steps: Lines
  readonly route?: 'embeddings' | 'rerank'
}

/** Writes NAME_row and NAME. */
export async function writeEnsembles(folders: ModelFolders, pipeline: Pipeline): Promise<void> {
  const { comment, inputs, outputs, steps, route } = pipeline
  const row = await folders.writeConfig(
    'row',
    `One row at a time, so that the tokenizer pads nothing and the model's batcher can group rows by length.`,
    'max_batch_size: 1',
    block('ensemble', steps),
  )
  await folders.writeConfig(
    undefined,
    comment,
    block('ensemble', step(row, sameNames(inputs), sameNames(outputs))),
    route && openai([route], folders.identity.aliases),
  )
}
