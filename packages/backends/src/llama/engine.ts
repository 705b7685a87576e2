// Loads a model into llama.cpp, and chooses the settings that its config leaves open.
import { totalmem } from 'node:os'
import { pathToFileURL } from 'node:url'
import { messageOf, type LogLevel } from '@consort/tensor'
import { Batcher } from './batcher.ts'
import type { Settings } from './config.ts'
import { loadCpuVariant } from './cpu-variant.ts'
import { cpuBuild, PREBUILT_ONLY, type Library, type Llama, type Model } from './library.ts'
import type { LlamaEngine } from './location.ts'

const DEFAULT_CONTEXT_SIZE = 4096
const MIN_DEFAULT_CONTEXT_SIZE = 512
const DEFAULT_PREFILL_CHUNK_SIZE = { cpu: 256, gpu: 512 }

export interface EngineSource {
  readonly engine: LlamaEngine
  readonly settings: Settings
  readonly path: string
  /** The server's cores and memory are shared among the model's instances. */
  readonly cores: number
  readonly instanceCount: number
  readonly device: 'cpu' | 'gpu' | 'gpu or cpu'
}

export interface Engine {
  readonly llama: Llama
  readonly model: Model
  readonly batcher: Batcher
  /** The most tokens that a prompt and its answer may have together. */
  readonly contextSize: number
}

type Log = (level: LogLevel, message: string) => void

export async function openEngine(source: EngineSource, log: Log): Promise<Engine> {
  const library = (await import(pathToFileURL(source.engine.entry).href)) as Library
  let firstError: string | undefined
  const llama = await openBuild(library, source, log, (level, text) => {
    const message = text.trim()
    const isError = level === 'error' || level === 'fatal'
    if (isError) firstError ??= message
    if (message !== '') log(isError ? 'error' : 'debug', message)
  })
  firstError = undefined
  try {
    return await openModel(library, llama, source, log)
  } catch (error) {
    // The library's errors say only that loading failed. llama.cpp logs the reason, which may arrive a turn later.
    await new Promise(setImmediate)
    throw new Error(`llama.cpp cannot load it: ${firstError ?? messageOf(error)}`, { cause: error })
  }
}

async function openBuild(
  library: Library,
  { engine, device, path }: EngineSource,
  log: Log,
  logger: (level: string, message: string) => void,
): Promise<Llama> {
  const options = { ...PREBUILT_ONLY, maxThreads: 0, logLevel: 'warn', logger } as const
  if (device !== 'cpu') {
    const problem = engine.hasCuda
      ? "llama.cpp's build for CUDA does not load: run `consort install-cuda`, which fetches CUDA's libraries"
      : "llama.cpp's build for CUDA is not installed: run `consort install-llama --build cuda`"
    try {
      return await library.getLlama({ ...options, gpu: 'cuda' })
    } catch (error) {
      if (device === 'gpu') throw new Error(problem, { cause: error })
      log('warn', `it runs on the CPU, since ${problem}`)
    }
  }
  // A file that cannot be read gets llama.cpp's own error when it is loaded.
  await loadCpuVariant(library, engine, path).catch((error: unknown) => log('debug', messageOf(error)))
  return library.getLlama({ ...options, gpu: cpuBuild() })
}

async function openModel(library: Library, llama: Llama, source: EngineSource, log: Log): Promise<Engine> {
  const { settings, instanceCount } = source
  const { slots } = settings
  const fitting = { fitContext: { contextSize: slots * (settings.contextSize ?? DEFAULT_CONTEXT_SIZE) } }
  const model = await llama.loadModel({
    modelPath: source.path,
    // A mapped file that is overwritten changes the answers, and one that is truncated ends the process.
    useMmap: false,
    gpuLayers: llama.gpu === 'cuda' ? (settings.gpuLayers ?? fitting) : 0,
    // Otherwise llama.cpp drops spaces before punctuation for some vocabularies, and so changes text that was sent.
    metadataOverrides: { tokenizer: { ggml: { clean_spaces: false } } },
  })
  // llama.cpp would sample from such a model all the same, and its words would mean nothing.
  const { pooling_type: pooling = 0, attention } = model.fileInfo.architectureMetadata
  if (pooling > 0 || attention?.causal === false) {
    throw new Error(`it is an embedder or a reranker, and backend 'llama' only generates text; add the original model`)
  }
  if ((settings.contextSize ?? 0) > model.trainContextSize) {
    throw new Error(
      `'context_size' is ${settings.contextSize}, but it was trained for ${model.trainContextSize} tokens`,
    )
  }

  const chunkSize = settings.prefillChunkSize ?? DEFAULT_PREFILL_CHUNK_SIZE[model.gpuLayers > 0 ? 'gpu' : 'cpu']
  const { flashAttention, ...types } = chooseAttention(library, model, settings)
  // A cache that holds only a sliding window cannot go back to a shared prefix.
  const shape = { sequences: slots, batchSize: chunkSize + slots, flashAttention, swaFullCache: true }
  const estimate = (contextSize: number) =>
    model.fileInsights.estimateContextResourceRequirementsV2({
      ...shape,
      ...types,
      contextSize,
      modelGpuLayers: model.gpuLayers,
    })
  const contextSize = settings.contextSize ?? (await fitContextSize(llama, model, instanceCount, estimate))
  // llama.cpp's threads spin while they wait for each other, so one too many slows them all several times over.
  const cores = Math.min(source.cores, llama.cpuMathCores)
  const threads = settings.threads ?? Math.max(1, Math.floor(cores / instanceCount))
  const context = await model.createContext({
    ...shape,
    contextSize,
    threads,
    experimentalKvCacheKeyType: types.kvCacheKeyType,
    experimentalKvCacheValueType: types.kvCacheValueType,
    failedCreationRemedy: false,
  })
  log('info', `slots: ${slots}, context_size: ${contextSize}, threads: ${threads}, gpu_layers: ${model.gpuLayers}`)
  const canRewind = !model.fileInsights.isRecurrent && !model.fileInsights.isHybrid
  const batcher = new Batcher(context, { slots, contextSize, chunkSize, canRewind })
  return { llama, model, batcher, contextSize }
}

/**
 * On a CPU, llama.cpp has three kernels for flash attention, which round differently, and the batch's shape chooses
 * among them. Quantised weights magnify that until the words differ. Two of the kernels need keys and values of one
 * type, so with two types a token's logits are the same in any batch. F32 weights get attention in F32, as in PyTorch.
 */
function chooseAttention({ GgmlType: { F32, F16, BF16 } }: Library, model: Model, { isBatchInvariant }: Settings) {
  const usual = { flashAttention: 'auto', kvCacheKeyType: F16, kvCacheValueType: F16 } as const
  // Latent attention keeps keys and values in one tensor.
  const { metadata, architectureMetadata } = model.fileInfo
  const isLatent =
    !!architectureMetadata.attention?.key_length_mla || metadata.general.architecture.startsWith('deepseek')
  if (!isBatchInvariant || model.gpuLayers > 0 || isLatent) return usual
  if (model.fileInsights.dominantTensorType !== F32) return { ...usual, kvCacheValueType: BF16 }
  return { flashAttention: false, kvCacheKeyType: F32, kvCacheValueType: F32 }
}

/** Halves the default until the slots fit in half of the memory that the weights leave, and in the GPU's. */
async function fitContextSize(
  llama: Llama,
  model: Model,
  instanceCount: number,
  estimate: (contextSize: number) => Promise<{ cpuRam: number; gpuVram: number }>,
): Promise<number> {
  const memoryBytes = Math.min(totalmem(), process.constrainedMemory() || Infinity) / instanceCount
  const hostBytes = (memoryBytes - (model.gpuLayers > 0 ? 0 : model.size)) / 2
  const gpuBytes = model.gpuLayers > 0 ? (await llama.getVramState()).free : Infinity
  let size = Math.min(model.trainContextSize, DEFAULT_CONTEXT_SIZE)
  for (; size >= 2 * MIN_DEFAULT_CONTEXT_SIZE; size = Math.floor(size / 2)) {
    const { cpuRam, gpuVram } = await estimate(size)
    if (cpuRam <= hostBytes && gpuVram <= gpuBytes) break
  }
  return size
}
