// The bodies of `infer` and `infer_stream`, as what the page shows of them.
import type { Explanation, TensorMetadata } from '@consort/protocol'
import { JSON_LENGTH_HEADER } from '../api.ts'
import { readStrings, readValues, type Bytes } from '../tensor/elements.ts'
import { parseJson } from '../tensor/json.ts'
import { readEventData } from './events.ts'

/** Of each output. No more are kept. */
const MOST_VALUES = 2048

export interface Output extends TensorMetadata {
  /** Numbers as text. Only a string that is not UTF-8 stays bytes. */
  readonly values: readonly (string | Bytes)[]
}

export interface Reply {
  readonly outputs: readonly Output[]
  readonly explanation?: Explanation
  readonly error?: string
}

interface ReplyJson {
  outputs?: (TensorMetadata & { base64?: string; parameters?: { binary_data_size?: number } })[]
  parameters?: { explain?: unknown }
  error?: string
  /** Beside an error. */
  explain?: unknown
}

export const explanationOf = (json: unknown): Explanation | undefined =>
  typeof json === 'string' ? (JSON.parse(json) as Explanation) : undefined

function fromBase64(base64: string): Bytes {
  const text = atob(base64)
  return new Uint8Array(text.length).map((_, at) => text.charCodeAt(at))
}

/** Every output was asked for as binary data, which an event holds as base64. */
function toReply(json: string, binary: Bytes = new Uint8Array()): Reply {
  const { outputs = [], parameters, error, explain } = parseJson(json) as ReplyJson
  let offset = 0
  return {
    error,
    explanation: explanationOf(explain ?? parameters?.explain),
    outputs: outputs.map(({ name, datatype, shape, base64, parameters }) => {
      const bytes =
        base64 === undefined
          ? binary.subarray(offset, (offset += parameters?.binary_data_size ?? 0))
          : fromBase64(base64)
      const values = datatype === 'BYTES' ? readStrings(bytes, MOST_VALUES) : readValues(datatype, bytes, MOST_VALUES)
      return { name, datatype, shape, values }
    }),
  }
}

export async function readReply(response: Response): Promise<Reply> {
  const body = new Uint8Array(await response.arrayBuffer())
  const length = Number(response.headers.get(JSON_LENGTH_HEADER) ?? body.length)
  return toReply(new TextDecoder().decode(body.subarray(0, length)), body.subarray(length))
}

/** Yields the events that each chunk completes. */
export async function* readEvents(response: Response): AsyncGenerator<Reply[]> {
  for await (const events of readEventData(response)) yield events.map((data) => toReply(data))
}
