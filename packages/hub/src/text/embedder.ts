// A model that gives a vector for a text, as sentence-transformers' `encode` does.
import { parameters, sameNames, step, tensor } from '../config-text.ts'
import { sizeOf } from '../files.ts'
import type { ModelFolders } from '../folders.ts'
import { TUNING } from '../tuning.ts'
import { DenseGraph, settingsOf } from './dense.ts'
import { writeEncoder, writeEnsembles, type Transformer } from './encoder.ts'
import { cannotReproduce, type Module, type SentenceModel } from './modules.ts'

interface Pooling {
  /** In the words of the `pool` step. */
  readonly modes: readonly string[]
  readonly includesPrompt: boolean
}

/** In the order in which the library joins the modes that are flagged. */
const MODES = [
  { name: 'cls', flag: 'pooling_mode_cls_token', mode: 'first' },
  { name: 'max', flag: 'pooling_mode_max_tokens', mode: 'max' },
  { name: 'mean', flag: 'pooling_mode_mean_tokens', mode: 'mean' },
  { name: 'mean_sqrt_len_tokens', flag: 'pooling_mode_mean_sqrt_len_tokens', mode: 'mean_sqrt_len' },
  { name: 'weightedmean', flag: 'pooling_mode_weightedmean_tokens', mode: 'weighted_mean' },
  { name: 'lasttoken', flag: 'pooling_mode_lasttoken', mode: 'last' },
]
const POOLING_SETTINGS = ['embedding_dimension', 'word_embedding_dimension', 'pooling_mode', 'include_prompt']
/** What the library gives a model that has no modules.json. */
const MEAN: Pooling = { modes: ['mean'], includesPrompt: true }

export async function writePlainEmbedder(folders: ModelFolders, transformer: Transformer): Promise<void> {
  await write(folders, transformer, MEAN, [], undefined)
}

export async function writeEmbedder(folders: ModelFolders, model: SentenceModel): Promise<void> {
  // Dropout does nothing outside training.
  const [first, ...rest] = model.modules.filter(({ type }) => type !== 'Dropout')
  if (!first) throw new Error('its modules.json lists no Pooling module')
  if (first.type !== 'Pooling') throw cannotReproduce(`its module ${first.type} before pooling`)
  await write(folders, model.transformer, await readPooling(first), rest, sizeOf(model.settings.truncate_dim))
}

async function readPooling(module: Module): Promise<Pooling> {
  if (!module.files.has('config.json')) throw new Error('its module Pooling has no config.json')
  const settings = await settingsOf(module, [...POOLING_SETTINGS, ...MODES.map(({ flag }) => flag)])
  const flagged = MODES.filter(({ flag }) => settings[flag]).map(({ name }) => name)
  const modes = [settings.pooling_mode ?? (flagged.length > 0 ? flagged : 'mean')].flat().map((wanted: unknown) => {
    const found = MODES.find(({ name }) => name === wanted)
    if (!found) throw cannotReproduce(`its pooling mode '${String(wanted)}'`)
    return found.mode
  })
  return { modes, includesPrompt: settings.include_prompt !== false }
}

async function write(
  folders: ModelFolders,
  transformer: Transformer,
  { modes, includesPrompt }: Pooling,
  later: readonly Module[],
  keptWidth: number | undefined,
): Promise<void> {
  const { config, prompts } = transformer
  const width = sizeOf(config.hidden_size, config.dim, config.d_model, config.n_embd)
  if (!width) throw new Error(`its config.json has no 'hidden_size'`)
  // The `pool` step can normalize, which saves most models a step.
  const normalize = later[0]?.type === 'Normalize'
  if (normalize) await settingsOf(later[0]!)
  const dense = new DenseGraph(width * modes.length)
  for (const module of later.slice(normalize ? 1 : 0)) await dense.add(module)
  if (keptWidth) dense.truncate(keptWidth)

  const hasTextMask = !includesPrompt && prompts !== undefined
  const { steps, inputs, maskType } = await writeEncoder(folders, transformer, {
    task: 'embedding',
    width,
    texts: { text: 'text' },
    output: 'token_vectors',
    countsTokens: true,
    hasTextMask,
  })
  const pooling = await folders.writeConfig(
    'pooling',
    `One vector from those of a text's tokens${hasTextMask ? ", without the prompt's" : ''}.`,
    'backend: "pool"',
    tensor('input', 'token_vectors', 'FP32', [-1, width]),
    tensor('input', 'attention_mask', maskType),
    hasTextMask && tensor('input', 'text_mask'),
    parameters({ mode: modes.join(', '), normalize }),
  )
  const poolingInputs = sameNames(['token_vectors', 'attention_mask', hasTextMask && 'text_mask'])
  await writeEnsembles(folders, {
    comment: `An embedder: ${dense.width} numbers for each text.`,
    inputs,
    outputs: ['embedding', 'num_input_tokens'],
    steps: [
      steps,
      step(pooling, poolingInputs, { embedding: dense.isEmpty ? 'embedding' : 'pooled' }),
      !dense.isEmpty && step(await writeDense(folders, dense), { pooled: 'pooled' }, { embedding: 'embedding' }),
    ],
    route: 'embeddings',
  })
}

async function writeDense(folders: ModelFolders, dense: DenseGraph): Promise<string> {
  await folders.write('dense', '1/model.onnx', dense.encode())
  return folders.writeConfig(
    'dense',
    'The layers that follow pooling.',
    'backend: "onnxruntime"',
    `max_batch_size: ${TUNING.denseMaxBatchSize}`,
    tensor('input', 'pooled', 'FP32', [dense.inputWidth]),
    tensor('output', 'embedding', 'FP32', [dense.width]),
    'dynamic_batching { }',
  )
}
