// An address that speaks OpenAI's API, as vLLM and llama.cpp's server do.
import { quoteAll } from '@consort/config'
import { isRecord, stringifyJson, type InferRequest } from '@consort/protocol'
import type { CallContent } from '@consort/scheduler'
import { Address, type FarRequest, type Remote } from '../remote/address.ts'
import { decodeEmbeddings, toEmbeddingsBody } from './embeddings.ts'
import { GenerationFormat } from './generation-format.ts'
import { toGeneration } from './generation-request.ts'

/** A base URL in OpenAI's style has its version, though not always at its end. */
const VERSIONED_PATH = /\/v\d[^/]*(\/|$)/
const MAX_SHOWN_MODELS = 8

export class OpenAiAddress extends Address {
  /** The far side's name for the model. */
  #model: string | undefined
  #isLlamaCpp = false

  constructor(url: string, remote: Remote) {
    super(url, VERSIONED_PATH.test(new URL(url).pathname) ? '' : '/v1', remote)
  }

  prepare(request: InferRequest): FarRequest {
    const { protocol, prompts } = this.remote.settings
    const post = (path: string, body: object) => ({
      transport: this.endpoint.pool,
      request: this.endpoint.postJson(path, Buffer.from(stringifyJson({ model: this.#model, ...body }))),
    })
    if (protocol === 'openai_embeddings') {
      const body = toEmbeddingsBody(request, prompts!)
      const hasBatchAxis = this.config!.maxBatchSize > 0
      return {
        ...post('/embeddings', body),
        decode: (reply) => decodeEmbeddings(reply, body.input.length, hasBatchAxis),
      }
    }
    const generation = toGeneration(request, this.#isLlamaCpp)
    return { ...post(generation.path, generation.body), format: new GenerationFormat(generation) }
  }

  /** The far side counts the tokens of a whole call, which could not be shared out among its requests. */
  mayJoin({ outputs }: CallContent): boolean {
    return outputs.every((index) => this.config!.outputs[index]!.name !== 'num_input_tokens')
  }

  /** llama.cpp's server answers with its own model whatever a request names, so the name is checked here. */
  protected async probe(signal: AbortSignal): Promise<void> {
    const { name, settings } = this.remote
    // Not every server has this route. One that lacks it is trusted to have the model that the config names.
    const { json, status } = await this.ask('/models', signal, (status) => status === 404 && !!settings.model)
    if (status === 404) return void (this.#model = settings.model)
    if (!isRecord(json) || !Array.isArray(json.data)) throw new Error(`its list of models is not in OpenAI's form`)
    const models = json.data.filter(isRecord)
    this.#isLlamaCpp = models.some(({ owned_by: owner }) => owner === 'llamacpp')
    const ids = models.map(({ id }) => String(id))
    // A name that was found once is kept, so that a server that comes back with another model is not used.
    const wanted = settings.model ?? this.#model ?? (ids.length === 1 ? ids[0]! : name)
    if (ids.includes(wanted) || models.some(({ aliases }) => Array.isArray(aliases) && aliases.includes(wanted))) {
      return void (this.#model = wanted)
    }
    const shown = quoteAll(ids.slice(0, MAX_SHOWN_MODELS)) + (ids.length > MAX_SHOWN_MODELS ? ' and more' : '')
    throw new Error(
      `it has no model '${wanted}'${ids.length > 0 ? `; set the parameter 'model' to one of ${shown}` : ''}`,
    )
  }
}
