import type { FileSignature, ModelConfig } from '@consort/config'
import type { Clock, Timer } from '@consort/scheduler'
import { messageOf, type Arena, type Logger } from '@consort/tensor'
import { formatDevice, type Device } from '../devices/device.ts'
import { Agenda } from './agenda.ts'
import type { Warmup } from './messages.ts'
import { Thread, type ThreadKind } from './thread.ts'

const FIRST_BACKOFF_US = 100_000
const LONGEST_BACKOFF_US = 10_000_000
const CLOSE_TIMEOUT_US = 10_000_000

export interface Environment {
  readonly arena: Arena
  readonly clock: Clock
  readonly log: Logger
}

export interface WorkerStatus {
  /** The thread's id. A replacement has a new one. */
  readonly id: number
  /** `cpu`, or `gpu:N`. */
  readonly device: string
  readonly backend: string
  /** The versions that it can run, as `name:version`. */
  readonly models: readonly string[]
  readonly state: 'starting' | 'idle' | 'busy' | 'dead'
  readonly restarts: number
}

/** What a replacement thread needs in order to load a model again. */
interface Resident {
  readonly label: string
  readonly source: unknown
  started?: { readonly config: ModelConfig; readonly warmups: readonly Warmup[] }
}

type State =
  | { readonly kind: 'alive' }
  | { readonly kind: 'dead'; readonly restart: Timer }
  | { readonly kind: 'starting' }
  | { readonly kind: 'stopped' }

/** A thread that belongs to one device for life, with its models. When the thread dies, another takes its place. */
export class Worker {
  readonly agenda: Agenda
  /** Why the last replacement could not load its models, until one can. */
  startFailure: string | undefined
  readonly #kind: ThreadKind
  readonly #device: Device
  readonly #environment: Environment
  readonly #onChange: () => void
  readonly #residents = new Map<number, Resident>()
  #thread: Thread
  #state: State = { kind: 'alive' }
  #restarts = 0
  #backoffUs = 0

  /** `onChange` is called when it may have room for work, or has found that it cannot start. */
  constructor(kind: ThreadKind, device: Device, environment: Environment, onChange: () => void) {
    this.#kind = kind
    this.#device = device
    this.#environment = environment
    this.#onChange = onChange
    this.agenda = new Agenda(environment.arena, () => this.#thread, kind.runsUserCode)
    this.#thread = this.#spawn()
  }

  get alive(): boolean {
    return this.#state.kind === 'alive'
  }

  async open(model: number, label: string, source: unknown): Promise<FileSignature | undefined> {
    this.#residents.set(model, { label, source })
    await this.#thread.attached
    return this.#thread.call('open', { model, source })
  }

  async start(model: number, config: ModelConfig, warmups: readonly Warmup[]): Promise<void> {
    await this.#thread.call('start', { model, config, warmups })
    this.#residents.get(model)!.started = { config, warmups }
  }

  /** Never throws. A worker that is still busy is not asked to clean up, and a model that hangs is not waited for. */
  async close(model: number): Promise<void> {
    const resident = this.#residents.get(model)
    if (!this.#residents.delete(model) || !this.alive || !this.agenda.idle) return
    const { clock, log } = this.#environment
    let timer: Timer | undefined
    await new Promise((resolve, reject) => {
      timer = clock.at(clock.nowUs() + CLOSE_TIMEOUT_US, () => reject(new Error('it took too long')))
      this.#thread.call('close', { model }).then(resolve, reject)
    }).catch((error: unknown) => log.error({}, `model ${resident!.label} failed to finalize: ${messageOf(error)}`))
    timer?.cancel()
  }

  async stop(): Promise<void> {
    if (this.#state.kind === 'dead') this.#state.restart.cancel()
    this.#state = { kind: 'stopped' }
    await this.#thread.stop()
  }

  status(): WorkerStatus {
    const { kind } = this.#state
    return {
      id: this.#thread.id,
      device: formatDevice(this.#device),
      backend: this.#kind.backend,
      models: [...this.#residents.values()].map(({ label }) => label),
      state: kind === 'alive' ? (this.agenda.idle ? 'idle' : 'busy') : kind === 'starting' ? kind : 'dead',
      restarts: this.#restarts,
    }
  }

  #spawn(): Thread {
    const { arena, log } = this.#environment
    return new Thread(this.#kind, arena, log, {
      onReport: (report) => {
        this.#backoffUs = 0
        this.agenda.settle(report)
        this.#onChange()
      },
      onExit: (cause) => this.#onExit(cause),
    })
  }

  #onExit(cause: string): void {
    const { clock, log } = this.#environment
    if (this.#state.kind !== 'stopped') {
      const { id, device, models } = this.status()
      if (this.alive) log.error({ worker: id, device, models }, `worker ${id} on ${device} died: ${cause}`)
      this.#state = { kind: 'dead', restart: clock.at(clock.nowUs() + this.#backoffUs, () => void this.#replace()) }
      this.#backoffUs = Math.min(this.#backoffUs * 2 || FIRST_BACKOFF_US, LONGEST_BACKOFF_US)
    }
    this.agenda.abandon(cause)
    this.#onChange()
  }

  async #replace(): Promise<void> {
    const starting = (this.#state = { kind: 'starting' })
    const thread = (this.#thread = this.#spawn())
    const { log } = this.#environment
    const { id, device, models } = this.status()
    this.#restarts++
    try {
      await thread.attached
      for (const [model, { source, started }] of this.#residents) {
        await thread.call('open', { model, source })
        if (started) await thread.call('start', { model, ...started })
      }
      if (this.#state !== starting) return
      this.#state = { kind: 'alive' }
      this.startFailure = undefined
      log.info({ worker: id, device, models }, `worker ${id} on ${device} took over ${models.join(', ')}`)
    } catch (error) {
      if (this.#isStopped()) return
      this.startFailure = messageOf(error)
      log.error({ worker: id, device, models }, `worker ${id} on ${device} failed to start: ${this.startFailure}`)
      await thread.stop()
    }
    this.#onChange()
  }

  #isStopped(): boolean {
    return this.#state.kind === 'stopped'
  }
}
