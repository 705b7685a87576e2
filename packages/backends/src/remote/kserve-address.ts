// An address that speaks KServe v2: Triton, Consort or any other.
import { ERROR_EVENT, errorOfStatus, JSON_LENGTH, modelPath } from '@consort/client'
import type { ModelConfig } from '@consort/config'
import { decodeInferResponse, DRAINING_HEADER, encodeStreamRequest, parseJsonLength } from '@consort/protocol'
import type { InferRequest } from '@consort/protocol'
import { totalLength, type Failure } from '@consort/tensor'
import { Address, type FarRequest, type Remote } from './address.ts'
import { describe, idTypesOf, stepModelsOf, type Description } from './describe.ts'
import { disagreements } from './far-model.ts'
import { GrpcFormat, GrpcTransport } from './grpc.ts'
import { MOST_JSON_BYTES, type Reply } from './reply.ts'
import { farSequenceId } from './sequence-id.ts'
import { END_OF_STREAM, EventFormat, type FarResponse, type StreamFormat } from './stream-reply.ts'

/** Bounds the configs that one check reads of a far ensemble. */
const MAX_STEP_MODELS = 64
const NO_STREAM_ROUTE =
  `its HTTP port cannot stream exact tensors, so add its gRPC port, as in ` +
  `\`parameters { key: "grpc_addresses" value { string_value: "triton:8001" } }\``

export class KServeAddress extends Address {
  /** Read again each time that it comes back, since it may then have another model. */
  declare description: Description | undefined
  readonly #model: string
  readonly #modelPath: string
  readonly #grpc: GrpcTransport | undefined
  readonly #isDeclaredDecoupled: boolean
  /** The data types in which the far model, or its steps, take a sequence's id. */
  #idTypes: readonly string[] = []
  /** Whether it is known to lack Consort's `infer_stream`. */
  #lacksStreamRoute = false

  constructor(url: string, grpcUrl: string | undefined, isDeclaredDecoupled: boolean, remote: Remote) {
    super(url, '/v2', remote)
    const { model = remote.name, version, connectTimeoutMs } = remote.settings
    this.#model = model
    this.#modelPath = modelPath(model, { version })
    this.#grpc = grpcUrl === undefined ? undefined : new GrpcTransport(grpcUrl, remote.access, connectTimeoutMs)
    this.#isDeclaredDecoupled = isDeclaredDecoupled
  }

  get #isBinary(): boolean {
    const { encoding } = this.remote.settings
    return encoding === 'auto' ? this.description!.takesBinary : encoding === 'binary'
  }

  prepare({ sequence, ...rest }: InferRequest): FarRequest {
    const { sequenceKey, settings } = this.remote
    const far = {
      ...rest,
      sequence: sequence && { ...sequence, id: farSequenceId(sequenceKey, sequence.id, this.#idTypes) },
    }
    const post = (route: string) => ({
      transport: this.endpoint.pool,
      request: this.endpoint.postTensors(`${this.#modelPath}/${route}`, far, this.#isBinary),
    })
    if (!this.config!.decoupled) return { ...post('infer'), decode: decodeWhole }
    if (!this.#grpc) return { ...post('infer_stream'), format: new InferStreamFormat() }
    const request = this.#grpc.streamInfer(encodeStreamRequest(this.#model, settings.version, far))
    return { transport: this.#grpc, request, format: new GrpcFormat() }
  }

  mayJoin(): boolean {
    return true
  }

  override close(): Promise<void> {
    this.#grpc?.destroy()
    return super.close()
  }

  protected async probe(signal: AbortSignal): Promise<void> {
    const path = this.#modelPath
    const { headers } = await this.ask(`${path}/ready`, signal)
    this.setDraining(headers[DRAINING_HEADER.toLowerCase()] === 'true')
    if (this.isReady) return
    const { json: metadata } = await this.ask(path, signal)
    const { json: server } = await this.ask('', signal, isWithheld)
    const { json: config } = await this.ask(`${path}/config`, signal, isWithheld)
    this.description = describe(server, metadata, config)
    this.#idTypes = await this.#readIdTypes(config, signal)
    if (!this.#grpc && (this.#isDeclaredDecoupled || this.description.isDecoupled || this.config?.decoupled)) {
      // The route takes only POST, so a server that has it refuses the method.
      const { status, isDenied } = await this.ask(`${path}/infer_stream`, signal, isWithheld)
      this.#lacksStreamRoute = status !== 405 && !isDenied
    }
  }

  protected override mismatch(config: ModelConfig): string | undefined {
    const found = disagreements(config, this.description!)
    const half = [...config.inputs, ...config.outputs].find(({ datatype }) => /^(FP|BF)16$/.test(datatype))
    const isJson = !this.#isBinary && !(config.decoupled && this.#grpc)
    if (half && isJson) found.push(`'${half.name}' is ${half.datatype}, which cannot travel as JSON`)
    if (config.decoupled && this.#lacksStreamRoute) found.push(NO_STREAM_ROUTE)
    return found.length > 0 ? `model '${this.#model}' does not fit the config: ${found.join('; ')}` : undefined
  }

  async #readIdTypes(config: unknown, signal: AbortSignal): Promise<string[]> {
    const types = idTypesOf(config)
    const names = new Set(stepModelsOf(config))
    let count = 0
    for (const name of names) {
      if (++count > MAX_STEP_MODELS) break
      const { json: stepConfig } = await this.ask(`${modelPath(name)}/config`, signal, isWithheld)
      types.push(...idTypesOf(stepConfig))
      for (const nested of stepModelsOf(stepConfig)) names.add(nested)
    }
    return [...new Set(types)]
  }
}

/** For a route that a server may lack, or keep from this key. */
function isWithheld(status: number): boolean {
  return status <= 501 && status !== 429
}

function decodeWhole({ chunks, headers }: Reply): FarResponse {
  const jsonLength = parseJsonLength(headers[JSON_LENGTH])
  if ((jsonLength ?? totalLength(chunks)) > MOST_JSON_BYTES) {
    throw new Error(`it has over ${MOST_JSON_BYTES} bytes of JSON`)
  }
  return decodeInferResponse({ chunks, jsonLength })
}

/** Consort's `infer_stream`. It has no final flag, so the end of the body is the end of the stream. */
class InferStreamFormat extends EventFormat implements StreamFormat {
  decode(event: Buffer, { status }: Reply): FarResponse | Failure {
    if (ERROR_EVENT.test(event.toString('latin1', 0, 32))) return errorOfStatus(status, event.toString())
    return decodeInferResponse({ chunks: [event], jsonLength: undefined })
  }

  end(): FarResponse | undefined {
    return this.events.isInsideEvent ? undefined : END_OF_STREAM
  }
}
