// For a caller that reads its outputs on the host. An output is still on a GPU if a step there has read it too.
import type { Failure } from '@consort/tensor'
import { CANCELLED, discard } from '../call.ts'
import type { Call, Caller, CallFailure, Response, Servable, Submitted } from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import type { Dependent, Wait } from '../deadlock.ts'
import { areOnHost, type Subject, type Transfers } from './transfers.ts'

/** Submits a call whose caller gets each output on the host, but for those that it `takesOnGpu`. */
export function submitForHost(
  model: Pick<Servable, 'config' | 'submit'>,
  call: Call,
  { transfers }: SchedulerContext,
  takesOnGpu = call.gpuOutputs ?? [],
): Submitted {
  if (!transfers) return model.submit(call)
  const delivery = new HostDelivery(
    call.caller,
    takesOnGpu,
    { span: call.span, specs: model.config.outputs },
    transfers,
  )
  delivery.submitted = model.submit({ ...call, caller: delivery })
  return delivery
}

/** Holds a response back until its outputs have been downloaded, and with it all that comes later. */
class HostDelivery implements Caller, Submitted {
  submitted!: Submitted
  readonly #caller: Caller
  readonly #takesOnGpu: readonly number[]
  readonly #subject: Subject
  readonly #transfers: Transfers
  readonly #heldBack: (() => void)[] = []
  #state: 'passing' | 'downloading' | 'catching up' = 'passing'
  /** Whether the caller has had its final response, or a failure. */
  #isAnswered = false

  constructor(caller: Caller, takesOnGpu: readonly number[], subject: Subject, transfers: Transfers) {
    this.#caller = caller
    this.#takesOnGpu = takesOnGpu
    this.#subject = subject
    this.#transfers = transfers
  }

  /** A response that is being downloaded waits for no reader, so its stream is on no cycle. */
  get reader(): Dependent | undefined {
    return this.#state === 'downloading' ? undefined : this.#caller.reader
  }

  get isWaiting(): boolean {
    return this.submitted.isWaiting ?? false
  }

  waitsFor(): Wait {
    return this.submitted.waitsFor()
  }

  /** The model may have answered already, but a caller that has not heard so must get no response after this. */
  cancel(): void {
    if (this.#state !== 'passing') this.#fail(CANCELLED)
    this.submitted.cancel()
  }

  canWait(): boolean {
    return this.#caller.canWait?.() ?? false
  }

  respond(response: Response): void {
    this.#inOrder(() => this.#deliver(response))
  }

  fail(failure: CallFailure): void {
    this.#inOrder(() => this.#fail(failure))
  }

  leftInstance(): void {
    this.#inOrder(() => this.#caller.leftInstance?.())
  }

  end(): void {
    this.#inOrder(() => this.#caller.end())
  }

  #inOrder(tell: () => void): void {
    if (this.#state === 'passing') tell()
    else this.#heldBack.push(tell)
  }

  #deliver(response: Response): void {
    if (this.#isAnswered) return discard(response)
    const needed = response.outputs.map((output, index) => (this.#takesOnGpu.includes(index) ? undefined : output))
    if (areOnHost(needed)) return this.#respond(response)
    this.#state = 'downloading'
    this.#transfers.download(needed, this.#subject, (failure) => this.#onDownload(response, failure))
  }

  #onDownload(response: Response, failure: Failure | undefined): void {
    this.#state = 'catching up'
    if (failure) {
      this.#fail(failure)
      this.submitted.cancel()
    }
    this.#respond(response)
    while (this.#state === 'catching up' && this.#heldBack.length > 0) this.#heldBack.shift()!()
    if (this.#state === 'catching up') this.#state = 'passing'
  }

  #respond(response: Response): void {
    if (this.#isAnswered) return discard(response)
    this.#isAnswered = response.final
    this.#caller.respond(response)
  }

  #fail(failure: CallFailure): void {
    if (this.#isAnswered) return
    this.#isAnswered = true
    this.#caller.fail(failure)
  }
}
