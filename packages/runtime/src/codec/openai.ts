// The rows of an OpenAI request on their way into the arena, the same on the coordinator's thread and on a codec thread.
import { checkInputSize, type OpenAiAnswer, type OpenAiRequest, type OpenAiRoute } from '@consort/protocol'
import { encodeStrings, stringOffsets, type Block } from '@consort/tensor'
import { INLINE_BYTES } from './formats.ts'
import { countBytes } from './transfer.ts'

export interface EncodedOpenAiRequest<Route extends OpenAiRoute = OpenAiRoute> {
  readonly route: Route
  readonly chunks: readonly Buffer[]
  /** Bounds its rows, in which a query or a prompt is repeated. */
  readonly maxTensorBytes: number
}

/** Each of its columns says where every row's element starts in `block`, and then where the last one ends. */
export interface StoredOpenAiRequest<Route extends OpenAiRoute = OpenAiRoute> extends OpenAiRequest<
  Route,
  readonly number[]
> {
  /** The columns end to end, in the binary form of BYTES. */
  readonly block: Block
}

/** In UTF-16 units, which is no more than the bytes, and takes no reading of the texts. */
export function lengthOfRows({ columns }: OpenAiRequest): number {
  return Object.values(columns).reduce((sum, texts) => texts.reduce((sum, { length }) => sum + length, sum), 0)
}

export function encodeRows<Route extends OpenAiRoute>(
  request: OpenAiRequest<Route>,
  maxTensorBytes: number,
): { readonly request: Omit<StoredOpenAiRequest<Route>, 'block'>; readonly bytes: Buffer } {
  checkInputSize('the text of all the rows that the request makes', lengthOfRows(request), maxTensorBytes)
  const { rowCount } = request
  const names = Object.keys(request.columns)
  const bytes = encodeStrings(Object.values(request.columns).flat())
  const offsets = Array.from(stringOffsets(bytes, names.length * rowCount, 1))
  const columns = Object.fromEntries(
    names.map((name, at) => [name, offsets.slice(at * rowCount, (at + 1) * rowCount + 1)]),
  )
  return { request: { ...request, columns }, bytes }
}

export function isLargeAnswer(answer: OpenAiAnswer): boolean {
  if (answer.kind === 'generated') return answer.textLength > INLINE_BYTES.parsed
  // Numbers are slow to write as text, and text or base64 is not.
  const isNumbers = answer.kind === 'embeddings' && !answer.isBase64
  return countBytes(answer) > (isNumbers ? INLINE_BYTES.formatted : INLINE_BYTES.parsed)
}
