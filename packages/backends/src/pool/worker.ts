import type { WorkerStatus } from '@consort/protocol'
import type { Timer } from '@consort/scheduler'
import { messageOf } from '@consort/tensor'
import { formatDevice, type Device } from '../devices/device.ts'
import { Agenda } from './agenda.ts'
import { Restarts } from './restarts.ts'
import type { Environment, Opened, Runner, RunnerKind, Start } from './runner.ts'

/** A replacement gets this long to start, and five times what the first start took. */
const RESTART_TIMEOUT_US = 60_000_000
const CLOSE_TIMEOUT_US = 10_000_000

/** What a replacement needs in order to load a model again. */
interface Resident {
  readonly label: string
  readonly source: unknown
  readonly openedUs: number
  started?: Start
  /** What opening and starting it took. */
  loadUs?: number
}

type State =
  | { readonly kind: 'alive' }
  | { readonly kind: 'dead'; readonly restart: Timer }
  | { readonly kind: 'starting' }
  | { readonly kind: 'stopped' }

/** A thread or process that belongs to one device for life, with its models. When it dies, another takes its place. */
export class Worker {
  readonly agenda: Agenda
  /** Why the last replacement could not load its models, until one can. */
  startFailure: string | undefined
  readonly #kind: RunnerKind
  readonly #device: Device
  readonly #environment: Environment
  readonly #onChange: () => void
  readonly #onDeath: () => void
  readonly #residents = new Map<number, Resident>()
  readonly #restarts = new Restarts()
  #runner: Runner
  #state: State = { kind: 'alive' }
  /** When the runner was made, or, once its models have started, when they had. */
  #sinceUs: number

  /**
   * `onChange` is called when it may have room for work, or has found that it cannot start; `onDeath`, when a live runner
   * has ended unasked, before its jobs are failed.
   */
  constructor(kind: RunnerKind, device: Device, environment: Environment, onChange: () => void, onDeath: () => void) {
    this.#kind = kind
    this.#device = device
    this.#environment = environment
    this.#onChange = onChange
    this.#onDeath = onDeath
    this.agenda = new Agenda(environment, formatDevice(device), kind.wakeUs, () => this.#runner)
    this.#runner = this.#spawn()
    this.#sinceUs = environment.clock.nowUs()
  }

  get alive(): boolean {
    return this.#state.kind === 'alive'
  }

  isReady(): boolean | Promise<boolean> {
    return this.alive && this.#runner.isReady()
  }

  async open(model: number, label: string, source: unknown): Promise<Opened> {
    this.#residents.set(model, { label, source, openedUs: this.#environment.clock.nowUs() })
    return this.#runner.open(model, source)
  }

  async start(model: number, start: Start): Promise<void> {
    await this.#runner.start(model, start)
    const nowUs = (this.#sinceUs = this.#environment.clock.nowUs())
    const resident = this.#residents.get(model)!
    resident.started = start
    resident.loadUs = nowUs - resident.openedUs
  }

  /** Never throws. A model that is still running is not asked to clean up, and one that hangs is not waited for. */
  async close(model: number): Promise<void> {
    const resident = this.#residents.get(model)
    if (!this.#residents.delete(model) || !this.alive) return
    const { clock, log } = this.#environment
    if (this.agenda.isRunningModel(model))
      return log.warn({}, `model ${resident!.label} is not finalized, since its worker is still busy`)
    let timer: Timer | undefined
    await new Promise((resolve, reject) => {
      timer = clock.at(clock.nowUs() + CLOSE_TIMEOUT_US, () => reject(new Error('it took too long')))
      this.#runner.close(model).then(resolve, reject)
    }).catch((error: unknown) => log.error({}, `model ${resident!.label} failed to finalize: ${messageOf(error)}`))
    timer?.cancel()
  }

  async stop(): Promise<void> {
    if (this.#state.kind === 'dead') this.#state.restart.cancel()
    this.#state = { kind: 'stopped' }
    await this.#runner.stop('it was stopped')
  }

  status(): WorkerStatus {
    const { kind } = this.#state
    return {
      id: this.#runner.id,
      device: formatDevice(this.#device),
      backend: this.#kind.backend,
      models: [...this.#residents.values()].map(({ label }) => label),
      state: kind === 'alive' ? (this.agenda.size === 0 ? 'idle' : 'busy') : kind === 'starting' ? kind : 'dead',
      restarts: this.#restarts.count,
    }
  }

  #spawn(): Runner {
    return this.#kind.spawn(this.#environment, {
      onReport: (report) => {
        this.#restarts.served()
        this.agenda.settle(report, this.#onChange)
      },
      onCall: (slot) => this.agenda.executionIn(slot),
      onExit: (cause) => this.#onExit(cause),
    })
  }

  #onExit(cause: string): void {
    const { clock, log } = this.#environment
    const livedUs = this.alive ? clock.nowUs() - this.#sinceUs : 0
    // With no model that has started, it is being loaded or unloaded, and whoever does that hears of it.
    const isWanted = !this.#isStopped() && [...this.#residents.values()].some(({ started }) => started)
    const { id, device, models } = this.status()
    const hasDied = isWanted && this.alive
    if (hasDied) log.error({ worker: id, device, models }, `worker ${id} on ${device} died: ${cause}`)
    // Not alive from here on, so that jobs which are given back do not return to it.
    this.#state = { kind: 'stopped' }
    if (hasDied) this.#onDeath()
    const wasRunningJob = this.agenda.abandon(cause)
    if (isWanted) {
      const delayUs = this.#restarts.died(livedUs, wasRunningJob)
      if (this.#restarts.isHopeless) this.startFailure ??= `it keeps dying: ${cause}`
      this.#state = { kind: 'dead', restart: clock.at(clock.nowUs() + delayUs, () => void this.#replace()) }
    }
    this.#onChange()
  }

  async #replace(): Promise<void> {
    const starting = (this.#state = { kind: 'starting' })
    const runner = (this.#runner = this.#spawn())
    const { clock, log } = this.#environment
    const { id, device, models } = this.status()
    this.#restarts.count++
    this.#environment.usages.of(device).restarts++
    const giveUp = (): void => void runner.stop('it took too long to start')
    const firstStartUs = [...this.#residents.values()].reduce((sum, { loadUs = 0 }) => sum + loadUs, 0)
    const timeout = clock.at(clock.nowUs() + RESTART_TIMEOUT_US + 5 * firstStartUs, giveUp)
    try {
      for (const [model, { source, started }] of this.#residents) {
        await runner.open(model, source)
        if (started) await runner.start(model, started)
        if (!this.#residents.has(model)) await runner.close(model)
      }
      if (this.#state !== starting) return
      this.#state = { kind: 'alive' }
      this.#sinceUs = clock.nowUs()
      this.startFailure = undefined
      log.info({ worker: id, device, models }, `worker ${id} on ${device} took over ${models.join(', ')}`)
    } catch (error) {
      if (this.#isStopped()) return
      this.startFailure = messageOf(error)
      log.error({ worker: id, device, models }, `worker ${id} on ${device} failed to start: ${this.startFailure}`)
      await runner.stop('it failed to start')
    } finally {
      timeout.cancel()
    }
    this.#onChange()
  }

  #isStopped(): boolean {
    return this.#state.kind === 'stopped'
  }
}
