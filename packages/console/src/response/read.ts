// The bodies of `infer` and `infer_stream`, as what the page shows of them.
import type { Explanation, TensorMetadata } from '@consort/protocol'
import { JSON_LENGTH_HEADER } from '../api.ts'
import { formatValue, readStrings, readValues, type Bytes } from '../tensor/elements.ts'
import { parseJson } from '../tensor/json.ts'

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
  outputs?: (TensorMetadata & { data?: unknown[]; parameters?: { binary_data_size?: number } })[]
  parameters?: { explain?: unknown }
  error?: string
}

function toReply(json: string, binary: Bytes = new Uint8Array()): Reply {
  const { outputs = [], parameters, error } = parseJson(json) as ReplyJson
  let offset = 0
  return {
    error,
    explanation: typeof parameters?.explain === 'string' ? (JSON.parse(parameters.explain) as Explanation) : undefined,
    outputs: outputs.map(({ name, datatype, shape, data, parameters }) => {
      const bytes = binary.subarray(offset, (offset += parameters?.binary_data_size ?? 0))
      const show = (value: unknown) =>
        datatype === 'FP32' || datatype === 'FP64' ? formatValue(datatype, Number(value)) : String(value)
      const values =
        data?.slice(0, MOST_VALUES).map(show) ??
        (datatype === 'BYTES' ? readStrings(bytes, MOST_VALUES) : readValues(datatype, bytes, MOST_VALUES))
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
  const reader = response.body!.pipeThrough(new TextDecoderStream()).getReader()
  let rest = ''
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    rest += chunk.value
    if (!chunk.value.includes('\n')) continue
    const lines = rest.split('\n')
    rest = lines.pop()!
    yield lines.filter((line) => line.startsWith('data:')).map((line) => toReply(line.slice('data:'.length)))
  }
  if (rest.trim()) throw new Error('The stream was cut in the middle of an item.')
}
