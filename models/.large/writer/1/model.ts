import type { ModelContext, ModelRequest, ModelStream, TensorLike } from 'consort'

const CONTEXT_TOKENS = 1024
const DEFAULT_MAX_TOKENS = 40
/** One line break, two of them, and the end of the text. */
const LAST_TOKENS = [198, 628, 50256]

const row = (ids: number[]) => ({ shape: [1, ids.length], data: BigInt64Array.from(ids, BigInt) })

export async function* execute(
  { inputs }: ModelRequest<{ input_ids: 'INT64'; max_tokens?: 'INT32' }>,
  { infer }: ModelContext,
): ModelStream {
  const promptTokens = inputs.input_ids.data.length
  const maxTokens = inputs.max_tokens?.data[0] ?? DEFAULT_MAX_TOKENS
  if (promptTokens < 1 || maxTokens < 1 || promptTokens + maxTokens > CONTEXT_TOKENS) {
    const rule = `the prompt and max_tokens must each be at least 1 token, and together at most ${CONTEXT_TOKENS}`
    throw Object.assign(new Error(`${rule}, not ${promptTokens} and ${maxTokens}`), { code: 'INVALID_ARG' })
  }

  let input_ids: TensorLike = inputs.input_ids
  let past: TensorLike = { shape: [12, 12, 0, 64], data: new Float32Array() }
  const written: number[] = []
  while (written.length < maxTokens) {
    const { outputs } = await infer('distilgpt2', { input_ids, past })
    const logits = outputs.logits!.data as Float32Array
    const token = logits.indexOf(logits.reduce((a, b) => Math.max(a, b)))
    yield { ids: row([token]), previous_ids: row(written) }
    if (LAST_TOKENS.includes(token)) return
    written.push(token)
    input_ids = row([token])
    past = outputs.present!
  }
}
