// An infer body is JSON, followed by the binary tensors that it lists, end to end.
import { ConsortError, copyParts, invalidArgument, totalLength } from '@consort/tensor'
import { isRecord, mistyped } from '../values.ts'
import { parseBodyJson } from './large-json.ts'
import type { Reserve } from './read-data.ts'

/** The HTTP header that says where the JSON ends, in bytes before compression. Without it the body is all JSON. */
export const JSON_LENGTH_HEADER = 'Inference-Header-Content-Length'

export interface IncomingBody {
  /** As they came from the socket. */
  readonly chunks: readonly Buffer[]
  readonly jsonLength: number | undefined
}

export interface OutgoingBody {
  readonly json: string
  /** None is empty. They are views of the tensors that were encoded, not copies. */
  readonly binary: readonly Uint8Array[]
}

export function parseJsonLength(header: string | string[] | undefined): number | undefined {
  if (header === undefined) return undefined
  if (typeof header === 'string' && /^\d{1,15}$/.test(header)) return Number(header)
  throw mistyped(JSON_LENGTH_HEADER, 'a number of bytes', String(header))
}

/** KServe's routes answer it as any other mistake of a client's, and OpenAI's have a status for it. */
export class TooLargeError extends ConsortError {
  constructor(message: string) {
    super('INVALID_ARG', message)
  }
}

export function checkInputSize(subject: string, byteLength: number, limit: number): void {
  if (byteLength <= limit) return
  throw new TooLargeError(`${subject} exceeds the maximum allowed size of ${limit} bytes; see --http-max-input-size`)
}

/** Copies a body into one buffer. */
export function joinBody({ json, binary }: OutgoingBody, jsonLength: number): Buffer {
  const joined = Buffer.allocUnsafe(jsonLength + totalLength(binary))
  joined.write(json)
  copyParts(joined, binary, jsonLength)
  return joined
}

export function contiguous<Part extends Uint8Array>(parts: readonly Part[]): Part | Buffer {
  return parts.length === 1 ? parts[0]! : Buffer.concat(parts)
}

/** Parses a body's JSON, and then hands out the bytes after it in order, as views of the chunks. */
export class BodyReader {
  readonly json: Readonly<Record<string, unknown>>
  readonly #chunks: readonly Buffer[]
  #index = 0
  #offset = 0
  #remaining: number

  constructor({ chunks, jsonLength }: IncomingBody, reserve?: Reserve) {
    this.#chunks = chunks
    this.#remaining = totalLength(chunks)
    if (jsonLength !== undefined && jsonLength > this.#remaining) {
      throw invalidArgument(`${JSON_LENGTH_HEADER} is ${jsonLength}, but the body has only ${this.#remaining} bytes`)
    }
    const json = parseBodyJson(contiguous(this.#take(jsonLength ?? this.#remaining)), reserve)
    if (!isRecord(json)) throw mistyped('the body', 'a JSON object', json)
    this.json = json
  }

  tensor(subject: string, byteLength: number): Buffer[] {
    if (byteLength <= this.#remaining) return this.#take(byteLength)
    throw invalidArgument(
      `${subject} has a binary_data_size of ${byteLength}, but only ${this.#remaining} bytes of binary data are left`,
    )
  }

  finish(): void {
    if (this.#remaining === 0) return
    throw invalidArgument(`the body ends with ${this.#remaining} bytes that no binary_data_size accounts for`)
  }

  #take(byteLength: number): Buffer[] {
    const parts: Buffer[] = []
    this.#remaining -= byteLength
    for (let wanted = byteLength; wanted > 0;) {
      const chunk = this.#chunks[this.#index]!
      const length = Math.min(wanted, chunk.length - this.#offset)
      parts.push(length === chunk.length ? chunk : chunk.subarray(this.#offset, this.#offset + length))
      wanted -= length
      this.#offset += length
      if (this.#offset === chunk.length) {
        this.#index++
        this.#offset = 0
      }
    }
    return parts
  }
}
