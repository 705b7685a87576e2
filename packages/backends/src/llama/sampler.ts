// One request's sampler, with vLLM's defaults and its meaning of the penalties.
import { randomInt } from 'node:crypto'
import type { SamplingParameters } from '@consort/protocol'
import { invalidArgument } from '@consort/tensor'
import type { Engine } from './engine.ts'
import type { AddonSampler, SamplerConfig } from './library.ts'

/** llama.cpp's seeds have 32 bits, and the highest asks for a random one. */
const SEED_COUNT = 2 ** 32 - 1
/** Dividing the logits by less could overflow. */
const MIN_TEMPERATURE = 1e-5

export class Sampler {
  readonly addon: AddonSampler
  readonly #engine: Engine
  readonly #parameters: SamplingParameters
  readonly #config: SamplerConfig
  /** The prompt, and the answer so far. */
  readonly #tokens: readonly number[]
  readonly #biases = new Map<number, number>()
  readonly #generated = new Set<number>()

  constructor(engine: Engine, parameters: SamplingParameters, tokens: readonly number[], banned: number | undefined) {
    const { temperature = 1, top_k = 0, top_p = 1, min_p = 0, seed = randomInt(SEED_COUNT) } = parameters
    const vocabularySize = engine.model.fileInfo.metadata.tokenizer.ggml.tokens.length
    for (const [id, bias] of Object.entries(parameters.logit_bias ?? {})) {
      if (Number(id) < vocabularySize) this.#biases.set(Number(id), bias)
      else throw invalidArgument(`'logit_bias' names token ${id}, but the vocabulary has ${vocabularySize} tokens`)
    }
    if (banned !== undefined) this.#biases.set(banned, -Infinity)
    this.#engine = engine
    this.#parameters = parameters
    this.#tokens = tokens
    // A limit that excludes nothing is left out, since llama.cpp would sort the vocabulary for it.
    this.#config = {
      temperature: temperature < MIN_TEMPERATURE ? 0 : temperature,
      seed: ((seed % SEED_COUNT) + SEED_COUNT) % SEED_COUNT,
      ...(top_k > 0 && top_k < vocabularySize && { topK: top_k }),
      ...(top_p < 1 && { topP: top_p }),
      ...(min_p > 0 && { minP: min_p }),
    }
    this.addon = new engine.llama._bindings.AddonSampler(engine.model._model)
    this.#configure()
  }

  /** Holds all further tokens to a grammar that `compileGrammar` has made. */
  constrain(grammar: object): void {
    const { llama, model } = this.#engine
    this.#config.grammarEvaluationState = new llama._bindings.AddonGrammarEvaluationState(model._model, grammar)
    this.#configure()
  }

  /** These two penalties count the answer alone. llama.cpp's would count the prompt too, so they are biases here. */
  accept(token: number): void {
    const { frequency_penalty: frequency = 0, presence_penalty: presence = 0 } = this.#parameters
    if (frequency === 0 && presence === 0) return
    const penalty = this.#generated.has(token) ? frequency : frequency + presence
    this.#generated.add(token)
    this.#biases.set(token, (this.#biases.get(token) ?? 0) - penalty)
    this.#configure()
  }

  #configure(): void {
    const { repetition_penalty: repeatPenalty = 1 } = this.#parameters
    this.addon.applyConfig({
      ...this.#config,
      ...(repeatPenalty !== 1 && {
        repeatPenalty,
        repeatPenaltyMaxTokens: this.#engine.contextSize,
        repeatPenaltyTokens: Uint32Array.from(this.#tokens),
      }),
      tokenBiasKeys: Uint32Array.from(this.#biases.keys()),
      tokenBiasValues: Float32Array.from(this.#biases.values()),
    })
  }
}

export function compileGrammar({ llama }: Engine, text: string): object {
  try {
    return new llama._bindings.AddonGrammar(text)
  } catch {
    throw invalidArgument(
      'the schema cannot be enforced: it is too large, or a part of it refers to itself before any text',
    )
  }
}
