// One server of a remote model, and whether it can take requests.
import { Endpoint, type Request, type Transport } from '@consort/client'
import type { ModelConfig } from '@consort/config'
import type { InferRequest } from '@consort/protocol'
import type { CallContent, Timer } from '@consort/scheduler'
import { messageOf, type Arena } from '@consort/tensor'
import type { Environment } from '@consort/workers'
import type { Access } from './access.ts'
import type { FarModel } from './far-model.ts'
import { Reply, SMALL_ANSWER_BYTES } from './reply.ts'
import type { RemoteSettings } from './settings.ts'
import type { FarResponse, StreamFormat } from './stream-reply.ts'

/** What the parts of one remote model version share. */
export interface Remote extends Pick<Environment, 'budget' | 'clock' | 'log'> {
  readonly arena: Arena
  readonly name: string
  readonly settings: RemoteSettings
  readonly access: Access
  /** The secret from which its sequences get their ids on the far side. */
  readonly sequenceKey: string
}

/** One try of a call, and how its answer is read: whole, or for a decoupled model as a stream. */
export type FarRequest = { readonly transport: Transport; readonly request: Request } & (
  { readonly decode: (reply: Reply) => FarResponse } | { readonly format: StreamFormat }
)

/** A subclass speaks the server's protocol. */
export abstract class Address {
  readonly url: string
  /** Calls under way. */
  load = 0
  /** Why it gets no requests, if it gets none. */
  problem: string | undefined = 'it has not been asked yet'
  /** It still serves, but a request could cross with its shutdown. */
  isDraining = false
  /** What the far side says of its model, if its protocol has a way to. */
  description: FarModel | undefined
  onChange: (() => void) | undefined
  protected readonly remote: Remote
  protected readonly endpoint: Endpoint
  /** Undefined until the model starts. */
  protected config: ModelConfig | undefined
  /** Checks have a connection of their own, so that they never wait behind requests. */
  readonly #checker: Endpoint
  readonly #root: string
  #timer: Timer | undefined
  #checking: Promise<void> | undefined
  #wasSilent = false
  #isClosed = false

  /** `root` is the path from `url` to the protocol's routes. */
  constructor(url: string, root: string, remote: Remote) {
    const { connections, connectTimeoutMs } = remote.settings
    this.url = url
    this.remote = remote
    this.endpoint = new Endpoint(url, { ...remote.access, root, connectTimeoutMs, connections })
    this.#checker = new Endpoint(url, { ...remote.access, root, connectTimeoutMs, connections: 1 })
    this.#root = root
  }

  /** Throws for a request that the protocol cannot carry. */
  abstract prepare(request: InferRequest): FarRequest

  /** Whether the call's rows may share a request with those of others. */
  abstract mayJoin(call: CallContent): boolean

  /** Throws the reason why the server cannot take requests, if there is one. */
  protected abstract probe(signal: AbortSignal): Promise<void>

  /** Why the model that was last probed cannot serve `config`. */
  protected mismatch?(config: ModelConfig): string | undefined

  get isReady(): boolean {
    return this.problem === undefined
  }

  /** Holds the far model to `config` from now on. Throws if it already differs. */
  adopt(config: ModelConfig): void {
    this.config = config
    if (!this.isReady) return this.#logChange()
    const mismatch = this.mismatch?.(config)
    if (mismatch) throw new Error(`${this.url}: ${mismatch}`)
  }

  /** Checks it now, and from then on at every interval. Never rejects. */
  check(): Promise<void> {
    this.#timer?.cancel()
    return (this.#checking ??= this.#check().then(() => {
      const { clock, settings } = this.remote
      this.#checking = undefined
      if (this.#isClosed) return
      this.#timer = clock.at(clock.nowUs() + settings.healthIntervalMs * 1000, () => void this.check(), {
        keepsAlive: false,
      })
    }))
  }

  /** Takes it out of use until a check finds it well. */
  markDown(problem: string): void {
    this.#set(problem)
  }

  async close(): Promise<void> {
    this.#isClosed = true
    this.#timer?.cancel()
    await Promise.all([this.endpoint.pool.destroy(), this.#checker.pool.destroy(), this.#checking])
  }

  async #check(): Promise<void> {
    const { settings, access } = this.remote
    const signal = AbortSignal.timeout(settings.connectTimeoutMs)
    const wasReady = this.isReady
    try {
      await this.probe(signal)
      // A call may have marked it down meanwhile. The next check then reads its model again.
      if (!wasReady) this.#set(this.config && this.mismatch?.(this.config))
      this.#wasSilent = false
    } catch (error) {
      // A server that is only busy may miss one check.
      const isForgiven = signal.aborted && this.isReady && !this.#wasSilent
      this.#wasSilent = signal.aborted
      if (isForgiven) return
      this.#set(signal.aborted ? `no answer within ${settings.connectTimeoutMs} ms` : access.conceal(messageOf(error)))
    }
  }

  /** Throws for any status but 200 and those that are tolerated. */
  protected async ask(path: string, signal: AbortSignal, isTolerated?: (status: number) => boolean): Promise<Reply> {
    const { budget, access } = this.remote
    const fetch = () => new Reply(budget, SMALL_ANSWER_BYTES).fetch(this.#checker.pool, this.#checker.get(path), signal)
    // The second try is for a connection that was closed just as it was used.
    const reply = await fetch().then((first) => (first.failure ? fetch() : first))
    const { failure, status } = reply
    if (failure) throw new Error(failure.message)
    if (status === 200 || isTolerated?.(status)) return reply
    const isBare = reply.chunks.length === 0 && !reply.isDenied
    throw new Error(
      `GET ${this.#root}${path} gave ${status}${isBare ? '' : `: ${reply.refusal(access.conceal).message}`}`,
    )
  }

  #set(problem: string | undefined): void {
    const [before, wasReady] = [this.problem, this.isReady]
    if (this.#isClosed) return
    this.problem = problem
    if (this.config && problem !== before) this.#logChange()
    if (wasReady !== this.isReady) this.onChange?.()
  }

  protected setDraining(isDraining: boolean): void {
    if (isDraining === this.isDraining) return
    this.isDraining = isDraining
    if (this.isReady) this.onChange?.()
  }

  #logChange(): void {
    const { name: model, log } = this.remote
    const subject = `address ${this.url} of remote model '${model}'`
    if (this.isReady) log.info({ model, address: this.url }, `${subject} is ready`)
    else log.warn({ model, address: this.url }, `${subject} is not ready: ${this.problem}`)
  }
}

export function problemsOf(addresses: readonly Address[]): string {
  return addresses.map(({ url, problem }) => `${url}: ${problem}`).join('; ')
}
