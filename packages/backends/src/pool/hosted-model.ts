import type { FileSignature, ModelConfig } from '@consort/config'
import { allReady, type Backend, type Execution, type WorkSource } from '@consort/scheduler'
import type { Device } from '../devices/device.ts'
import type { SessionOptions } from '../onnx/options.ts'
import type { Stamps } from '../onnx/stamps.ts'
import type { ExecutionSettings } from '../parameters.ts'
import type { Agenda } from './agenda.ts'
import type { Crew } from './crew.ts'
import type { MergedChain } from './merged-chain.ts'

/** Below this, a hop between threads is a large part of what an execution costs. */
const CHEAP_US = 2000

/** What it takes to load an ONNX model again, as a part of a merged session. */
export interface OnnxOrigin {
  readonly label: string
  readonly path: string
  readonly stamps: Stamps
  readonly file: FileSignature
  /** Both are by instance. */
  readonly devices: readonly Device[]
  readonly options: readonly SessionOptions[]
}

/** A model version that is loaded on every worker of a crew, of which at most `instances` may run it at once. */
export class HostedModel implements Backend {
  readonly id: number
  readonly config: ModelConfig
  readonly crew: Crew
  readonly settings: ExecutionSettings
  readonly onnx: OnnxOrigin | undefined
  /** The chains that start with it, and that an ensemble has asked to merge. */
  readonly merges: MergedChain[] = []
  source: WorkSource | undefined
  /** A moving average of its executions' times. It is not cheap until it has been measured. */
  costUs = Infinity
  /** The size of its last outputs. */
  outputBytes = 0
  readonly #instances: number
  readonly #mayGoAhead: boolean
  /** A worker that has any job for this model counts as one instance. */
  readonly #jobsOn = new Map<Agenda, number>()
  #instancesInUse = 0

  constructor(
    id: number,
    config: ModelConfig,
    crew: Crew,
    instances: number,
    settings: ExecutionSettings,
    onnx?: OnnxOrigin,
  ) {
    this.id = id
    this.config = config
    this.crew = crew
    this.settings = settings
    this.onnx = onnx
    this.#instances = instances
    // A batcher's queue stays exact, a time limit counts from the start of an execution, and a producer may pause.
    const isScheduled = config.batching || config.sequence || config.decoupled
    const isPlain = !isScheduled && settings.concurrency === 1 && settings.timeoutMs === 0
    this.#mayGoAhead = isPlain && (crew.kind.takesBackAtOnce || instances === 1)
    // A stateful instance is the only model of its crew, and has its only worker.
    if (config.sequence) crew.onDeath = () => this.source?.instanceLost?.()
  }

  get capacity(): number {
    const working = this.crew.workers.filter(({ startFailure }) => !startFailure).length
    return Math.min(working, this.#instances) * this.settings.concurrency
  }

  get isAlive(): boolean {
    return this.crew.workers.some(({ alive }) => alive)
  }

  /** It takes one live instance, and none that says that it is not ready. */
  isReady(): boolean | Promise<boolean> {
    const alive = this.crew.workers.filter((worker) => worker.alive)
    return alive.length > 0 && allReady(alive.map((worker) => worker.isReady()))
  }

  /** Whether its jobs may be sent ahead, and chained. */
  get cheap(): boolean {
    return this.costUs <= CHEAP_US && this.#mayGoAhead
  }

  get hasFreeInstance(): boolean {
    return this.#instancesInUse < this.#instances
  }

  wake(source: WorkSource): void {
    this.source = source
    this.crew.wake(this)
  }

  interrupt(execution: Execution, call: number): void {
    for (const { agenda } of this.crew.workers) agenda.interrupt(execution, call)
    this.crew.dispatch()
  }

  mayRunOn(agenda: Agenda): boolean {
    return this.hasFreeInstance || this.#jobsOn.get(agenda)! > 0
  }

  hold(agenda: Agenda): void {
    const jobs = this.#jobsOn.get(agenda) ?? 0
    if (jobs === 0) this.#instancesInUse++
    this.#jobsOn.set(agenda, jobs + 1)
  }

  letGo(agenda: Agenda): void {
    const jobs = this.#jobsOn.get(agenda)! - 1
    if (jobs === 0) this.#instancesInUse--
    this.#jobsOn.set(agenda, jobs)
  }

  /** For an execution that a worker of another crew runs. */
  lendInstance(): void {
    this.#instancesInUse++
  }

  returnInstance(): void {
    this.#instancesInUse--
    this.crew.dispatch()
  }

  measured(us: number): void {
    this.costUs = this.costUs === Infinity ? us : this.costUs + (us - this.costUs) / 8
  }
}
