import { prunePlan, type ModelConfig, type Plan } from '@consort/config'
import { ConsortError } from '@consort/tensor'
import type { Budget } from '../budget.ts'
import { allReady, type Call, type Servable, type Submitted } from '../call.ts'
import type { Clock } from '../clock.ts'
import type { SchedulerContext } from '../context.ts'
import { Statistics } from '../statistics.ts'
import { Entrance } from './entrance.ts'
import { Run, type RunHost } from './run.ts'
import { describeStep, wire, type Wiring } from './wiring.ts'

/** Clients choose the outputs, and n outputs have 2^n subsets. */
const MOST_CACHED_WIRINGS = 64

/** Gives the loaded version of a model that a step means; -1 means the highest. */
export type FindModel = (name: string, version: number) => Servable | undefined

/** One version of an ensemble: its plan, its entrance, and the wirings that its runs share. */
export class Ensemble implements Servable, RunHost {
  readonly config: ModelConfig
  readonly statistics = new Statistics()
  readonly chainable = undefined
  readonly entrance: Entrance<Run>
  readonly clock: Clock
  readonly budget: Budget
  readonly #plan: Plan
  readonly #find: FindModel
  readonly #wirings = new Map<string, Wiring>()

  constructor(config: ModelConfig, plan: Plan, find: FindModel, { clock, budget }: SchedulerContext) {
    this.config = config
    this.entrance = new Entrance(plan.maxInflightRequests)
    this.clock = clock
    this.budget = budget
    this.#plan = plan
    this.#find = find
  }

  isReady(): boolean | Promise<boolean> {
    const models = new Set(this.#plan.steps.map((step) => this.#find(step.modelName, step.modelVersion)))
    return allReady([...models].map((model) => model?.isReady() ?? false))
  }

  submit(call: Call): Submitted {
    const run = new Run(this, call)
    run.arrive()
    return run
  }

  wiringFor(outputs: readonly number[]): Wiring {
    const key = outputs.length === this.config.outputs.length ? '' : outputs.join()
    const cached = this.#wirings.get(key)
    if (cached?.steps.every(({ step, model }) => this.#find(step.modelName, step.modelVersion) === model)) return cached

    const plan = key === '' ? this.#plan : prunePlan(this.#plan, outputs)
    const models = plan.steps.map((step) => {
      const model = this.#find(step.modelName, step.modelVersion)
      if (!model) throw new ConsortError('UNAVAILABLE', `${describeStep(step)} has no loaded version`)
      return model
    })
    const wiring = wire(this.config, plan, models)
    if (this.#wirings.size === MOST_CACHED_WIRINGS) this.#wirings.clear()
    this.#wirings.set(key, wiring)
    return wiring
  }
}
