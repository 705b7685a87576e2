// What a codec thread does: the work on a payload that is too large for the coordinator's own thread.
import { decodeLoadBody, decodeRequestMessage, encodeResponseMessage, encodeStreamResponse } from '@consort/protocol'
import { decodeOpenAiRequest, FieldError, TooLargeError, writeOpenAiAnswer } from '@consort/protocol'
import type { InferRequest, InferResponse, OpenAiAnswer, RequestInput, Write } from '@consort/protocol'
import { checkRequestOptions, digestOf } from '@consort/scheduler'
import { ConsortError, copyParts, countStrings, totalLength, type Allocator } from '@consort/tensor'
import { classify } from '../classify.ts'
import { decodeRequest, writeResponse, type EncodedRequest, type ResponseFormat } from './formats.ts'
import { encodeRows, type EncodedOpenAiRequest } from './openai.ts'
import { freeChunks } from './transfer.ts'

const TEXT_CHUNK_LENGTH = 256 * 1024

/** `allocator` belongs to one task. What the coordinator does not adopt from it is freed. */
export const tasksWith = (allocator: Allocator) => ({
  decodeBody(encoded: EncodedRequest) {
    const request = decodeRequest(encoded)
    // Too many parameters would take the coordinator seconds to receive.
    const refusal = checkRequestOptions(request)
    if (refusal) throw new ConsortError(refusal.code, refusal.message)
    return store(request, encoded.chunks, allocator)
  },

  decodeMessage(bytes: Buffer) {
    const decoded = decodeRequestMessage(bytes)
    if (!decoded.request) return decoded
    const failure = checkRequestOptions(decoded.request)
    if (failure) return { ...decoded, request: undefined, failure }
    return { ...decoded, request: store(decoded.request, [bytes], allocator) }
  },

  decodeOpenAi({ route, chunks, maxTensorBytes }: EncodedOpenAiRequest) {
    try {
      const { request, bytes } = encodeRows(decodeOpenAiRequest(route, chunks), maxTensorBytes)
      return { request, offset: allocator.write([bytes]), byteLength: bytes.length }
    } catch (error) {
      // A failure that is thrown crosses to the coordinator with only its code and its message.
      if (error instanceof FieldError) return { refusal: error.message, param: error.param }
      if (error instanceof TooLargeError) return { refusal: error.message }
      throw error
    }
  },

  encode(response: InferResponse, how: ResponseFormat) {
    let binary: Uint8Array[] = []
    const json = toChunks((write) => (binary = writeResponse(response, how, write)))
    return { json, binary }
  },

  encodeOpenAi: (answer: OpenAiAnswer) => toChunks((write) => writeOpenAiAnswer(answer, write)),

  frame(response: InferResponse, final: boolean | undefined): Buffer {
    return final === undefined ? encodeResponseMessage(response) : encodeStreamResponse(response, final)
  },

  decodeLoad: decodeLoadBody,
  classify,

  digest: digestOf,
  copy: copyParts,
})

export type Tasks = ReturnType<typeof tasksWith>

/** A request whose inputs lie in blocks that the coordinator has yet to adopt. */
export type Allocated<Request> = Omit<Request, 'inputs'> & {
  readonly inputs: (RequestInput & { offset: number; byteLength: number; strings: number | undefined })[]
}

function toChunks(writeAll: (write: Write) => void): Buffer[] {
  const chunks: Buffer[] = []
  let text = ''
  writeAll((piece) => {
    if ((text += piece).length < TEXT_CHUNK_LENGTH) return
    chunks.push(Buffer.from(text))
    text = ''
  })
  return [...chunks, Buffer.from(text)]
}

/** Frees `chunks`, of which the inputs may be views. */
function store<Request extends InferRequest>(
  request: Request,
  chunks: readonly Buffer[],
  allocator: Allocator,
): Allocated<Request> {
  const inputs = request.inputs.map((input) => {
    const [offset, byteLength] = [allocator.write(input.parts), totalLength(input.parts)]
    const strings = input.datatype === 'BYTES' ? countStrings(allocator.view(offset, byteLength)) : undefined
    return { ...input, parts: [], offset, byteLength, strings }
  })
  freeChunks([...chunks, ...request.inputs.flatMap(({ parts }) => parts)])
  return { ...request, inputs }
}
