// MiniLM with no server around it: ONNX Runtime with its default options, on sentences that are already tokenized.
import { Tokenizer } from 'tokenizers'
import { closedLoop, type Contender } from '../measure.ts'
import type { Exchange } from '../wrk.ts'
import { MODEL_FILE, TOKENIZER_FILE, WIDTH } from './models.ts'

export interface BareModel {
  /** Each text as a request, with the answer that the model gives for it alone. */
  readonly exchanges: readonly Exchange[]
  /** Runs the texts over and over, sorted by length into batches. Its latencies are those of a batch. */
  loop(batchSize: number): Contender
  close(): Promise<void>
}

export async function openBareModel(texts: readonly string[]): Promise<BareModel> {
  // Imported late, so that the bench has turned telemetry off first.
  const ort = await import('onnxruntime-node')
  const session = await ort.InferenceSession.create(MODEL_FILE)
  const tokenizer = Tokenizer.fromFile(TOKENIZER_FILE)
  tokenizer.disablePadding()
  const encoded = await Promise.all(texts.map(async (text) => (await tokenizer.encode(text)).getIds()))

  function feedsOf(rows: readonly number[][]) {
    const length = Math.max(...rows.map((ids) => ids.length))
    const tensor = (element: (id: number) => number) => {
      const data = new BigInt64Array(rows.length * length)
      rows.forEach((ids, row) =>
        data.set(
          ids.map((id) => BigInt(element(id))),
          row * length,
        ),
      )
      return new ort.Tensor('int64', data, [rows.length, length])
    }
    return { input_ids: tensor((id) => id), attention_mask: tensor(() => 1), token_type_ids: tensor(() => 0) }
  }

  const exchanges: Exchange[] = []
  for (const [at, text] of texts.entries()) {
    const { last_hidden_state: vectors } = await session.run(feedsOf([encoded[at]!]))
    exchanges.push({
      inputs: { text: { datatype: 'BYTES', shape: [1, 1], data: [Buffer.from(text)] } },
      expected: { embedding: { datatype: 'FP32', shape: [1, WIDTH], data: pool(vectors!.data as Float32Array) } },
    })
  }

  const loop = (batchSize: number): Contender => {
    const sorted = encoded.toSorted((a, b) => a.length - b.length)
    const batches = Array.from({ length: sorted.length / batchSize }, (_, at) =>
      sorted.slice(at * batchSize, (at + 1) * batchSize),
    )
    // In the texts' own mixed order, so that a round which ends midway has not favoured the short ones.
    const feeds = batches
      .sort((a, b) => encoded.indexOf(a.at(batchSize >> 1)!) - encoded.indexOf(b.at(batchSize >> 1)!))
      .map(feedsOf)
    let next = 0
    const run = async () => void (await session.run(feeds[next++ % feeds.length]!))
    return async ({ seconds }) => {
      const sample = await closedLoop(run, { connections: 1, seconds })
      return { ...sample, perSecond: batchSize * sample.perSecond }
    }
  }
  return { exchanges, loop, close: () => session.release() }
}

/** The mean of the tokens' vectors, scaled to length 1. */
function pool(vectors: Float32Array): Float32Array {
  const sum = new Float32Array(WIDTH)
  vectors.forEach((value, at) => (sum[at % WIDTH]! += value))
  const length = Math.hypot(...sum)
  return sum.map((value) => value / length)
}
