import { decodeOpenAiRequest, FieldError, TooLargeError, toText, writeOpenAiAnswer } from '@consort/protocol'
import type {
  DecodedRequestMessage,
  HttpInferRequest,
  InferRequest,
  InferResponse,
  OpenAiAnswer,
  OpenAiRoute,
  RequestInput,
} from '@consort/protocol'
import type { Budget, Offload } from '@consort/scheduler'
import { Block, toFailure, totalLength, type Arena, type EncodedTensor, type Failure } from '@consort/tensor'
import { classify } from '../classify.ts'
import { INLINE_BYTES, isLargeResponse, writeResponse, type EncodedRequest, type ResponseFormat } from './formats.ts'
import {
  encodeRows,
  isLargeAnswer,
  lengthOfRows,
  type EncodedOpenAiRequest,
  type StoredOpenAiRequest,
} from './openai.ts'
import { CodecPool } from './pool.ts'
import type { Allocated, Tasks } from './tasks.ts'

export interface EncodedResponse {
  readonly json: string | readonly Uint8Array[]
  /** What follows the JSON: views of the outputs. */
  readonly binary: readonly Uint8Array[]
}

/** The work that grows with a payload. What is large runs on a thread, straight into and out of the arena. */
export class Codecs implements Offload {
  readonly minBytes = INLINE_BYTES.copied
  readonly #arena: Arena
  readonly #budget: Budget
  readonly #pool: CodecPool

  constructor(arena: Arena, budget: Budget, cores: number) {
    this.#arena = arena
    this.#budget = budget
    this.#pool = new CodecPool(arena, cores)
  }

  /** Takes over the chunks, and counts them meanwhile. The caller is to call `releaseStored`. */
  decodeBody(encoded: EncodedRequest, isWanted: () => boolean): Promise<HttpInferRequest> {
    const inputs = encoded.model.inputs.map(({ name, datatype, dims }) => ({ name, datatype, dims }))
    const model = { maxBatchSize: encoded.model.maxBatchSize, inputs }
    return this.#counting(totalLength(encoded.chunks), () =>
      this.#pool.run('decodeBody', [{ ...encoded, model }], {
        isWanted,
        adopt: (request, owner) => ({ ...request, inputs: this.#adopt(request, owner) }),
      }),
    )
  }

  /** The same for a ModelInferRequest. */
  decodeMessage(bytes: Buffer, isWanted: () => boolean): Promise<DecodedRequestMessage> {
    return this.#counting(bytes.length, () =>
      this.#pool.run('decodeMessage', [bytes], {
        isWanted,
        adopt: (decoded, owner): DecodedRequestMessage =>
          decoded.request
            ? { ...decoded, request: { ...decoded.request, inputs: this.#adopt(decoded.request, owner) } }
            : decoded,
      }),
    )
  }

  /** Takes over the chunks, and counts them meanwhile. The caller is to release the request's block. */
  decodeOpenAi<Route extends OpenAiRoute>(
    encoded: EncodedOpenAiRequest<Route>,
    isWanted: () => boolean,
  ): StoredOpenAiRequest<Route> | Promise<StoredOpenAiRequest<Route>> {
    const byteLength = totalLength(encoded.chunks)
    const small = byteLength <= INLINE_BYTES.parsed && decodeOpenAiRequest(encoded.route, encoded.chunks)
    if (small && lengthOfRows(small) <= INLINE_BYTES.copied) {
      const { request, bytes } = encodeRows(small, encoded.maxTensorBytes)
      return { ...request, block: this.#arena.write([bytes]) }
    }
    return this.#counting(byteLength, () =>
      this.#pool.run('decodeOpenAi', [encoded], {
        isWanted,
        adopt: ({ request, offset, byteLength, refusal, param }, owner) => {
          if (!request) throw param === undefined ? new TooLargeError(refusal) : new FieldError(param, refusal)
          return { ...request, block: this.#arena.adopt(owner, offset, byteLength) } as StoredOpenAiRequest<Route>
        },
      }),
    )
  }

  /** The bytes of the arena in the answer must stay valid until this settles. */
  encodeOpenAi(answer: OpenAiAnswer, isWanted: () => boolean): string | Promise<Buffer[]> {
    if (isLargeAnswer(answer)) return this.#pool.run('encodeOpenAi', [answer], { isWanted })
    return toText((write) => writeOpenAiAnswer(answer, write))
  }

  /** The response must be held until this settles, and as long as `binary` is read. */
  encode(
    response: InferResponse,
    how: ResponseFormat,
    isWanted: () => boolean,
  ): EncodedResponse | Promise<EncodedResponse> {
    if (isLargeResponse(response, how)) return this.#pool.run('encode', [plain(response), how], { isWanted })
    let json = ''
    const binary = writeResponse(response, how, (piece) => (json += piece))
    return { json, binary }
  }

  /** Its gRPC frame, or nothing if it is small enough to encode in place. Only a stream's response has `final`. */
  largeFrame(response: InferResponse, final?: boolean): Promise<Buffer> | undefined {
    const byteLength = response.outputs.reduce((sum, { bytes }) => sum + bytes.length, 0)
    return byteLength > INLINE_BYTES.copied ? this.#pool.run('frame', [plain(response), final]) : undefined
  }

  /** Takes over the chunks. */
  decodeLoad(chunks: readonly Buffer[]): Promise<ReturnType<Tasks['decodeLoad']>> {
    return this.#pool.run('decodeLoad', [chunks])
  }

  /** The tensor must stay valid until this settles. */
  classify(...args: Parameters<typeof classify>): EncodedTensor | Promise<EncodedTensor> {
    return args[0].bytes.length > INLINE_BYTES.formatted ? this.#pool.run('classify', args) : classify(...args)
  }

  write(parts: readonly Uint8Array[], done: (failure?: Failure) => void): Block {
    const block = this.#arena.reserve(totalLength(parts))
    block.retain()
    this.#settle(this.#pool.run('copy', [block.bytes(), parts]), (failure) => {
      block.release()
      done(failure || undefined)
    })
    return block
  }

  digest(parts: readonly Uint8Array[], done: (digest: string | Failure) => void): void {
    this.#settle(this.#pool.run('digest', [parts]), done)
  }

  close(): Promise<void> {
    return this.#pool.close()
  }

  #counting<Result>(byteLength: number, run: () => Promise<Result>): Promise<Result> {
    this.#budget.charge(byteLength)
    return run().finally(() => this.#budget.refund(byteLength))
  }

  #adopt({ inputs }: Allocated<InferRequest>, owner: number): RequestInput[] {
    return inputs.map(({ offset, byteLength, strings, ...input }) =>
      input.place ? input : { ...input, stored: { block: this.#arena.adopt(owner, offset, byteLength), strings } },
    )
  }

  #settle<Result>(task: Promise<Result>, done: (outcome: Result | Failure) => void): void {
    void task.catch(toFailure).then((outcome) => {
      done(outcome)
      this.#budget.recheck()
    })
  }
}

/** Without what cannot cross to a thread. */
function plain({ id, modelName, modelVersion, parameters, outputs }: InferResponse): InferResponse {
  return { id, modelName, modelVersion, parameters, outputs }
}

/** For a request that a codec thread has decoded, once `infer` has had it or never will. */
export function releaseStored(request: InferRequest | undefined): void {
  for (const { stored } of request?.inputs ?? []) stored?.block.release()
}
