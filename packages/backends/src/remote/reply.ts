// One request to the far side. What comes back counts against the budget as it arrives, and no redirect is followed.
import { errorOfStatus, Handler, type Controller, type Request, type Transport } from '@consort/client'
import type { Budget } from '@consort/scheduler'
import { ConsortError, type Failure } from '@consort/tensor'

/** For metadata, configs and errors. */
export const SMALL_ANSWER_BYTES = 2 ** 20
/** The coordinator parses it, and does nothing else meanwhile. */
export const MOST_JSON_BYTES = 64 * 2 ** 20
/** What a chunk takes besides its bytes, so that a body cannot be made large by cutting it small. */
export const CHUNK_COST_BYTES = 128
export const UNUSABLE = 'its answer cannot be used'
export const LONGEST_ERROR = 1000
/** Without it, a client would take the refusal to be of its own key. */
export const KEY_ADVICE = ` (this is about the remote model's own access: check its 'api_key_file' or 'api_key_env')`

export class Reply extends Handler {
  readonly chunks: Buffer[] = []
  /** Why there is no whole answer, if there is none. */
  failure: Failure | undefined
  /** An error that came as a message of a stream. */
  stated: Failure | undefined
  /** Whether the failure is for want of room here, and no fault of the connection. */
  isTooLarge = false
  readonly #budget: Budget
  readonly #limitBytes: number
  #receivedBytes = 0
  #chargedBytes = 0
  #resolve: (() => void) | undefined

  constructor(budget: Budget, limitBytes: number) {
    super()
    this.#budget = budget
    this.#limitBytes = limitBytes
  }

  /** False only if not a byte of the request was written. */
  get wasSent(): boolean {
    return this.controller !== undefined
  }

  get isDenied(): boolean {
    return this.status === 401 || this.status === 403
  }

  /** Undefined for a body that is no JSON, or for any status but 200. */
  get json(): unknown {
    try {
      return this.status === 200 ? JSON.parse(Buffer.concat(this.chunks).toString()) : undefined
    } catch {
      return undefined
    }
  }

  /** Never rejects. The bytes are refunded when it resolves, so they are to be stored or dropped at once. */
  async fetch(transport: Transport, request: Request, signal: AbortSignal): Promise<this> {
    this.#budget.charge((this.#chargedBytes = Buffer.isBuffer(request.body) ? request.body.length : 0))
    await new Promise<void>((resolve) => {
      this.#resolve = resolve
      this.start(transport, request, signal)
    })
    this.#budget.refund(this.#chargedBytes)
    return this
  }

  /** What an answer other than 200 says. */
  refusal(conceal: (text: string) => string): Failure {
    if (this.status >= 300 && this.status < 400)
      return { code: 'INTERNAL', message: 'a redirect, which is not followed' }
    const { code, message } = this.stated ?? errorOfStatus(this.status, conceal(Buffer.concat(this.chunks).toString()))
    const advice = this.isDenied ? KEY_ADVICE : ''
    // Again, since JSON may have had the key in escapes.
    return { code, message: conceal(message).slice(0, LONGEST_ERROR) + advice }
  }

  onResponseData(controller: Controller, chunk: Buffer): void {
    if (!this.#resolve) return
    const limitBytes = this.status === 200 ? this.#limitBytes : SMALL_ANSWER_BYTES
    const costBytes = chunk.length + CHUNK_COST_BYTES
    this.#receivedBytes += chunk.length
    const isOver = Math.max(this.#receivedBytes, Number(this.headers['content-length']) || 0) > limitBytes
    // A health check must get through however full the memory is.
    const isFree = this.#limitBytes === SMALL_ANSWER_BYTES && this.chunks.length < 64
    const excess = isOver
      ? `it is larger than ${limitBytes} bytes`
      : !isFree && this.#budget.overflow(costBytes)?.message
    if (excess) return controller.abort(this.giveUp(excess))
    this.#budget.charge(costBytes)
    this.#chargedBytes += costBytes
    this.chunks.push(chunk)
  }

  /** Ends it for want of room. The caller closes the connection. */
  protected giveUp(excess: string): ConsortError {
    const error = new ConsortError('UNAVAILABLE', `the answer was given up: ${excess}`)
    this.isTooLarge = true
    this.onEnd(error)
    this.failure = { code: error.code, message: error.message }
    return error
  }

  protected onEnd(error?: ConsortError): void {
    if (!this.#resolve) return
    // Whoever tells of it names the address.
    this.failure = error && { code: error.code, message: error.message.replace(/ from http\S+?(?=:? )/, '') }
    this.#resolve()
    this.#resolve = undefined
  }
}
