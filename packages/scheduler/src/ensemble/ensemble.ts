import { graphOf, prunePlan, type ModelConfig, type Plan } from '@consort/config'
import type { Graph } from '@consort/protocol'
import { ConsortError, type Failure } from '@consort/tensor'
import { submitCached } from '../cache/lookup.ts'
import { allReady, type Call, type Servable, type Submitted } from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import { gpuSlotsOf } from '../gpu/slots.ts'
import type { Sequences } from '../sequence/sequences.ts'
import { Statistics } from '../statistics.ts'
import type { Ticket } from '../ticket.ts'
import { Entrance } from './entrance.ts'
import { Run, type RunHost } from './run.ts'
import type { StepCall } from './step-call.ts'
import { stepLoads, StepTally, type StepLoad } from './step-load.ts'
import { describeStep, wire, type Wiring } from './wiring.ts'

/** Clients choose the outputs, and n outputs have 2^n subsets. */
const MOST_CACHED_WIRINGS = 64

/** Gives the version that a step means, and always the same one. -1 means the highest when the ensemble was made. */
export type FindModel = (name: string, version: number) => Servable | undefined

/** The one that an ensemble replaces. If their limits are the same, they share their permits. */
export interface Predecessor {
  readonly ensemble: Ensemble
  readonly keepsStatistics: boolean
}

/** One version of an ensemble: its plan, its entrance, and the wirings that its runs share. */
export class Ensemble implements Servable, RunHost {
  readonly config: ModelConfig
  readonly plan: Plan
  readonly statistics: Statistics
  readonly chainable = undefined
  readonly entrance: Entrance<Run>
  readonly context: SchedulerContext
  readonly stepTallies: StepTally[] = []
  readonly #find: FindModel
  /** By the step's number. */
  readonly #permits: ReadonlyMap<number, Entrance<StepCall>>
  readonly #wirings = new Map<string, Wiring>()
  #gpuSlots: ReadonlySet<number> | undefined

  constructor(config: ModelConfig, plan: Plan, find: FindModel, context: SchedulerContext, predecessor?: Predecessor) {
    const limit = plan.maxInflightRequests
    const before = predecessor?.ensemble
    const sharer = before && before.plan.maxInflightRequests === limit ? before : undefined
    const counted = predecessor?.keepsStatistics ? before : undefined
    this.config = config
    this.statistics = counted?.statistics ?? new Statistics(context.observerFor?.(config))
    this.entrance = sharer?.entrance ?? new Entrance(limit)
    this.context = context
    const permitsOf = (step: number) => (sharer && sharer.#permits.get(step)) ?? new Entrance<StepCall>(limit)
    this.#permits = new Map((limit > 0 ? plan.steps : []).map(({ number }) => [number, permitsOf(number)]))
    for (const { number } of plan.steps) this.stepTallies[number] = counted?.stepTallies[number] ?? new StepTally()
    this.plan = plan
    this.#find = find
  }

  isReady(): boolean | Promise<boolean> {
    const models = new Set(this.stepModels())
    return allReady([...models].map((model) => model?.isReady() ?? false))
  }

  statefulFor(outputs?: readonly number[]): readonly Sequences[] {
    if (outputs) return [...new Set(this.wiringFor(outputs, false).stateful)]
    return [...new Set(this.stepModels().flatMap((model) => model?.statefulFor() ?? []))]
  }

  takesOnGpu(input: number): boolean {
    return (this.#gpuSlots ??= gpuSlotsOf(this.plan, this.stepModels(), [])).has(this.plan.inputSlots[input]!)
  }

  stepModels(): (Servable | undefined)[] {
    return this.plan.steps.map((step) => this.#find(step.modelName, step.modelVersion))
  }

  /** Its steps overlap, so each has its share. */
  callsToFill(rows: number): number {
    const calls = this.stepModels().reduce((sum, model) => sum + (model?.callsToFill?.(rows) ?? 1), 0)
    return Math.min(calls, this.plan.maxInflightRequests || Infinity)
  }

  hasBacklog(calls: number): boolean {
    return this.entrance.waiting.size >= calls
  }

  reorder(): void {
    const runs = [...this.entrance.deferred, ...this.entrance.waiting]
    for (const run of runs.sort((a, b) => a.call.ticket.number - b.call.ticket.number)) run.requeue()
  }

  shed(tickets: ReadonlySet<Ticket>, failure: Failure): void {
    for (const run of [...this.entrance.deferred]) if (tickets.has(run.call.ticket)) run.fail(failure)
  }

  submit(call: Call): Submitted {
    return this.config.cached && this.context.cache
      ? submitCached(this, call, this.context, this.#run)
      : this.#run(call)
  }

  readonly #run = (call: Call): Run => {
    const run = new Run(this, call)
    run.arrive()
    return run
  }

  graph(): Graph {
    const configs = this.stepModels().map((model) => model!.config)
    return graphOf(this.config, this.plan, configs)
  }

  stepLoads(): StepLoad[] {
    return stepLoads(this.plan.steps, this.entrance.inside, this.stepTallies)
  }

  wiringFor(outputs: readonly number[], isInSequence: boolean, gpuOutputs: readonly number[] = []): Wiring {
    const isWhole = outputs.length === this.config.outputs.length
    const key = (isWhole ? '' : outputs.join()) + (isInSequence ? ' in a sequence' : '') + placeKey(gpuOutputs)
    const cached = this.#wirings.get(key)
    if (cached) return cached

    const awaitedSlots = isInSequence ? this.#slotsOfUnneededStateful(outputs) : []
    const plan = isWhole ? this.plan : prunePlan(this.plan, outputs, awaitedSlots)
    const models = plan.steps.map((step) => {
      const model = this.#find(step.modelName, step.modelVersion)
      if (!model) throw new ConsortError('UNAVAILABLE', `${describeStep(step)} has no loaded version`)
      return model
    })
    const gpuSlots = gpuSlotsOf(plan, models, gpuOutputs)
    const wiring = wire(this.config, plan, models, this.#permits, isInSequence, awaitedSlots, gpuSlots)
    if (this.#wirings.size === MOST_CACHED_WIRINGS) this.#wirings.clear()
    this.#wirings.set(key, wiring)
    return wiring
  }

  /** One output of each stateful step that `outputs` do not need. Later requests of the sequence need its state. */
  #slotsOfUnneededStateful(outputs: readonly number[]): number[] {
    const needed = new Set(prunePlan(this.plan, outputs).steps.map(({ number }) => number))
    const models = this.stepModels()
    return this.plan.steps
      .filter(({ number }, at) => !needed.has(number) && models[at]?.statefulFor().length)
      .map((step) => step.outputs[0]!.slot)
  }
}

function placeKey(gpuOutputs: readonly number[]): string {
  return gpuOutputs.length === 0 ? '' : ` with ${gpuOutputs.join()} on a GPU`
}
