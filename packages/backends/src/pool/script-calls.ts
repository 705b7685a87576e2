import { availableParallelism } from 'node:os'
import { isFailure, type Execution } from '@consort/scheduler'
import { releaseAll, type Failure, type TensorList } from '@consort/tensor'
import type { Environment, ScriptRequest, ScriptResponse } from './runner.ts'
import { QUICK_CALL_US, Vigil } from './vigil.ts'

interface Unread {
  readonly tensors: TensorList
  readonly credit: (() => void) | undefined
}

/** The calls that one runner's script has made. An answer's tensors are held until the script has read them. */
export class ScriptCalls {
  readonly #environment: Environment
  /** Oldest first. */
  readonly #unread = new Map<number, Unread[]>()
  readonly #unanswered = new Map<number, { running?: { cancel(): void } }>()
  /** With one core, staying awake would only keep the script from running. */
  readonly #vigil: Vigil | undefined
  #wasQuick = false
  #ended = false

  constructor(environment: Environment) {
    this.#environment = environment
    this.#vigil = availableParallelism() > 1 ? new Vigil(environment.clock) : undefined
  }

  /**
   * `send` passes an outcome on to the script, and gives the tensors that it pointed the script to. The script says that
   * it has read each response of a stream, and any other that has tensors.
   */
  make(
    call: number,
    execution: Execution,
    request: ScriptRequest,
    send: (outcome: ScriptResponse | Failure) => TensorList,
  ): void {
    const { clock } = this.#environment
    const startUs = clock.nowUs()
    if (this.#wasQuick) this.#vigil?.extend()
    const made: { running?: { cancel(): void } } = {}
    this.#unanswered.set(call, made)
    made.running = this.#environment.infer(execution, request, (outcome, credit) => {
      if (isFailure(outcome) || outcome.final) this.#unanswered.delete(call)
      if (this.#ended) return letGo({ tensors: isFailure(outcome) ? [] : outcome.outputs, credit })
      const tensors = send(outcome)
      this.#wasQuick = !request.streams && clock.nowUs() - startUs < QUICK_CALL_US
      if (this.#wasQuick) this.#vigil?.extend()
      if (request.streams ? !isFailure(outcome) : tensors.length > 0) this.#hold(call, { tensors, credit })
    })
  }

  /** The script has taken the oldest unread response of `call`. */
  read(call: number): void {
    const unread = this.#unread.get(call)
    if (!unread) return
    if (unread.length === 1) this.#unread.delete(call)
    letGo(unread.shift()!)
    this.#environment.budget.recheck()
  }

  cancel(call: number): void {
    this.#unanswered.get(call)?.running?.cancel()
  }

  /** For when the runner has ended. */
  end(): void {
    this.#ended = true
    for (const call of [...this.#unanswered.keys()]) this.cancel(call)
    for (const call of [...this.#unread.keys()]) while (this.#unread.has(call)) this.read(call)
  }

  #hold(call: number, response: Unread): void {
    const unread = this.#unread.get(call)
    if (unread) unread.push(response)
    else this.#unread.set(call, [response])
  }
}

function letGo({ tensors, credit }: Unread): void {
  releaseAll(tensors)
  credit?.()
}
