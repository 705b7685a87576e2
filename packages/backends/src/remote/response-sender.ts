// Passes a far stream's responses on to the caller, no faster than the caller gives credit.
import type { Parameters } from '@consort/protocol'
import type { Execution, Outlet, Window } from '@consort/scheduler'
import type { Failure, TensorList } from '@consort/tensor'

export class ResponseSender {
  hasSent = false
  /** Whether the final flag has been sent. */
  hasEnded = false
  readonly #outlet: Outlet
  readonly #window: Window
  /** The size of each response that has had no credit, oldest first. */
  readonly #owed: number[] = []
  #owedBytes = 0
  #onCredit: (() => void) | undefined

  constructor(execution: Execution, call: number, cancel: () => void) {
    this.#window = execution.windowOf(call)
    this.#outlet = execution.open(call, { credit: () => this.#credit(), cancel })
  }

  /** Takes over the tensors. */
  send(outputs: TensorList, final: boolean, parameters: Parameters | undefined): void {
    this.hasSent = true
    this.hasEnded = final
    if (final && !parameters && !outputs.some(Boolean)) return this.#outlet.close()
    const byteLength = outputs.reduce((sum, output) => sum + (output?.block.byteLength ?? 0), 0)
    this.#owed.push(byteLength)
    this.#owedBytes += byteLength
    this.#outlet.send(outputs, final, parameters)
  }

  /** Resolves when another response may be sent. A cancellation credits them all. */
  async room(): Promise<void> {
    const { items, bytes } = this.#window
    while (!this.hasEnded && (this.#owed.length >= items || this.#owedBytes > bytes)) {
      await new Promise<void>((resolve) => (this.#onCredit = resolve))
    }
  }

  /** UNAVAILABLE would end an ensemble's request ahead of the items under way, and invite a client to try again. */
  fail({ code, message }: Failure): void {
    this.#outlet.fail({ code: this.hasSent && code === 'UNAVAILABLE' ? 'INTERNAL' : code, message })
  }

  #credit(): void {
    this.#owedBytes -= this.#owed.shift() ?? 0
    this.#onCredit?.()
  }
}
