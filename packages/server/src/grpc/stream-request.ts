import { encodeStreamError, encodeStreamResponse, EXPLAIN } from '@consort/protocol'
import type { Cancellable, HeldResponse, TransformedListener } from '@consort/runtime'
import type { Failure } from '@consort/tensor'

/** What a request weighs besides its bytes, so that empty ones cannot pile up. */
const FIXED_BYTES = 2048

/** Something to tell the client. A response stays unreleased until it is told, which is what pauses its producer. */
export interface Answer {
  readonly response?: HeldResponse
  /** Set for a large response, which a codec thread has encoded. */
  readonly frame?: Buffer | undefined
  readonly error: Failure | undefined
  /** Undefined for the refusal of a request that never started. */
  readonly final: boolean | undefined
}

/** One request of a stream, from when it is read until its last answer is sent. */
export class StreamRequest implements TransformedListener<Buffer | undefined> {
  readonly timesItsReader = true
  readonly pacesItsClient = true
  id = ''
  modelName = ''
  isDecoupled = false
  wantsEmptyFinal = false
  /** Undefined until the model has taken it. */
  running: Cancellable | undefined
  onFirstAnswer: (() => void) | undefined
  /** Roughly the memory that it takes: its inputs, and then its answer if it has to wait in line with that. */
  weight: number
  /** Oldest first. */
  readonly answers: Answer[] = []
  readonly #onAnswer: (request: StreamRequest, addedWeight: number) => void
  #abandoned = false

  constructor(byteLength: number, onAnswer: (request: StreamRequest, addedWeight: number) => void) {
    this.weight = FIXED_BYTES + byteLength
    this.#onAnswer = onAnswer
  }

  onResponse(response: HeldResponse, final: boolean, frame: Buffer | undefined): void {
    this.#add({ response, frame, error: response.error, final })
  }

  onFailure(error: Failure): void {
    // A request that is refused before it starts gets no final flag at all.
    this.#add({ error, final: this.running ? true : undefined })
  }

  /** Undefined for an answer that the client does not hear of. */
  encode({ response, frame, error, final }: Answer): Buffer | undefined {
    if (error) return encodeStreamError(this.id, this.modelName, error.message, final, error.explain)
    if (response!.flagsOnly && this.isDecoupled && !this.wantsEmptyFinal) return undefined
    return frame ?? encodeStreamResponse(response!, final!)
  }

  /** Cancels first, so that the releases let its producer make nothing more. */
  abandon(): void {
    this.#abandoned = true
    this.running?.cancel()
    for (const { response } of this.answers.splice(0)) response?.release()
  }

  #add(answer: Answer): void {
    if (this.#abandoned) return answer.response?.release()
    this.answers.push(answer)
    this.onFirstAnswer?.()
    this.onFirstAnswer = undefined
    const before = this.weight
    if (!this.isDecoupled) this.weight = FIXED_BYTES + this.id.length + sizeOf(answer)
    this.#onAnswer(this, this.weight - before)
  }
}

function sizeOf({ response, error }: Answer): number {
  if (error) return error.message.length + (error.explain?.length ?? 0)
  const explain = response!.parameters?.[EXPLAIN]
  return response!.outputs.reduce(
    (sum, { bytes }) => sum + bytes.length,
    typeof explain === 'string' ? explain.length : 0,
  )
}
