// One server of a remote model, and whether it can take requests.
import { Endpoint, modelPath } from '@consort/client'
import type { ModelConfig } from '@consort/config'
import { DRAINING_HEADER } from '@consort/protocol'
import type { Timer } from '@consort/scheduler'
import { messageOf, type Arena } from '@consort/tensor'
import type { Environment } from '@consort/workers'
import type { Access } from './access.ts'
import { describe, idTypesOf, stepModelsOf, type Description } from './describe.ts'
import { disagreements } from './far-model.ts'
import { Reply, SMALL_ANSWER_BYTES } from './reply.ts'
import type { RemoteSettings } from './settings.ts'

/** Bounds the configs that one check reads of a far ensemble. */
const MAX_STEP_MODELS = 64

/** What the parts of one remote model version share. */
export interface Remote extends Pick<Environment, 'budget' | 'clock' | 'log'> {
  readonly arena: Arena
  readonly name: string
  readonly settings: RemoteSettings
  readonly access: Access
  /** The secret from which its sequences get their ids on the far side. */
  readonly sequenceKey: string
}

export class Address {
  readonly url: string
  readonly endpoint: Endpoint
  readonly modelPath: string
  /** Calls under way. */
  load = 0
  /** Why it gets no requests, if it gets none. */
  problem: string | undefined = 'it has not been asked yet'
  /** It still serves, but a request could cross with its shutdown. */
  isDraining = false
  /** Read again each time that it comes back, since it may then have another model. */
  description: Description | undefined
  /** The data types in which the far model, or its steps, take a sequence's id. */
  idTypes: readonly string[] = []
  onChange: (() => void) | undefined
  readonly #remote: Remote
  /** Checks have a connection of their own, so that they never wait behind requests. */
  readonly #checker: Endpoint
  #config: ModelConfig | undefined
  #timer: Timer | undefined
  #checking: Promise<void> | undefined
  #wasSilent = false
  #isClosed = false

  constructor(url: string, remote: Remote) {
    const { connections, connectTimeoutMs, model, version } = remote.settings
    this.url = url
    this.endpoint = new Endpoint(url, { ...remote.access, connections }, connectTimeoutMs)
    this.#checker = new Endpoint(url, { ...remote.access, connections: 1 }, connectTimeoutMs)
    this.modelPath = modelPath(model, { version })
    this.#remote = remote
  }

  get isReady(): boolean {
    return this.problem === undefined
  }

  get isBinary(): boolean {
    const { encoding } = this.#remote.settings
    return encoding === 'auto' ? this.description!.takesBinary : encoding === 'binary'
  }

  /** Holds the far model to `config` from now on. Throws if it already differs. */
  adopt(config: ModelConfig): void {
    this.#config = config
    if (!this.isReady) return this.#logChange()
    const mismatch = this.#mismatch()
    if (mismatch) throw new Error(`${this.url}: ${mismatch}`)
  }

  /** Checks it now, and from then on at every interval. Never rejects. */
  check(): Promise<void> {
    this.#timer?.cancel()
    return (this.#checking ??= this.#check().then(() => {
      const { clock, settings } = this.#remote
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
    const { settings, access } = this.#remote
    const signal = AbortSignal.timeout(settings.connectTimeoutMs)
    const { modelPath } = this
    try {
      // The second try is for a connection that was closed just as it was used.
      const ask = () => this.#ask(`${modelPath}/ready`, signal)
      const { headers } = await ask().catch(ask)
      this.#setDraining(headers[DRAINING_HEADER.toLowerCase()] === 'true')
      if (!this.isReady) {
        const metadata = await this.#get(modelPath, signal)
        const server = await this.#get('', signal, true)
        const config = await this.#get(`${modelPath}/config`, signal, true)
        this.description = describe(server, metadata, config)
        this.idTypes = await this.#readIdTypes(config, signal)
        this.#set(this.#mismatch())
      }
      this.#wasSilent = false
    } catch (error) {
      // A server that is only busy may miss one check.
      const isForgiven = signal.aborted && this.isReady && !this.#wasSilent
      this.#wasSilent = signal.aborted
      if (isForgiven) return
      this.#set(signal.aborted ? `no answer within ${settings.connectTimeoutMs} ms` : access.conceal(messageOf(error)))
    }
  }

  async #readIdTypes(config: unknown, signal: AbortSignal): Promise<string[]> {
    const types = idTypesOf(config)
    const names = new Set(stepModelsOf(config))
    let count = 0
    for (const name of names) {
      if (++count > MAX_STEP_MODELS) break
      const stepConfig = await this.#get(`${modelPath(name)}/config`, signal, true)
      types.push(...idTypesOf(stepConfig))
      for (const nested of stepModelsOf(stepConfig)) names.add(nested)
    }
    return [...new Set(types)]
  }

  /** Throws for any answer but 200, unless the route is optional and the server lacks or withholds it. */
  async #ask(path: string, signal: AbortSignal, isOptional = false): Promise<Reply> {
    const { budget, access } = this.#remote
    const reply = await new Reply(budget, SMALL_ANSWER_BYTES).fetch(this.#checker, this.#checker.get(path), signal)
    const { failure, status } = reply
    if (failure) throw new Error(failure.message)
    if (status === 200 || (isOptional && status <= 501 && status !== 429)) return reply
    const isBare = reply.chunks.length === 0 && !reply.isDenied
    throw new Error(`GET /v2${path} gave ${status}${isBare ? '' : `: ${reply.refusal(access.conceal).message}`}`)
  }

  /** Undefined for a body that is no JSON, or for an optional route that gives none. */
  async #get(path: string, signal: AbortSignal, isOptional = false): Promise<unknown> {
    const { status, chunks } = await this.#ask(path, signal, isOptional)
    try {
      return status === 200 ? JSON.parse(Buffer.concat(chunks).toString()) : undefined
    } catch {
      return undefined
    }
  }

  #mismatch(): string | undefined {
    if (!this.#config) return undefined
    const { inputs, outputs } = this.#config
    const found = disagreements(this.#config, this.description!)
    const half = [...inputs, ...outputs].find(({ datatype }) => datatype === 'FP16' || datatype === 'BF16')
    if (half && !this.isBinary) found.push(`'${half.name}' is ${half.datatype}, which cannot travel as JSON`)
    return found.length > 0
      ? `model '${this.#remote.settings.model}' does not fit the config: ${found.join('; ')}`
      : undefined
  }

  #set(problem: string | undefined): void {
    const [before, wasReady] = [this.problem, this.isReady]
    if (this.#isClosed) return
    this.problem = problem
    if (this.#config && problem !== before) this.#logChange()
    if (wasReady !== this.isReady) this.onChange?.()
  }

  #setDraining(isDraining: boolean): void {
    if (isDraining === this.isDraining) return
    this.isDraining = isDraining
    if (this.isReady) this.onChange?.()
  }

  #logChange(): void {
    const { name: model, log } = this.#remote
    const subject = `address ${this.url} of remote model '${model}'`
    if (this.isReady) log.info({ model, address: this.url }, `${subject} is ready`)
    else log.warn({ model, address: this.url }, `${subject} is not ready: ${this.problem}`)
  }
}

export function problemsOf(addresses: readonly Address[]): string {
  return addresses.map(({ url, problem }) => `${url}: ${problem}`).join('; ')
}
