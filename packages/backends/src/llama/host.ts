import { invalidArgument, toFailure, type Failure } from '@consort/tensor'
import type { Instance, InstanceCall, ModelSpec, Send, StepRun, ThreadContext } from '@consort/workers/host'
import { ChatTemplate } from './chat/template.ts'
import { openEngine, type Engine, type EngineSource } from './engine.ts'
import { Generation, tokenizePrompt } from './generation.ts'
import { readRequest } from './request.ts'
import { Responder } from './responder.ts'

export async function open(source: EngineSource, thread: ThreadContext): Promise<Instance> {
  return new LlamaInstance(await openEngine(source, (level, message) => thread.log(level, message)))
}

/** It frees nothing, since its process ends when it is closed. */
class LlamaInstance implements Instance {
  readonly #engine: Engine
  #spec!: ModelSpec
  #template: ChatTemplate | undefined

  constructor(engine: Engine) {
    this.#engine = engine
  }

  start(spec: ModelSpec): void {
    this.#spec = spec
  }

  run(): never {
    throw new Error('a language model is always decoupled')
  }

  async stream(call: InstanceCall, step: StepRun, send: Send): Promise<Failure | undefined> {
    step.enterModel()
    try {
      const request = readRequest(this.#spec, call, this.#engine.contextSize, () => this.#chatTemplate())
      const prompt = tokenizePrompt(this.#engine, request)
      const responder = new Responder(this.#spec, call, send, request.streams, prompt.length)
      if (request.echoesPrompt) responder.add(request.prompt)
      const generation = new Generation(this.#engine, request, prompt, responder)
      try {
        await this.#engine.batcher.run(generation, (cachedTokens) => (responder.cachedTokens = cachedTokens))
      } finally {
        responder.end()
        generation.sampler.dispose()
      }
      return responder.failure
    } catch (error) {
      const { code, message } = toFailure(error)
      return { code, message: `model '${this.#spec.name}': ${message}` }
    }
  }

  /** A model whose template is missing or cannot be read still completes text. */
  #chatTemplate(): ChatTemplate {
    const { tokens, fileInfo } = this.#engine.model
    const source = fileInfo.metadata.tokenizer.chat_template
    if (typeof source !== 'string' || source === '') {
      throw invalidArgument("its file has no chat template, so it takes 'text_input' and not 'messages'")
    }
    return (this.#template ??= new ChatTemplate(source, tokens.bosString ?? '', tokens.eosString ?? ''))
  }
}
