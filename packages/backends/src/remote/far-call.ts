// Some calls of one execution on their way to the far side as one request, with its deadlines and its retries.
import { setTimeout as sleep } from 'node:timers/promises'
import type { ModelConfig } from '@consort/config'
import type { Parameters } from '@consort/protocol'
import {
  BATCH_ERROR,
  CANCELLED,
  checkResponseParameters,
  timedOut,
  type CallContent,
  type Execution,
  type Outcome,
  type Timer,
} from '@consort/scheduler'
import { ConsortError, messageOf, toFailure, type Failure, type TensorList } from '@consort/tensor'
import { problemsOf, type Address, type FarRequest, type Remote } from './address.ts'
import { inService, leastLoaded, type SequenceRouter } from './choose.ts'
import { farOptions, nearParameters, traceHeaders } from './options.ts'
import { Reply, UNUSABLE } from './reply.ts'
import { ResponseSender } from './response-sender.ts'
import { joinTensors, splitOutputs } from './rows.ts'
import { StreamReply, type FarResponse } from './stream-reply.ts'
import { judge } from './verdict.ts'

const FIRST_PAUSE_MS = 25
const NO_PRODUCER = { credit() {}, cancel() {} }

export interface Route {
  readonly remote: Remote
  readonly config: ModelConfig
  readonly addresses: readonly Address[]
  readonly sequences: SequenceRouter
  /** Counts the choices of an address. */
  turn: number
}

export interface Result {
  /** Undefined for a call whose stream has been sent. */
  readonly outcomes: readonly (Outcome | undefined)[]
  readonly parameters?: Parameters | undefined
}

export class FarCall {
  /** Indices of the execution's calls. */
  readonly members: readonly number[]
  readonly #route: Route
  readonly #execution: Execution
  readonly #calls: readonly CallContent[]
  /** The members that still want the answer. */
  readonly #waiting: Set<number>
  readonly #stopper = new AbortController()
  readonly #tried: Address[] = []
  /** Set for a decoupled model, whose calls are never joined. */
  #sender: ResponseSender | undefined
  #timers: readonly Timer[] = []
  #isCancelled = false

  constructor(route: Route, execution: Execution, members: readonly number[]) {
    this.members = members
    this.#route = route
    this.#execution = execution
    this.#calls = members.map((member) => execution.calls[member]!)
    this.#waiting = new Set(members)
  }

  /** Never rejects. Its address has been chosen, and counts it, by the time this returns. */
  async run(): Promise<Result> {
    const first = this.members[0]!
    if (this.#route.config.decoupled)
      this.#sender = new ResponseSender(this.#execution, first, () => this.cancel(first))
    this.#startTimers()
    try {
      return await this.#tryInTurn()
    } catch (error) {
      const { code, message } = toFailure(error)
      const failure = this.#named({ code, message: this.#route.remote.access.conceal(message) })
      this.#sender?.fail(failure)
      return { outcomes: this.members.map(() => failure) }
    } finally {
      this.#stopTimers()
    }
  }

  /** A request of a sequence goes on until it has been answered, or the next could overtake it. */
  cancel(member: number): void {
    this.#isCancelled = true
    if (!this.#calls[0]!.options.sequence || this.#sender?.hasSent) this.#leave(member)
  }

  #leave(member: number): void {
    if (this.#waiting.delete(member) && this.#waiting.size === 0) this.#stopper.abort()
  }

  #startTimers(): void {
    this.#timers = this.members.map((member) => this.#watch(member))
  }

  #stopTimers(): void {
    for (const timer of this.#timers) timer.cancel()
  }

  /** Each member fails at its own deadline, while the request goes on for the others. A stream's first response meets it. */
  #watch(member: number): Timer {
    const { clock, settings } = this.#route.remote
    const { options } = this.#execution.calls[member]!
    const hasSent = this.#sender?.hasSent
    const ownUs = hasSent ? Infinity : this.#execution.deadlineUs(member)
    const modelUs = clock.nowUs() + settings.timeoutMs * 1000
    return clock.at(Math.min(ownUs, modelUs), () => {
      const message = `no ${hasSent ? 'further response' : 'answer'} within ${settings.timeoutMs} ms (timeout_ms)`
      const late: Failure = { code: 'UNAVAILABLE', message }
      const failure = ownUs < modelUs ? timedOut('while it waited for the answer', options.timeoutUs, options) : late
      const outlet = this.#sender ?? this.#execution.open(member, NO_PRODUCER)
      outlet.fail(this.#named(failure))
      this.#leave(member)
    })
  }

  async #tryInTurn(): Promise<Result> {
    const { remote, addresses } = this.#route
    const { retries, isIdempotent } = remote.settings
    const { signal } = this.#stopper
    const mayRepeat = isIdempotent && !this.#calls[0]!.options.sequence
    let address = this.#choose()
    if (!address) throw new ConsortError('UNAVAILABLE', `no address is ready: ${problemsOf(addresses)}`)
    for (;;) {
      const far = this.#prepare(address)
      const reply = await this.#send(address, far)
      if (signal.aborted) return { outcomes: this.members.map(() => CANCELLED) }
      if (this.#sender?.hasEnded) return { outcomes: [undefined] }
      if ('decode' in far && !reply.failure && reply.status === 200) return this.#accept(() => far.decode(reply))

      const verdict = judge(reply, remote.access.conceal)
      if (verdict.address === 'down') address.markDown(verdict.message)
      else if (verdict.address) void address.check()
      const isSafe = verdict.retry === 'safe' || (verdict.retry === 'if idempotent' && mayRepeat)
      address = isSafe && !this.#sender?.hasSent && this.#tried.length <= retries ? this.#choose() : undefined
      const isAgain = address !== undefined && this.#tried.includes(address)
      // A server that sheds load is not helped by being asked again so soon.
      if (!address || (isAgain && reply.headers['retry-after'])) {
        const { code, message } = reply.failure && this.#sender?.hasSent ? reply.failure : verdict
        throw new ConsortError(code, reply.failure ? message : this.#withheld(`it answered ${reply.status}`, message))
      }
      if (isAgain) await this.#pause(address)
    }
  }

  /** It keeps its place at the address, or the backend would take more work for each call that pauses. */
  async #pause(address: Address): Promise<void> {
    const pauseMs = FIRST_PAUSE_MS * 2 ** (this.#tried.length - 1) * (0.5 + Math.random())
    address.load++
    await sleep(pauseMs, undefined, { signal: this.#stopper.signal }).finally(() => address.load--)
  }

  #choose(): Address | undefined {
    const { addresses, sequences } = this.#route
    const { sequence } = this.#calls[0]!.options
    // Only the request that starts a sequence may go elsewhere.
    if (sequence)
      return sequence.start || this.#tried.length === 0 ? sequences.choose(sequence) : leastLoaded([this.#tried[0]!], 0)
    const turn = this.#route.turn++
    const untried = addresses.filter((address) => !this.#tried.includes(address))
    return leastLoaded(inService(untried), turn) ?? leastLoaded(inService(addresses), turn)
  }

  /** From here on the address counts as tried. */
  #prepare(address: Address): FarRequest {
    const { config, remote } = this.#route
    const deadlineUs = Math.max(...this.members.map((member) => this.#execution.deadlineUs(member)))
    const leftUs = Math.min(Math.max(Math.ceil(deadlineUs - remote.clock.nowUs()), 1), Number.MAX_SAFE_INTEGER)
    const far = address.prepare({
      ...farOptions(this.#calls, deadlineUs === Infinity ? 0 : leftUs),
      sequence: this.#calls[0]!.options.sequence,
      ...joinTensors(config, this.#calls),
    })
    far.request.headers.push(...traceHeaders(this.#calls))
    for (const { span } of this.#calls) span?.placed(address.url)
    this.#tried.push(address)
    return far
  }

  async #send(address: Address, far: FarRequest): Promise<Reply> {
    const { budget } = this.#route.remote
    const { transport, request } = far
    const { signal } = this.#stopper
    const limitBytes = Math.floor(budget.limitBytes / 2)
    address.load++
    try {
      if ('decode' in far) return await new Reply(budget, limitBytes).fetch(transport, request, signal)
      const reply = new StreamReply(budget, limitBytes, far.format)
      for await (const response of reply.responses(transport, request, signal)) await this.#relay(response)
      return reply
    } finally {
      address.load--
    }
  }

  /** `timeout_ms` starts again with each message, and does not run while the consumer is behind. */
  async #relay(response: FarResponse | undefined): Promise<void> {
    const sender = this.#sender!
    this.#stopTimers()
    if (response) {
      const { outcomes, parameters } = this.#accept(() => response)
      sender.send(outcomes[0]!, response.final === true, parameters)
      if (this.#isCancelled) this.#leave(this.members[0]!)
      await sender.room()
    }
    this.#startTimers()
  }

  #accept(decode: () => FarResponse): { outcomes: TensorList[]; parameters: Parameters | undefined } {
    const { config, remote } = this.#route
    let response: FarResponse | undefined
    try {
      response = decode()
      const parameters = nearParameters(response.parameters)
      const excess = parameters && checkResponseParameters(config.name, parameters)
      if (excess) throw new Error(excess.message)
      return { outcomes: splitOutputs(config, this.#calls, response, remote.arena), parameters }
    } catch (error) {
      if (toFailure(error).code === 'UNAVAILABLE') throw error
      const message = `${UNUSABLE}: ${messageOf(error)}`
      // Only the decoder quotes what it reads.
      throw new ConsortError('INTERNAL', response ? message : this.#withheld(UNUSABLE, message))
    }
  }

  /** The far side may quote any row of a joined request. If those are of several clients, each gets only `lead`. */
  #withheld(lead: string, message: string): string {
    if (this.members.length === 1 || !this.#execution.mixesClients) return message
    const { log, name, access } = this.#route.remote
    log.error({ model: name }, this.#named({ code: 'INTERNAL', message: access.conceal(message) }).message)
    return `${lead}: ${BATCH_ERROR}`
  }

  #named({ code, message }: Failure): Failure {
    const address = this.#tried.at(-1)
    const tries = this.#tried.length > 1 ? `, on try ${this.#tried.length}` : ''
    return {
      code,
      message: `remote model '${this.#route.config.name}'${address ? ` at ${address.url}` : ''}${tries}: ${message}`,
    }
  }
}
