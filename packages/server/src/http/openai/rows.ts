// The embeddings and rerank routes, whose model gives a row of floats for each row of text.
import { randomUUID } from 'node:crypto'
import { badOutput, FieldError, sumOf, type FloatRows, type OpenAiAnswer } from '@consort/protocol'
import type { HeldResponse } from '@consort/runtime'
import { elementCount, formatShape, privateCopy, type EncodedTensor } from '@consort/tensor'
import { JSON_TYPE, type Exchange } from '../exchange.ts'
import { receiveJob, type Job } from './job.ts'

type RowsJob = Job<'embeddings' | 'rerank'>
type ToAnswer = (rows: readonly FloatRows[], inputTokens: number | undefined) => OpenAiAnswer

export function embeddings(exchange: Exchange): void {
  receiveJob(exchange, 'embeddings', (job) => {
    const { request, openai, modelId: model } = job
    const { dimensions = 0 } = request.options
    if (request.columns.prompt_name && openai.inputs.prompt_name === undefined) {
      throw new FieldError('prompt_name', `model '${model}' has no prompts, since it has no input 'prompt_name'`)
    }
    const checkWidth = (width: number): void => {
      if (width === -1 || dimensions <= width) return
      throw new FieldError('dimensions', `'dimensions' is ${dimensions}, but the vectors of '${model}' have ${width}`)
    }
    checkWidth(job.model.config.outputs[openai.outputs.embedding!]!.dims.at(-1)!)
    gatherRows(job, 'embedding', (rows, inputTokens) => {
      for (const { width } of rows) checkWidth(width)
      return { kind: 'embeddings', model, rows, inputTokens, ...request.options }
    })
  })
}

/** `returnsDocuments` holds unless the request says. */
export function rerank(exchange: Exchange, returnsDocuments: boolean): void {
  receiveJob(exchange, 'rerank', (job) => {
    const { block, columns, options } = job.request
    gatherRows(job, 'score', (rows, inputTokens) => ({
      kind: 'rerank',
      id: randomUUID(),
      model: job.modelId,
      rows,
      inputTokens,
      topN: options.topN,
      areProbabilities: job.openai.probabilities,
      documents:
        (options.returnsDocuments ?? returnsDocuments)
          ? block.bytes().subarray(columns.document![0], columns.document!.at(-1))
          : undefined,
    }))
  })
}

/** The rows stay in the arena until the answer has been written from there. */
function gatherRows(job: RowsJob, output: 'embedding' | 'score', toAnswer: ToAnswer): void {
  const { exchange, request } = job
  const rowsPerPiece = Math.max(job.model.config.maxBatchSize, 1)
  const pieceCount = Math.ceil(request.rowCount / rowsPerPiece)
  const rows = new Array<FloatRows>(pieceCount)
  const tokens = new Map<number, number>()
  const held: HeldResponse[] = []
  const releaseHeld = (): void => held.splice(0).forEach((response) => response.release())
  const fail = (error: unknown): void => {
    job.cancel()
    exchange.failWith(error)
  }

  const take = (piece: number, response: HeldResponse, final: boolean): void => {
    const { [output]: tensor, num_input_tokens: counts } = job.outputsOf(response)
    if (counts) tokens.set(piece, sumOf(counts) ?? 0)
    if (tensor) {
      if (rows[piece]) throw badOutput(output, 'came twice for one request')
      const width = widthOf(output, tensor, Math.min(rowsPerPiece, request.rowCount - piece * rowsPerPiece))
      // A decoupled model would pause for a response that is held.
      if (!final) exchange.charge(tensor.bytes.length)
      rows[piece] = { width, bytes: final ? tensor.bytes : privateCopy([tensor.bytes]) }
    }
    if (final && !rows[piece]) throw badOutput(output, 'is missing from its answer')
  }

  const answer = async (): Promise<void> => {
    // A codec thread may read the arena after the exchange has ended.
    job.onEnd = undefined
    request.block.retain()
    try {
      const inputTokens = tokens.size === pieceCount ? [...tokens.values()].reduce((a, b) => a + b) : undefined
      // A remote server that does not count is reported as 0.
      const whole = toAnswer(rows, inputTokens || undefined)
      exchange.send(200, JSON_TYPE, await exchange.context.service.codecs.encodeOpenAi(whole, () => exchange.open))
    } finally {
      releaseHeld()
      request.block.release()
    }
  }

  job.onEnd = releaseHeld
  job.send({
    rowsPerPiece,
    columns: output === 'embedding' ? ['text', 'prompt_name'] : ['query', 'document'],
    outputs: [output, 'num_input_tokens'],
    listenerFor: (piece) => ({
      onFailure: (failure) => exchange.fail(failure),
      onResponse(response, final) {
        if (final) held.push(response)
        try {
          take(piece, response, final)
          if (final && held.length === pieceCount) answer().catch(fail)
        } catch (error) {
          fail(error)
        }
        if (!final) response.release()
      },
    }),
  })
}

function widthOf(output: 'embedding' | 'score', { shape }: EncodedTensor, rowCount: number): number {
  const width = output === 'score' ? 1 : shape.at(-1)!
  if (width > 0 && elementCount(shape) === rowCount * width) return width
  throw badOutput(output, `has the shape ${formatShape(shape)}, which is not one for each of ${rowCount} rows`)
}
