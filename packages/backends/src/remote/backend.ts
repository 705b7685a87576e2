import type { ModelConfig } from '@consort/config'
import type { Parameters } from '@consort/protocol'
import { NO_COMPUTE, type Backend, type Execution, type Outcome, type WorkSource } from '@consort/scheduler'
import { problemsOf, type Address, type Remote } from './address.ts'
import { inService, SequenceRouter } from './choose.ts'
import { FarCall, type Route } from './far-call.ts'
import { joinable } from './rows.ts'

/** Runs a model at `addresses`. It takes work while one of them has a free connection, and leaves the rest in the queue. */
export class RemoteBackend implements Backend {
  readonly #route: Route
  readonly #running = new Map<Execution, readonly FarCall[]>()
  #source: WorkSource | undefined

  constructor(remote: Remote, config: ModelConfig, addresses: readonly Address[]) {
    this.#route = { remote, config, addresses, sequences: new SequenceRouter(addresses), turn: 0 }
    for (const address of addresses) {
      address.onChange = () => {
        if (address.isReady) this.#source?.instanceRecovered?.()
        else this.#source?.instanceLost?.()
        if (this.#source) this.wake(this.#source)
      }
    }
  }

  get capacity(): number {
    const { addresses, remote } = this.#route
    return inService(addresses).length * remote.settings.connections
  }

  get isAlive(): boolean {
    return this.#route.addresses.some(({ isReady }) => isReady)
  }

  get isDraining(): boolean {
    return this.#route.addresses.every(({ isDraining }) => isDraining)
  }

  /** As of the last checks, so servers that point at each other never ask in a circle. */
  isReady(): boolean {
    return this.isAlive
  }

  wake(source: WorkSource): void {
    const { addresses, config, remote } = this.#route
    this.#source = source
    if (!this.isAlive) {
      const message = `remote model '${config.name}': no address is ready: ${problemsOf(addresses)}`
      return source.failWaiting({ code: 'UNAVAILABLE', message })
    }
    while (inService(addresses).some(({ load }) => load < remote.settings.connections)) {
      const execution = source.take()
      if (!execution) return
      void this.#run(execution)
    }
  }

  interrupt(execution: Execution, call: number): void {
    for (const farCall of this.#running.get(execution) ?? []) farCall.cancel(call)
  }

  async #run(execution: Execution): Promise<void> {
    const { config, addresses } = this.#route
    const groups = joinable(execution.calls, (call) => !config.decoupled && addresses[0]!.mayJoin(call))
    const farCalls = groups.map((members) => new FarCall(this.#route, execution, members))
    const outcomes: (Outcome | undefined)[] = []
    const parameters: (Parameters | undefined)[] = []
    this.#running.set(execution, farCalls)
    const results = await Promise.all(farCalls.map((farCall) => farCall.run()))
    this.#running.delete(execution)
    results.forEach((result, at) =>
      farCalls[at]!.members.forEach((member, place) => {
        outcomes[member] = result.outcomes[place]
        parameters[member] = result.parameters
      }),
    )
    const inferUs = this.#route.remote.clock.nowUs() - execution.turnUs
    execution.finish(outcomes, [{ ...NO_COMPUTE, inferUs }], parameters)
    this.wake(this.#source!)
  }
}
