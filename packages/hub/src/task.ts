// Tells from a model's files what it does, and has its folders written.
import { basename } from 'node:path'
import { writeConverted, writeGguf, type PlaceFile } from './chat.ts'
import type { Json, ModelFiles } from './files.ts'
import type { ModelFolders } from './folders.ts'
import { chooseGguf, ggufModels } from './gguf-files.ts'
import { writeImageClassifier } from './image/classifier.ts'
import { labelsOf } from './labels.ts'
import type { Source } from './source.ts'
import { writeReranker, writeTextClassifier } from './text/classifier.ts'
import { writeEmbedder, writePlainEmbedder } from './text/embedder.ts'
import type { Transformer } from './text/encoder.ts'
import { cannotReproduce, readModules } from './text/modules.ts'
import { hasSafetensors } from './weights.ts'

export type Task = 'embedder' | 'reranker' | 'text classifier' | 'image classifier' | 'chat model'

function unsupported(what: string): Error {
  return new Error(
    `${what}. Consort can add embedders, cross-encoders, text classifiers, image classifiers and chat models. ` +
      'For any other model, export it to ONNX or write a Python model (docs/hub.md)',
  )
}

export async function writeModel(
  folders: ModelFolders,
  source: Source,
  files: ModelFiles,
  place: PlaceFile,
): Promise<Task> {
  const { quantisation } = source
  const config = await files.json('config.json')
  const hasModules = files.has('modules.json')
  const architecture = String([config.architectures].flat()[0] ?? '')
  const generates = !hasModules && /ForCausalLM$|LMHeadModel$/.test(architecture)
  const ggufs = source.kind === 'file' ? [basename(source.path)] : ggufModels(files.names)
  const hasOtherWeights = hasSafetensors(files) || files.names.some((name) => name.endsWith('.onnx'))
  if (ggufs.length > 0 && (source.kind === 'file' || generates || quantisation || !hasOtherWeights)) {
    await writeGguf(folders, files, chooseGguf(ggufs, quantisation), place)
    return 'chat model'
  }
  if (generates) {
    await writeConverted(folders, files, quantisation)
    return 'chat model'
  }
  if (quantisation) throw new Error(`it has no GGUF files and is no chat model, so leave out ':${quantisation}'`)
  if (hasModules) return writeSentenceModel(folders, files)
  if (!files.has('config.json')) throw unsupported('it has no config.json, modules.json or GGUF file')
  if (files.has('adapter_config.json')) throw cannotReproduce('its adapter')

  if (architecture.endsWith('ForSequenceClassification')) {
    // A single label with a name of its own is a class, and not a pair's relevance.
    return writeScorer(
      folders,
      { files, config },
      labelsOf(config).join() === 'LABEL_0' || 'sentence_transformers' in config,
    )
  }
  if (/ForImageClassification(WithTeacher)?$/.test(architecture)) {
    await writeImageClassifier(folders, files, config)
    return 'image classifier'
  }
  if (!isTextEncoder(architecture, config, files)) {
    throw unsupported(
      architecture ? `it is a ${architecture}` : 'its config.json names no architecture of transformers',
    )
  }
  if (files.mayExist('modules.json')) {
    throw new Error('the cache does not tell whether it has a modules.json. Add it while the hub can be reached')
  }
  if (files.has('chat_template.jinja') || (await files.json('tokenizer_config.json')).chat_template) {
    throw cannotReproduce('the chat template that sentence-transformers would put its texts through')
  }
  await writePlainEmbedder(folders, { files, config })
  return 'embedder'
}

/** A transformer with no head, for text alone. */
function isTextEncoder(architecture: string, config: Json, files: ModelFiles): boolean {
  const hasDecoder = config.is_encoder_decoder && !architecture.endsWith('EncoderModel')
  return /Model$/.test(architecture) && 'vocab_size' in config && !hasDecoder && !files.has('preprocessor_config.json')
}

async function writeSentenceModel(folders: ModelFolders, files: ModelFiles): Promise<Task> {
  const model = await readModules(files)
  const type = String(model.settings.model_type ?? 'SentenceTransformer')
  if (type === 'SentenceTransformer' && model.task === 'feature-extraction') {
    await writeEmbedder(folders, model)
    return 'embedder'
  }
  if (type !== 'CrossEncoder') throw unsupported(`it is a ${type} for ${String(model.task)}`)
  if (model.modules[0]) throw cannotReproduce(`its module ${model.modules[0].type}`)
  if (model.task !== 'sequence-classification') throw cannotReproduce(`a cross-encoder for ${String(model.task)}`)
  return writeScorer(folders, model.transformer, true)
}

async function writeScorer(folders: ModelFolders, transformer: Transformer, isCrossEncoder: boolean): Promise<Task> {
  const isReranker = isCrossEncoder && labelsOf(transformer.config).length === 1
  await (isReranker ? writeReranker : writeTextClassifier)(folders, transformer)
  return isReranker ? 'reranker' : 'text classifier'
}
