import type { ModelConfig } from '@consort/config'
import type { Backend, Execution, WorkSource } from '@consort/scheduler'
import type { Agenda } from './agenda.ts'
import type { Crew } from './crew.ts'

/** Below this, a hop between threads is a large part of what an execution costs. */
const CHEAP_US = 1000

/** A model version that is loaded on every worker of a crew, of which at most `instances` may run it at once. */
export class HostedModel implements Backend {
  readonly id: number
  readonly config: ModelConfig
  readonly crew: Crew
  source: WorkSource | undefined
  /** A moving average of its executions' times. It is not cheap until it has been measured. */
  costUs = Infinity
  /** What it last wrote to the arena. */
  outputBytes = 0
  readonly #instances: number
  /** A worker runs one job at a time, so one that has any job for this model counts as one instance. */
  readonly #jobsOn = new Map<Agenda, number>()
  #instancesInUse = 0

  constructor(id: number, config: ModelConfig, crew: Crew, instances: number) {
    this.id = id
    this.config = config
    this.crew = crew
    this.#instances = instances
  }

  get ready(): boolean {
    return this.crew.workers.some((worker) => worker.alive)
  }

  /** Whether its jobs may be sent ahead, and chained. A batcher's never are, so that its queue stays exact. */
  get cheap(): boolean {
    return this.costUs <= CHEAP_US && !this.config.batching
  }

  get hasFreeInstance(): boolean {
    return this.#instancesInUse < this.#instances
  }

  wake(source: WorkSource): void {
    this.source = source
    this.crew.wake(this)
  }

  interrupt(execution: Execution): void {
    for (const { agenda } of this.crew.workers) agenda.interrupt(execution)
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

  measured(us: number): void {
    this.costUs = this.costUs === Infinity ? us : this.costUs + (us - this.costUs) / 8
  }
}
