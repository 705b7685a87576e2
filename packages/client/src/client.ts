import { promisify } from 'node:util'
import { deflate, gzip, unzip } from 'node:zlib'
import {
  decodeInferResponse,
  encodeGenerateRequest,
  parseJson,
  parseJsonLength,
  toInferRequest,
  toInferResult,
  type ConfigJson,
  type GenerateRequest,
  type GenerateResult,
  type InferResult,
  type ModelMetadata,
  type ModelStatistics,
  type ServerMetadata,
  type ServerStatus,
} from '@consort/protocol'
import { invalidArgument, type TensorLike } from '@consort/tensor'
import type { Pool } from 'undici'
import { Endpoint, JSON_LENGTH, modelPath, type Request, type TensorPost } from './endpoint.ts'
import { errorOfStatus, malformedResponse } from './errors.ts'
import { mayLackRoute, readEvents, toGenerateResult } from './generate.ts'
import type { CallOptions, ClientInferOptions, ClientOptions, ModelOptions } from './options.ts'
import { fromGenerateResult, hasSeveralFreeAxes, toGenerateRequest, toStreamResult } from './stream.ts'
import { Download, send, type Answer } from './transport.ts'

const COMPRESSORS = { gzip: promisify(gzip), deflate: promisify(deflate) }
const decompress = promisify(unzip)

/** A KServe v2 client over HTTP. Every failure is a ConsortError. It never retries. */
export class Client {
  readonly #pool: Pool
  readonly #endpoint: Endpoint

  /** `url` may leave out `http://`, and may end in the path under which a gateway serves `/v2`. */
  constructor(url: string | URL, options: ClientOptions = {}) {
    this.#endpoint = new Endpoint(url, options)
    this.#pool = this.#endpoint.pool
  }

  /** The inputs are copied before this returns. */
  async infer(
    model: string,
    inputs: Readonly<Record<string, TensorLike>>,
    options: ClientInferOptions = {},
  ): Promise<InferResult> {
    const { compression, signal } = options
    const post = this.#endpoint.postTensors(
      `${modelPath(model, options)}/infer`,
      toInferRequest(inputs, options),
      options.binary,
    )
    const answer = await send(this.#pool, compression ? await compressed(post, compression) : post, signal)
    return read(answer, (chunks) =>
      toInferResult(decodeInferResponse({ chunks, jsonLength: parseJsonLength(answer.headers[JSON_LENGTH]) })),
    )
  }

  /** Gives each response of any model as it is produced. The request starts with the loop, and leaving it cancels. */
  async *inferStream(
    model: string,
    inputs: Readonly<Record<string, TensorLike>>,
    options: ClientInferOptions = {},
  ): AsyncIterableIterator<InferResult> {
    const { compression, signal } = options
    const request = toInferRequest(inputs, options)
    const post = this.#endpoint.postTensors(`${modelPath(model, options)}/infer_stream`, request, options.binary)
    const download = new Download()
    download.start(this.#pool, compression ? await compressed(post, compression) : post, signal)
    try {
      return yield* readEvents(download, toStreamResult, signal)
    } catch (error) {
      if (!mayLackRoute(download)) throw error
    }
    // If it is the model that is missing, this says so.
    const metadata = await this.modelMetadata(model, options)
    const flatRequest = toGenerateRequest(request, metadata)
    // Only the config tells a batch axis from another free one, and a server may lack that route or withhold it.
    const config = metadata.outputs.some(hasSeveralFreeAxes)
      ? await this.modelConfig(model, options).catch(() => undefined)
      : undefined
    for await (const flat of this.generateStream(model, flatRequest, options)) {
      yield fromGenerateResult(flat, request, metadata, Number(config?.max_batch_size) > 0)
    }
  }

  /** For a model that gives exactly one response. The server takes data types and shapes from the model's config. */
  async generate(model: string, request: GenerateRequest, options?: ModelOptions): Promise<GenerateResult> {
    const answer = await send(this.#pool, this.#post(`${modelPath(model, options)}/generate`, request), options?.signal)
    return toGenerateResult(answer.status, await read(answer, (chunks) => Buffer.concat(chunks)))
  }

  /** Gives each response as it is produced. The request starts with the loop, and leaving the loop cancels it. */
  async *generateStream(
    model: string,
    request: GenerateRequest,
    options?: ModelOptions,
  ): AsyncIterableIterator<GenerateResult> {
    const download = new Download()
    download.start(this.#pool, this.#post(`${modelPath(model, options)}/generate_stream`, request), options?.signal)
    yield* readEvents(download, toGenerateResult, options?.signal)
  }

  isLive(options?: CallOptions): Promise<boolean> {
    return this.#probe('/health/live', options)
  }

  isReady(options?: CallOptions): Promise<boolean> {
    return this.#probe('/health/ready', options)
  }

  /** False for a model that the server does not have, too. */
  async isModelReady(model: string, options?: ModelOptions): Promise<boolean> {
    return this.#probe(`${modelPath(model, options)}/ready`, options)
  }

  async serverMetadata(options?: CallOptions): Promise<ServerMetadata> {
    return read(await this.#get('', options), plainJson<ServerMetadata>)
  }

  async modelMetadata(model: string, options?: ModelOptions): Promise<ModelMetadata> {
    return read(await this.#get(modelPath(model, options), options), plainJson<ModelMetadata>)
  }

  /** In Triton's JSON form. An integer that a double cannot hold is a bigint. */
  async modelConfig(model: string, options?: ModelOptions): Promise<ConfigJson> {
    const answer = await this.#get(`${modelPath(model, options)}/config`, options)
    return read(answer, (chunks) => parseJson(Buffer.concat(chunks)) as ConfigJson)
  }

  /** One entry for each loaded version of the model, or of every model if none is named. */
  async statistics(model?: string, options?: ModelOptions): Promise<ModelStatistics[]> {
    const answer = await this.#get(`${model === undefined ? '/models' : modelPath(model, options)}/stats`, options)
    return read(answer, (chunks) => plainJson<{ model_stats: ModelStatistics[] }>(chunks).model_stats)
  }

  /** What each model, step and worker is doing. Only Consort has this route. */
  async status(options?: CallOptions): Promise<ServerStatus> {
    return read(await this.#get('/consort/status', options), plainJson<ServerStatus>)
  }

  /** Waits for the calls under way, and closes the connections. */
  async close(): Promise<void> {
    if (!this.#pool.destroyed) await this.#pool.close()
  }

  #get(path: string, options: CallOptions | undefined): Promise<Answer> {
    return send(this.#pool, this.#endpoint.get(path), options?.signal)
  }

  #post(path: string, request: GenerateRequest): Request {
    return this.#endpoint.postJson(path, encodeGenerateRequest(request))
  }

  /** A server that will not tell has not said no. */
  async #probe(path: string, options: CallOptions | undefined): Promise<boolean> {
    const { status, chunks } = await this.#get(path, options)
    if (status === 401 || status === 403) throw errorOfStatus(status, Buffer.concat(chunks).toString())
    return status === 200
  }
}

async function compressed(post: TensorPost, coding: keyof typeof COMPRESSORS): Promise<TensorPost> {
  if (!Object.hasOwn(COMPRESSORS, coding)) throw invalidArgument("compression must be 'gzip' or 'deflate'")
  const headers = [...post.headers, 'content-encoding', coding, 'accept-encoding', coding]
  return { ...post, headers, body: await COMPRESSORS[coding](post.body) }
}

/** Decodes a successful answer, and throws the error that any other stands for. */
async function read<Result>(
  { status, headers, chunks }: Answer,
  decode: (chunks: Buffer[]) => Result,
): Promise<Result> {
  try {
    const coding = headers['content-encoding']
    if (coding === 'gzip' || coding === 'deflate') chunks = [await decompress(Buffer.concat(chunks))]
    if (status === 200) return decode(chunks)
  } catch (cause) {
    throw malformedResponse(cause)
  }
  throw errorOfStatus(status, Buffer.concat(chunks).toString())
}

function plainJson<Result>(chunks: Buffer[]): Result {
  return JSON.parse(Buffer.concat(chunks).toString()) as Result
}
