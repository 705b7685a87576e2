import type { Clock, Execution, Timer } from '@consort/scheduler'
import type { Device } from '../devices/device.ts'
import { LINE_UP_US, type Agenda } from './agenda.ts'
import { HostedModel } from './hosted-model.ts'
import { removeFrom } from './line.ts'
import type { Environment, RunnerKind } from './runner.ts'
import { Worker } from './worker.ts'

/** A worker whose cheap jobs have not moved for this long has met a slow one. */
const OVERRUN_US = 5000

/** Workers that hold the same models, and the choice of which model runs next on which. Models take turns. */
export class Crew {
  readonly kind: RunnerKind
  readonly workers: readonly Worker[]
  /** Hears that a worker has died, with whatever its models kept in it. */
  onDeath: (() => void) | undefined
  readonly #clock: Clock
  /** Models that may have work, the one that has waited longest first. */
  readonly #waiting: HostedModel[] = []
  #watchdog: Timer | undefined
  /** Those that are loading a model, and get no jobs meanwhile. */
  #away: readonly Worker[] = []
  #lastShift: Promise<unknown> = Promise.resolve()
  #hasServed = false

  constructor(kind: RunnerKind, devices: readonly Device[], environment: Environment) {
    this.kind = kind
    this.#clock = environment.clock
    const [onChange, onDeath] = [() => this.dispatch(), () => this.onDeath?.()]
    this.workers = devices.map((device) => new Worker(kind, device, environment, onChange, onDeath))
  }

  wake(model: HostedModel): void {
    this.#hasServed = true
    if (!this.#waiting.includes(model)) this.#waiting.push(model)
    this.dispatch()
  }

  dispatch(): void {
    if (this.#waiting.length === 0) return
    const startFailure = this.workers.every((worker) => worker.startFailure) && this.workers[0]!.startFailure
    if (startFailure) return this.#failWaiting(startFailure)

    for (let at = 0, left = this.#waiting.length; left > 0; left--) {
      const model = this.#waiting[at]!
      const turn = this.#serve(model)
      // A model that lacks only a worker keeps those behind it from lining up, or no worker would ever fall idle.
      if (turn === 'no room' && model.hasFreeInstance) break
      if (turn === 'no room') at++
      else removeFrom(this.#waiting, model)
      if (turn === 'served some') this.#waiting.push(model)
    }
  }

  /** Has every worker do a part of a load: half of them at a time, so that the others go on serving. */
  inShifts<T>(task: (worker: Worker, at: number) => Promise<T>): Promise<T[]> {
    if (!this.#hasServed) return allSettled(this.workers.map(task))
    const half = Math.ceil(this.workers.length / 2)
    const shift = (from: number, to?: number): Promise<T[]> => {
      this.#away = this.workers.slice(from, to)
      this.dispatch()
      return allSettled(this.#away.map((worker, at) => task(worker, from + at)))
    }
    const result = this.#lastShift.then(async () => {
      try {
        return [...(await shift(0, half)), ...(await shift(half))]
      } finally {
        this.#away = []
        this.dispatch()
      }
    })
    this.#lastShift = result.then(
      () => {},
      () => {},
    )
    return result
  }

  async stop(): Promise<void> {
    this.#watchdog?.cancel()
    await Promise.all(this.workers.map((worker) => worker.stop()))
  }

  #serve(model: HostedModel): 'served all' | 'served some' | 'no room' {
    for (let served = 0; ; served++) {
      const agenda = this.#choose(model)
      if (!agenda) return served > 0 ? 'served some' : 'no room'
      const execution = model.source!.take()
      if (!execution) return 'served all'
      if (model.merges.length > 0 && model.merges.some((merge) => merge.tryRun(execution))) continue
      agenda.add(execution, this.#chain(model, execution, agenda))
      if (agenda.linedUp) this.#watch()
    }
  }

  #choose(model: HostedModel): Agenda | undefined {
    let free: Agenda | undefined
    let shortest: Agenda | undefined
    for (const worker of this.workers) {
      const { agenda, alive } = worker
      if (!alive || !model.mayRunOn(agenda) || (this.#away.length > 0 && this.#away.includes(worker))) continue
      if (agenda.size < (free?.size ?? model.settings.concurrency)) free = agenda
      else if (model.cheap && agenda.hasRoomInLine && agenda.costUs < (shortest?.costUs ?? Infinity)) shortest = agenda
    }
    // A worker that is about to be woken for a little work does this sooner than a second one would.
    return shortest?.allUnsent ? shortest : (free ?? shortest)
  }

  /** The model, and as many of the steps after it as are cheap and have an instance free on this worker. */
  #chain(model: HostedModel, { onward }: Execution, agenda: Agenda): HostedModel[] {
    const steps = [model]
    if (!this.kind.chains) return steps
    let costUs = model.costUs
    for (const link of onward) {
      const next = link.model.chainable
      if (!(next instanceof HostedModel) || next.crew !== this || !next.mayRunOn(agenda)) break
      // It has to come from its own queue to run merged with the steps after it.
      if (link.mergeSteps && next.merges.length > 0) break
      costUs += next.costUs
      if (!model.cheap || !next.cheap || costUs > LINE_UP_US) break
      steps.push(next)
    }
    return steps
  }

  /** What a job costs is a guess, and a wrong one must not hold up the jobs behind it while another worker is free. */
  #watch(): void {
    if (this.#watchdog) return
    const before = this.workers.map(({ agenda }) => agenda.progress)
    this.#watchdog = this.#clock.at(this.#clock.nowUs() + OVERRUN_US, () => {
      this.workers.forEach(({ agenda }, index) => {
        if (agenda.linedUp) agenda.catchUp()
        if (agenda.linedUp && agenda.progress === before[index]) agenda.recall()
      })
      this.#watchdog = undefined
      this.dispatch()
      if (this.workers.some(({ agenda }) => agenda.linedUp)) this.#watch()
    })
  }

  #failWaiting(cause: string): void {
    for (const { source, config } of this.#waiting.splice(0)) {
      source!.failWaiting({ code: 'UNAVAILABLE', message: `model '${config.name}' has no live instance: ${cause}` })
    }
  }
}

/** Like `Promise.all`, but it fails only once all have ended, so that clean-up never overtakes a load. */
export async function allSettled<T>(tasks: Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(tasks)
  return Promise.all(tasks)
}
