// What this backend uses of node-llama-cpp, whose own types are not there when Consort is built.
//
// Its public classes load the model. Decoding and sampling go straight to its addon (the members with an underscore),
// since its sequences choose the order of a batch themselves, shift a full context, sort the whole vocabulary for
// each sampled token, and drop a bias on the token that ends an answer.

/** Without these it downloads and compiles llama.cpp when no binary fits. */
export const PREBUILT_ONLY = { build: 'never', skipDownload: true, progressLogs: false } as const

/** The `gpu` option that names the build for this machine's CPU. Apple silicon has no build without Metal. */
export function cpuBuild(): 'metal' | false {
  return process.platform === 'darwin' && process.arch === 'arm64' ? 'metal' : false
}

export interface Library {
  getLlama(
    options: typeof PREBUILT_ONLY & {
      gpu: 'cuda' | 'metal' | false
      maxThreads: number
      logLevel: 'warn'
      logger(level: string, message: string): void
    },
  ): Promise<Llama>
  readGgufFileInfo(
    path: string,
    options: { readTensorInfo: false; spliceSplitFiles: false },
  ): Promise<{ readonly metadata: { readonly general: { readonly file_type?: number } } }>
  readonly GgmlType: Readonly<Record<'F32' | 'F16' | 'BF16', number>>
}

export interface Llama {
  readonly gpu: string | false
  /** Physical cores, without efficiency cores. It knows of no container's quota. */
  readonly cpuMathCores: number
  getVramState(): Promise<{ free: number }>
  loadModel(options: {
    modelPath: string
    useMmap: boolean
    gpuLayers: number | { fitContext: { contextSize: number } }
    metadataOverrides: object
  }): Promise<Model>
  readonly _bindings: {
    readonly AddonSampler: new (model: Model['_model']) => AddonSampler
    /** Throws if the grammar does not parse. */
    readonly AddonGrammar: new (text: string) => object
    readonly AddonGrammarEvaluationState: new (model: Model['_model'], grammar: object) => object
  }
}

export interface Model {
  readonly size: number
  readonly gpuLayers: number
  readonly trainContextSize: number
  readonly tokens: {
    readonly bos: number | null
    readonly bosString: string | null
    readonly eosString: string | null
    readonly shouldPrependBosToken: boolean
  }
  readonly fileInfo: {
    readonly metadata: {
      readonly general: { readonly architecture: string }
      readonly tokenizer: { readonly chat_template?: unknown; readonly ggml: { tokens: string[] } }
    }
    readonly architectureMetadata: {
      /** 0 is none. */
      readonly pooling_type?: number
      readonly attention?: { readonly key_length_mla?: number; readonly causal?: boolean }
    }
  }
  readonly fileInsights: {
    readonly isRecurrent: boolean
    readonly isHybrid: boolean
    readonly dominantTensorType: number | undefined
    estimateContextResourceRequirementsV2(
      options: ContextShape & { modelGpuLayers: number; kvCacheKeyType: number; kvCacheValueType: number },
    ): Promise<{ cpuRam: number; gpuVram: number }>
  }
  tokenize(text: string, parsesSpecialTokens: boolean): number[]
  detokenize(tokens: readonly number[], showsSpecialTokens: boolean): string
  isEogToken(token: number): boolean
  createContext(
    options: ContextShape & {
      threads: number
      experimentalKvCacheKeyType: number
      experimentalKvCacheValueType: number
      failedCreationRemedy: false
    },
  ): Promise<{ readonly _ctx: AddonContext }>
  readonly _model: object
}

export interface ContextShape {
  /** Of each sequence. */
  readonly contextSize: number
  readonly sequences: number
  readonly batchSize: number
  readonly flashAttention: boolean | 'auto'
  readonly swaFullCache: boolean
}

/** No call may be made while a batch is being decoded. */
export interface AddonContext {
  initBatch(tokenCount: number): void
  /** `logits` are the places in `tokens` to sample after. It gives their places in the batch. */
  addToBatch(sequence: number, position: number, tokens: Uint32Array, logits: Uint32Array): Uint32Array
  decodeBatch(): Promise<void>
  /** -1 if there is none. */
  sampleToken(placeInBatch: number, sampler: AddonSampler): Promise<number>
  /** Empties it. */
  disposeSequence(sequence: number): void
  /** An `end` of -1 is the sequence's end. */
  removeTokenCellsFromSequence(sequence: number, start: number, end: number): boolean
  getSequenceKvCacheMinPosition(sequence: number): number
  /** Gives the target's last position. */
  copySequenceStateFromOtherSequence(target: number, source: number): Promise<number>
}

export interface AddonSampler {
  /** A key that is absent turns its sampler off, and none may be undefined. What is unchanged keeps its state. */
  applyConfig(config: SamplerConfig): void
  dispose(): void
}

export interface SamplerConfig {
  temperature: number
  seed: number
  topK?: number
  topP?: number
  minP?: number
  repeatPenalty?: number
  repeatPenaltyMaxTokens?: number
  repeatPenaltyTokens?: Uint32Array
  tokenBiasKeys?: Uint32Array
  tokenBiasValues?: Float32Array
  grammarEvaluationState?: object
}
