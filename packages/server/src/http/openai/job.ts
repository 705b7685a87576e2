// An OpenAI request on its way to its model, as one request for each piece of its rows.
import { NO_OPTIONS, type InferRequest, type OpenAiRoute, type RequestInput } from '@consort/protocol'
import type { RouteInputName, RouteOutputName, RouteOutputs } from '@consort/protocol'
import type { Cancellable, HeldResponse, InferListener, ServedModel, StoredOpenAiRequest } from '@consort/runtime'
import { releaseStored } from '@consort/runtime'
import type { Failure } from '@consort/tensor'
import type { Exchange } from '../exchange.ts'
import { forwardHeaders } from '../forwarding.ts'
import { receiveJson } from '../receive.ts'
import { modelFor } from './models.ts'

/** Enough rows are sent at once to fill a batcher, and few enough that other clients' requests get between them. */
const IN_FLIGHT = { rows: 128, fewestPieces: 4, mostPieces: 64 } as const

export interface Sending {
  readonly rowsPerPiece: number
  /** Each is sent if the model has that input and the request has such a column. */
  readonly columns: readonly RouteInputName[]
  /** BOOL inputs, each sent if the model has it. */
  readonly flags?: Readonly<Partial<Record<RouteInputName, boolean>>>
  readonly outputs: readonly RouteOutputName[]
  /** A response with an error comes as a failure. After a failure, no piece's listener hears more. */
  listenerFor(piece: number): InferListener
}

/** Receives and decodes the body, and finds its model. Whatever `start` throws answers the exchange. */
export function receiveJob<Route extends OpenAiRoute>(
  exchange: Exchange,
  route: Route,
  start: (job: Job<Route>) => void,
): void {
  const { service, options } = exchange.context
  const begin = (request: StoredOpenAiRequest<Route>): void => {
    if (!exchange.open) return request.block.release()
    exchange.onEnd = () => request.block.release()
    start(new Job(exchange, request, modelFor(service, request.model, route)))
  }
  exchange.retry = 'safe'
  receiveJson(exchange, (chunks) => {
    exchange.refund()
    const encoded = { route, chunks, maxTensorBytes: options.maxInputBytes }
    const request = service.codecs.decodeOpenAi(encoded, () => exchange.open)
    if (request instanceof Promise) request.then(begin).catch((error: unknown) => exchange.failWith(error))
    else begin(request)
  })
}

export class Job<Route extends OpenAiRoute> implements Cancellable {
  readonly exchange: Exchange
  /** Its block is valid until the exchange ends. */
  readonly request: StoredOpenAiRequest<Route>
  readonly model: ServedModel
  /** What else to let go of when the exchange ends. */
  onEnd: (() => void) | undefined
  readonly #running = new Map<number, Cancellable | undefined>()
  #nextPiece = 0
  #isSending = false
  #isStopped = false

  constructor(exchange: Exchange, request: StoredOpenAiRequest<Route>, model: ServedModel) {
    this.exchange = exchange
    this.request = request
    this.model = model
    exchange.onEnd = () => {
      this.cancel()
      this.onEnd?.()
      request.block.release()
    }
  }

  get openai(): NonNullable<ServedModel['config']['openai']> {
    return this.model.config.openai!
  }

  /** The model as the answer names it. */
  get modelId(): string {
    return this.request.model ?? this.model.config.name
  }

  /** The views are valid until the response is released. */
  outputsOf({ outputs }: HeldResponse): RouteOutputs {
    const specs = this.model.config.outputs
    const named = Object.entries(this.openai.outputs)
    return Object.fromEntries(named.map(([name, at]) => [name, outputs.find((one) => one.name === specs[at]!.name)]))
  }

  /** Sends the pieces in order, a bounded number at a time. */
  send(sending: Sending): void {
    const { outputs: specs, batching } = this.model.config
    const indices = sending.outputs.flatMap((name) => this.openai.outputs[name] ?? [])
    const outputs = indices.map((index) => ({ name: specs[index]!.name, classification: 0 }))
    const common = forwardHeaders(this.exchange, { ...NO_OPTIONS, inputs: [], outputs })
    const wanted = Math.max(Math.ceil(IN_FLIGHT.rows / sending.rowsPerPiece), IN_FLIGHT.fewestPieces)
    const window = Math.min(wanted, IN_FLIGHT.mostPieces, batching?.defaultQueue.maxQueueSize || Infinity)
    const pieceCount = Math.ceil(this.request.rowCount / sending.rowsPerPiece)
    const sendMore = (): void => {
      // A cached answer comes before `infer` returns, and the loop that is under way then goes on.
      if (this.#isSending) return
      this.#isSending = true
      while (!this.#isStopped && this.#nextPiece < pieceCount && this.#running.size < window) {
        const piece = this.#nextPiece++
        const listener = this.#listen(piece, sending.listenerFor(piece), piece >= window, sendMore)
        this.#submit(piece, { ...common, inputs: this.#inputsOf(piece, sending) }, listener)
      }
      this.#isSending = false
    }
    this.exchange.retry = 'unsafe'
    sendMore()
  }

  cancel(): void {
    this.#isStopped = true
    for (const running of [...this.#running.values()]) running?.cancel()
    this.#running.clear()
  }

  #submit(piece: number, request: InferRequest, listener: InferListener): void {
    this.#running.set(piece, undefined)
    const running = this.model.infer(request, listener, this.exchange.request.headers)
    releaseStored(request)
    if (this.#isStopped) running.cancel()
    else if (this.#running.has(piece)) this.#running.set(piece, running)
  }

  /** The next piece is sent while this one is still open, so that neither a shutdown nor a reload comes between them. */
  #listen(piece: number, listener: InferListener, isFollowUp: boolean, sendMore: () => void): InferListener {
    const onFailure = (failure: Failure, wasTurnedAway?: boolean): void => {
      if (this.#isStopped) return
      if (wasTurnedAway && this.#nextPiece === 1) this.exchange.retry = 'safe'
      this.cancel()
      listener.onFailure(failure)
    }
    return {
      timesItsReader: listener.timesItsReader ?? false,
      isFollowUp,
      onFailure,
      onResponse: (response, final) => {
        if (response.error) onFailure(response.error)
        if (this.#isStopped) return response.release()
        if (final) this.#running.delete(piece)
        listener.onResponse(response, final)
        if (final) sendMore()
      },
    }
  }

  #inputsOf(piece: number, { rowsPerPiece, columns, flags = {} }: Sending): RequestInput[] {
    const { config } = this.model
    const { block, rowCount, columns: offsetsOf } = this.request
    const first = piece * rowsPerPiece
    const rows = Math.min(rowsPerPiece, rowCount - first)
    return Object.entries(this.openai.inputs).flatMap(([key, index]): RequestInput | [] => {
      const { name, datatype, dims } = config.inputs[index]!
      const input = { name, datatype, shape: [...(config.maxBatchSize > 0 ? [rows] : []), ...dims.map(() => 1)] }
      const [flag, offsets] = [flags[key as RouteInputName], offsetsOf[key as RouteInputName]]
      if (flag !== undefined) return { ...input, parts: [Buffer.alloc(rows, Number(flag))] }
      if (!offsets || !columns.includes(key as RouteInputName)) return []
      const start = offsets[first]!
      return {
        ...input,
        parts: [],
        stored: { block: block.slice(start, offsets[first + rows]! - start), strings: rows },
      }
    })
  }
}
