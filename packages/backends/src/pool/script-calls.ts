import { availableParallelism } from 'node:os'
import { isFailure, type Execution } from '@consort/scheduler'
import { releaseAll, type Failure, type TensorList } from '@consort/tensor'
import type { Environment, ScriptRequest, ScriptResponse } from './runner.ts'
import { QUICK_CALL_US, Vigil } from './vigil.ts'

/** The calls that one runner's script has made. An answer's tensors are held until the script has read them. */
export class ScriptCalls {
  readonly #environment: Environment
  readonly #unread = new Map<number, TensorList>()
  readonly #unanswered = new Map<number, Execution>()
  /** With one core, staying awake would only keep the script from running. */
  readonly #vigil: Vigil | undefined
  #wasQuick = false
  #ended = false

  constructor(environment: Environment) {
    this.#environment = environment
    this.#vigil = availableParallelism() > 1 ? new Vigil(environment.clock) : undefined
  }

  /** `send` passes an outcome on to the script, and gives the tensors that it pointed the script to. */
  make(
    call: number,
    execution: Execution,
    request: ScriptRequest,
    send: (outcome: ScriptResponse | Failure) => TensorList,
  ): void {
    const { clock } = this.#environment
    const startUs = clock.nowUs()
    if (this.#wasQuick) this.#vigil?.extend()
    this.#unanswered.set(call, execution)
    this.#environment.infer(execution, request, (outcome) => {
      this.#unanswered.delete(call)
      if (this.#ended) return releaseAll(isFailure(outcome) ? [] : outcome.outputs)
      const sent = send(outcome)
      this.#wasQuick = clock.nowUs() - startUs < QUICK_CALL_US
      if (this.#wasQuick) this.#vigil?.extend()
      if (sent.length > 0) this.#unread.set(call, sent)
    })
  }

  read(call: number): void {
    releaseAll(this.#unread.get(call) ?? [])
    this.#unread.delete(call)
    this.#environment.budget.recheck()
  }

  /** For when the runner has ended. */
  end(): void {
    this.#ended = true
    for (const call of [...this.#unread.keys()]) this.read(call)
    for (const execution of new Set(this.#unanswered.values())) execution.cancelCalls()
  }
}
