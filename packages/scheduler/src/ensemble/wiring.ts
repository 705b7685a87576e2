// A plan tied to the model versions that will run it: names become indices, and chains are found.
import type { Plan, PlanStep, Signature, TensorSpec } from '@consort/config'
import { invalidArgument } from '@consort/tensor'
import type { Link, Servable } from '../call.ts'
import { wireFrom, type Form, type Wire } from '../rows/wire.ts'
import type { Sequences } from '../sequence/sequences.ts'
import { pieceRowsOf } from '../validate.ts'
import { withChain } from './chain.ts'
import type { Entrance } from './entrance.ts'
import { layOut, type Layout } from './layout.ts'
import type { StepCall } from './step-call.ts'

export interface WiredStep {
  readonly step: PlanStep
  readonly model: Servable
  readonly inputs: readonly Wire[]
  /** Indices of the model's outputs, one for each port of `step.outputs`. */
  readonly outputs: readonly number[]
  /** Those of them that some reader can take on a GPU. */
  readonly gpuOutputs: readonly number[]
  readonly readsOnlyRequest: boolean
  /** Whether it starts a stream. */
  readonly isProducer: boolean
  /** For each port of `step.outputs`, whether it is of that stream. The rest come with the first response. */
  readonly streamed: readonly boolean[]
  readonly stateful: readonly Sequences[]
  /** Whether it has neither a condition nor `for_each`. */
  readonly isPlain: boolean
  /** Whether it may run on some rows and not on others. */
  readonly choosesRows: boolean
  /** With more rows than this, it is split. */
  readonly mostRows: number
  /** Only where a run can have several calls to the step. Elsewhere the entrance keeps the limit. */
  readonly permits: Entrance<StepCall> | undefined
  /** The steps that can follow this one on the same worker, as the backend sees them and as indices of the plan's. */
  readonly onward: readonly Link[]
  readonly onwardSteps: readonly number[]
}

export interface Wiring {
  readonly plan: Plan
  readonly steps: readonly WiredStep[]
  /** Those of the last stream. */
  readonly outputs: readonly Wire[]
  /** Those that come once although others stream, and go with the first response. */
  readonly oneShotOutputs: readonly Wire[]
  /** What each response waits for and does not carry: an output of each stateful step that no other output needs. */
  readonly awaited: readonly Wire[]
  readonly stages: readonly Layout[]
  /** Once for each step that reaches it. */
  readonly stateful: readonly Sequences[]
}

/** `models` holds one for each step of `plan`. Throws if one of them lacks a tensor that its step names. */
export function wire(
  ensemble: Signature,
  plan: Plan,
  models: readonly Servable[],
  permits: ReadonlyMap<number, Entrance<StepCall>>,
  isInSequence: boolean,
  awaitedSlots: readonly number[],
  gpuSlots: ReadonlySet<number>,
): Wiring {
  const batches = ensemble.maxBatchSize > 0
  const connect = (slot: number, index: number, reader: Form): Wire => {
    const { writer } = plan.slots[slot]!
    const isModels = writer !== -1 && !plan.steps[writer]!.forEach
    return wireFrom(plan, slot, index, reader, isModels ? models[writer]!.config.maxBatchSize > 0 : undefined)
  }

  const outputs = ensemble.outputs.flatMap(({ dims, reshape, inner }, index) => {
    const slot = plan.outputSlots[index]!
    if (slot === -1) return []
    return inner
      ? wireFrom(plan, slot, index, { ...plan.slots[slot]!, exposes: true })
      : connect(slot, index, { dims: reshape ?? dims, batches })
  })
  const steps = plan.steps.map((step, at): WiredStep => {
    const model = models[at]!
    const { config } = model
    const inputs = step.inputs.map(({ name, slot, each }) => {
      const index = indexOf(config.inputs, name, step)
      const reader = each
        ? { ...each, batches }
        : { dims: config.inputs[index]!.dims, batches: config.maxBatchSize > 0 }
      return connect(slot, index, reader)
    })
    const outputs = step.outputs.map(({ name }) => indexOf(config.outputs, name, step))
    const streamed = step.outputs.map(({ slot }) => plan.slots[slot]!.stream !== step.stream)
    const isProducer = streamed.includes(true)
    const changed = outputs.findIndex(
      (index, port) => streamed[port] !== (config.decoupled && !config.outputs[index]!.isOneShot),
    )
    if (changed !== -1) {
      const not = streamed[changed] ? 'not ' : ''
      throw invalidArgument(`${describeStep(step)} is ${not}decoupled in the version now loaded`)
    }
    const stateful = model.statefulFor(isInSequence ? undefined : outputs)
    const isPlain = step.scope === 0 && !step.forEach
    if (!isPlain && stateful.length > 0) {
      throw invalidArgument(`${describeStep(step)} is stateful in the version now loaded`)
    }
    return {
      step,
      model,
      inputs,
      outputs,
      gpuOutputs: outputs.filter((_, port) => gpuSlots.has(step.outputs[port]!.slot)),
      isProducer,
      streamed,
      stateful,
      isPlain,
      choosesRows: batches && step.scope !== 0,
      mostRows: isProducer || stateful.length > 0 ? Infinity : pieceRowsOf(config),
      permits: isProducer || step.stream === 0 ? undefined : permits.get(step.number),
      readsOnlyRequest: step.stream === 0 && readsOnlyRequest(step, plan),
      onward: [],
      onwardSteps: [],
    }
  })
  checkOneLine(plan, steps, outputs)
  const awaited = awaitedSlots.map((slot, index) => wireFrom(plan, slot, index))
  const stages = layOut(plan, steps, outputs, awaited, batches)
  for (let at = steps.length - 1; at >= 0; at--) {
    steps[at] = withChain(steps[at]!, steps, plan, stages[steps[at]!.step.stream]!)
  }
  const isStreamed = ({ slot }: Wire): boolean => plan.slots[slot]!.stream === stages.length - 1
  return {
    plan,
    steps,
    outputs: outputs.filter(isStreamed),
    oneShotOutputs: outputs.filter((output) => !isStreamed(output)),
    awaited,
    stages,
    stateful: steps.flatMap((step) => step.stateful),
  }
}

/** A config is checked for this as it loads, but not the inner tensors that a request may ask for. */
function checkOneLine({ slots }: Plan, steps: readonly WiredStep[], outputs: readonly Wire[]): void {
  const producers: PlanStep[] = []
  for (const { step } of steps.filter(({ isProducer }) => isProducer)) {
    const rival = producers[step.stream]
    if (rival) {
      const both = `${describeStep(rival)} and ${describeStep(step)}`
      throw invalidArgument(`these tensors need the streams of both ${both}, so ask for them in separate requests`)
    }
    producers[step.stream] = step
  }
  for (const { slot, name } of outputs) {
    const { stream } = slots[slot]!
    if (stream === 0 || stream === producers.length) continue
    throw invalidArgument(
      `tensor '${name}' is streamed by ${describeStep(producers[stream - 1]!)}, and the responses by ` +
        `${describeStep(producers.at(-1)!)}, so ask for it in a separate request`,
    )
  }
}

function readsOnlyRequest({ inputs, scope }: PlanStep, { inputSlots, scopes }: Plan): boolean {
  const slots = inputs.map(({ slot }) => slot)
  for (; scope > 0; scope = scopes[scope]!.parent) slots.push(scopes[scope]!.flag)
  return slots.every((slot) => inputSlots.includes(slot))
}

function indexOf(specs: readonly TensorSpec[], name: string, step: PlanStep): number {
  const index = specs.findIndex((spec) => spec.name === name)
  if (index === -1) throw invalidArgument(`${describeStep(step)} has no tensor '${name}' in the version now loaded`)
  return index
}

export function describeStep({ number, modelName }: PlanStep): string {
  return `step ${number} ('${modelName}')`
}
