// ModelStreamInfer: many requests on one call.
import type { DecodedRequestMessage } from '@consort/protocol'
import { ResponseTransform } from '@consort/runtime'
import { ConsortError, type Failure } from '@consort/tensor'
import { withHeaders, type Header } from '../forwarding.ts'
import { inferWithRegions } from '../shared-memory/infer.ts'
import type { Call, Handler } from './call.ts'
import { FATAL_ERRORS_KEY, headersToForward } from './forwarding.ts'
import { decodeRequest, findModel } from './infer.ts'
import { SequenceWatch } from './sequences.ts'
import { SHUTTING_DOWN, type Status } from './status.ts'
import { StreamRequest } from './stream-request.ts'

/** A stream is full with this many requests whose last answer is not yet sent, */
export const MOST_REQUESTS = 1024
/** or when they weigh this part of the memory budget. */
const FULL_SHARE = 1 / 16
/** One that must be read although it is full ends at this part. */
const LARGEST_SHARE = 1 / 2

const OVERFULL: Failure = {
  code: 'UNAVAILABLE',
  message: 'too many requests of this stream wait behind a sequence that has no slot (--memory-budget)',
}

export class InferStream implements Handler {
  readonly #call: Call
  /** Whether an error of a request that has started ends the call, rather than travel in a message. */
  readonly #errorsAreFatal: boolean
  readonly #headers: readonly Header[]
  readonly #sequences = new SequenceWatch()
  /** Oldest first, as is the line. */
  readonly #requests = new Set<StreamRequest>()
  /** Those of models that are not decoupled, which are answered in order. */
  readonly #line: StreamRequest[] = []
  /** Those with an answer that may go. They take turns, so that a fast producer cannot starve the others. */
  readonly #due = new Set<StreamRequest>()
  #weight = 0
  #reads = true
  /** The next message is not read meanwhile, so that requests start in their order. */
  #isDecoding = false
  /** Set once the call is to end with its last request. */
  #ending: { readonly failure?: Status } | undefined
  /** Starting a request or releasing a response can bring answers at once. They wait for the loop that is running. */
  #busy = false

  constructor(call: Call) {
    this.#call = call
    this.#errorsAreFatal = call.headers[FATAL_ERRORS_KEY] === 'true'
    this.#headers = headersToForward(call)
    call.compress()
  }

  onMessage(bytes: Buffer): void {
    const request = new StreamRequest(bytes.length, this.#onAnswer)
    this.#requests.add(request)
    this.#weight += request.weight
    this.#isDecoding = true
    const start = (message: DecodedRequestMessage): void => {
      this.#busy = true
      this.#start(request, message)
    }
    decodeRequest(this.#call, bytes, start, (failure) => {
      if (failure) request.onFailure(failure)
      if (!request.isDecoupled) this.#line.push(request)
      this.#markIfDue(request)
      this.#busy = this.#isDecoding = false
      this.#advance()
    })
  }

  onHalfClose(): void {
    this.#stopReading(undefined)
  }

  onRefusal(status: Status): void {
    this.#stopReading(status)
  }

  /** It reads on, so that each later request is refused by its id. */
  onShutdown(): void {
    this.#ending ??= { failure: SHUTTING_DOWN }
    this.#advance()
  }

  onWritten(): void {
    this.#advance()
  }

  /** Youngest first, or each cancellation would let the next waiter start. */
  onEnd(): void {
    const requests = [...this.#requests].reverse()
    this.#requests.clear()
    for (const request of requests) request.abandon()
  }

  #start(request: StreamRequest, message: DecodedRequestMessage): void {
    const { context, headers } = this.#call
    request.id = message.id
    request.modelName = message.model_name
    const model = findModel(context, message.model_name, message.model_version)
    request.isDecoupled = model.config.decoupled
    if (!message.request) throw new ConsortError(message.failure.code, message.failure.message)
    const decoded = withHeaders(message.request, this.#headers)
    request.wantsEmptyFinal = decoded.wantsEmptyFinal
    request.onFirstAnswer = decoded.sequence && this.#sequences.note(message.model_name, decoded.sequence)
    const encoder = new ResponseTransform(request, (response, final) =>
      context.service.codecs.largeFrame(response, final),
    )
    request.running = encoder.running = inferWithRegions(context, model, { ...decoded, stream: this }, encoder, headers)
  }

  #stopReading(failure: Status | undefined): void {
    this.#reads = false
    this.#ending = { failure }
    this.#advance()
  }

  readonly #onAnswer = (request: StreamRequest, addedWeight: number): void => {
    this.#weight += addedWeight
    this.#markIfDue(request)
    this.#advance()
  }

  #markIfDue(request: StreamRequest | undefined): void {
    if (request?.answers.length && (request.isDecoupled || request === this.#line[0])) this.#due.add(request)
  }

  /** Sends what is due, then ends the call or reads on if it can. The runtime calls it, so it never throws. */
  #advance(): void {
    const call = this.#call
    if (this.#busy || !call.open) return
    this.#busy = true
    for (const request of this.#due) {
      if (!call.hasRoom || !call.open) break
      this.#due.delete(request)
      this.#sendNext(request)
    }
    this.#busy = false

    const share = this.#weight / call.context.service.memory.limitBytes
    if (this.#ending && this.#requests.size === 0) return call.finish(this.#ending.failure)
    if (!this.#reads || this.#isDecoding || !call.open) return
    if (this.#requests.size < MOST_REQUESTS && share < FULL_SHARE) return call.read()
    // With no room, it is the client's turn to move.
    if (!this.#sequences.needsReading || !call.hasRoom) return
    if (share < LARGEST_SHARE) call.read()
    else this.#abort(OVERFULL)
  }

  #sendNext(request: StreamRequest): void {
    const answer = request.answers.shift()!
    try {
      if (answer.error && answer.final !== undefined && this.#errorsAreFatal) return this.#abort(answer.error)
      const frame = request.encode(answer)
      if (frame) this.#call.send(frame)
    } catch (error) {
      return this.#abort(this.#call.failureOf(error))
    } finally {
      answer.response?.release()
    }
    if (answer.final === false) return this.#markIfDue(request)
    this.#requests.delete(request)
    this.#weight -= request.weight
    if (request.isDecoupled) return
    this.#line.shift()
    this.#markIfDue(this.#line[0])
  }

  #abort(failure: Failure): void {
    this.#call.finish(failure)
    this.onEnd()
  }
}
