// Requests from their wire formats and responses to theirs, the same on the coordinator's thread and on a codec thread.
import { decodeGenerateRequest, decodeInferRequest, isBinaryOutput, checkInputSize } from '@consort/protocol'
import { decodesWithin, writeGenerateResponse, writeInferResponse } from '@consort/protocol'
import type { BinaryOutputs, HttpInferRequest, IncomingBody, InferResponse } from '@consort/protocol'
import type { RawTarget, Reserve, Write } from '@consort/protocol'
import { totalLength } from '@consort/tensor'

/** Up to these sizes the work takes a few milliseconds at worst, and usually less than handing it to a thread. */
export const INLINE_BYTES = { parsed: 128 * 1024, formatted: 32 * 1024, copied: 2 * 1024 * 1024 } as const

export interface EncodedRequest extends IncomingBody {
  readonly format: 'infer' | 'generate'
  readonly model: RawTarget
  /** Bounds each tensor that is decoded from JSON. */
  readonly maxTensorBytes: number
}

/** An `event` is the body of `infer`, with its binary outputs in base64. */
export interface ResponseFormat {
  readonly format: 'infer' | 'event' | 'generate'
  readonly binaryOutputs: BinaryOutputs
}

export function decodeRequest(encoded: EncodedRequest, admit?: (byteLength: number) => void): HttpInferRequest {
  const reserve: Reserve = (subject, byteLength) => {
    checkInputSize(`data of ${subject}`, byteLength, encoded.maxTensorBytes)
    admit?.(byteLength)
  }
  if (encoded.format === 'infer') return decodeInferRequest(encoded, encoded.model, reserve)
  return { ...decodeGenerateRequest(encoded.chunks, encoded.model, reserve), binaryOutputs: false }
}

/** Gives the bytes that follow the JSON, which are views of the outputs. */
export function writeResponse(response: InferResponse, how: ResponseFormat, write: Write): Uint8Array[] {
  const binary: Uint8Array[] = []
  if (how.format === 'generate') writeGenerateResponse(response, write)
  else writeInferResponse(response, how.binaryOutputs, write, how.format === 'infer' ? binary : undefined)
  return binary
}

export function isLargeRequest({ chunks, jsonLength }: IncomingBody): boolean {
  const byteLength = totalLength(chunks)
  return (jsonLength ?? byteLength) > INLINE_BYTES.parsed || byteLength > INLINE_BYTES.copied
}

export function isLargeMessage(bytes: Buffer): boolean {
  return bytes.length > INLINE_BYTES.copied || !decodesWithin(bytes, INLINE_BYTES.parsed)
}

export function isLargeResponse({ outputs }: InferResponse, { format, binaryOutputs }: ResponseFormat): boolean {
  let textBytes = 0
  for (const { name, bytes } of outputs) {
    if (format !== 'infer' || !isBinaryOutput(binaryOutputs, name)) textBytes += bytes.length
  }
  return textBytes > INLINE_BYTES.formatted
}
