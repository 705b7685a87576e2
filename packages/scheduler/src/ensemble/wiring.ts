// A plan tied to the model versions that will run it: names become indices, and chains are found.
import type { Plan, PlanStep, Signature, TensorSpec } from '@consort/config'
import { fitsDims, invalidArgument, isBlank, withShape, type Shape, type TensorRef } from '@consort/tensor'
import type { Link, Servable } from '../call.ts'
import { fillInSizes } from '../rows/skip.ts'
import type { Sequences } from '../sequence/sequences.ts'
import type { Entrance } from './entrance.ts'
import type { StepCall } from './step-call.ts'

/** Carries a slot's value to one reader: an input of a step, or an output of the ensemble. */
export interface Wire {
  readonly slot: number
  /** The reader's index in its config. */
  readonly index: number
  readonly dims: Shape
  readonly writerBatches: boolean
  readonly readerBatches: boolean
}

export interface WiredStep {
  readonly step: PlanStep
  readonly model: Servable
  readonly inputs: readonly Wire[]
  /** Indices of the model's outputs, one for each port of `step.outputs`. */
  readonly outputs: readonly number[]
  readonly readsOnlyRequest: boolean
  /** Whether it starts a stream. */
  readonly isProducer: boolean
  readonly stateful: readonly Sequences[]
  /** With more rows than this, it is split. */
  readonly mostRows: number
  /** Only where a run can have several calls to the step. Elsewhere the entrance keeps the limit. */
  readonly permits: Entrance<StepCall> | undefined
  /** The steps that can follow this one on the same worker, as the backend sees them and as indices of the plan's. */
  readonly onward: readonly Link[]
  readonly onwardSteps: readonly number[]
}

/** The steps that read one stream. All are indices of the plan's. */
export interface WiredStage {
  /** The step that starts the next stream, or -1. */
  readonly producer: number
  /** Besides the producer. */
  readonly statefulSteps: readonly number[]
}

export interface Wiring {
  readonly plan: Plan
  readonly steps: readonly WiredStep[]
  readonly outputs: readonly Wire[]
  readonly stages: readonly WiredStage[]
  /** Once for each step that reaches it. */
  readonly stateful: readonly Sequences[]
  /** For each slot, how many wires leave it. */
  readonly reads: readonly number[]
}

/** `models` holds one for each step of `plan`. Throws if one of them lacks a tensor that its step names. */
export function wire(
  ensemble: Signature,
  plan: Plan,
  models: readonly Servable[],
  permits: ReadonlyMap<number, Entrance<StepCall>>,
): Wiring {
  const reads = plan.slots.map(() => 0)
  const connect = (slot: number, index: number, dims: Shape, reader: Signature): Wire => {
    reads[slot]!++
    const writer = models[plan.slots[slot]!.writer]?.config ?? ensemble
    return { slot, index, dims, writerBatches: writer.maxBatchSize > 0, readerBatches: reader.maxBatchSize > 0 }
  }

  const outputs = ensemble.outputs.flatMap(({ dims, reshape }, index) => {
    const slot = plan.outputSlots[index]!
    return slot === -1 ? [] : connect(slot, index, reshape ?? dims, ensemble)
  })
  const steps = plan.steps.map((step, at): WiredStep => {
    const model = models[at]!
    const inputs = step.inputs.map(({ name, slot }) => {
      const index = indexOf(model.config.inputs, name, step)
      return connect(slot, index, model.config.inputs[index]!.dims, model.config)
    })
    const outputs = step.outputs.map(({ name }) => indexOf(model.config.outputs, name, step))
    const isProducer = streamOn(step.outputs, plan) !== streamOn(step.inputs, plan)
    if (isProducer !== model.config.decoupled) {
      throw invalidArgument(`${describeStep(step)} is ${isProducer ? 'not ' : ''}decoupled in the version now loaded`)
    }
    const stateful = model.statefulFor(outputs)
    return {
      step,
      model,
      inputs,
      outputs,
      isProducer,
      stateful,
      mostRows: isProducer || stateful.length > 0 ? Infinity : model.config.maxBatchSize || 1,
      permits: isProducer || streamOn(step.inputs, plan) === 0 ? undefined : permits.get(step.number),
      readsOnlyRequest: inputs.every(({ slot }) => plan.slots[slot]!.writer === -1),
      onward: [],
      onwardSteps: [],
    }
  })
  for (let at = steps.length - 1; at >= 0; at--) steps[at] = withChain(steps[at]!, steps, plan)
  const stateful = steps.flatMap((step) => step.stateful)
  return { plan, steps, outputs, reads, stages: stagesOf(steps, plan), stateful }
}

function streamOn(ports: PlanStep['inputs'], plan: Plan): number {
  return plan.slots[ports[0]!.slot]!.stream
}

function stagesOf(steps: readonly WiredStep[], plan: Plan): WiredStage[] {
  const stages: WiredStage[] = []
  for (let stream = 0; ;) {
    const readers = [...steps.keys()].filter((at) => streamOn(steps[at]!.step.inputs, plan) === stream)
    const producer = readers.find((at) => steps[at]!.isProducer) ?? -1
    stages.push({ producer, statefulSteps: readers.filter((at) => at !== producer && steps[at]!.stateful.length > 0) })
    if (producer === -1) return stages
    stream = streamOn(steps[producer]!.step.outputs, plan)
  }
}

/** Adds or drops the batch axis where only one end of the wire has one, and the shape then fits. */
export function carry(tensor: TensorRef, { dims, writerBatches, readerBatches }: Wire): TensorRef {
  if (isBlank(tensor)) tensor = fillInSizes(tensor, dims)
  if (writerBatches === readerBatches) return tensor
  const { shape } = tensor
  if (readerBatches) return fitsDims(shape, dims) ? withShape(tensor, [1, ...shape]) : tensor
  return !fitsDims(shape, dims) && shape[0] === 1 ? withShape(tensor, shape.slice(1)) : tensor
}

function indexOf(specs: readonly TensorSpec[], name: string, step: PlanStep): number {
  const index = specs.findIndex((spec) => spec.name === name)
  if (index === -1) throw invalidArgument(`${describeStep(step)} has no tensor '${name}' in the version now loaded`)
  return index
}

export function describeStep({ number, modelName }: PlanStep): string {
  return `step ${number} ('${modelName}')`
}

/** Two steps chain if all that the first gives goes to the second, which reads nothing else: no one waits the longer. */
function withChain(from: WiredStep, steps: readonly WiredStep[], plan: Plan): WiredStep {
  const slots = from.step.outputs.map(({ slot }) => slot)
  const nextAt = plan.slots[slots[0]!]!.readers[0] ?? -1
  const next = steps[nextAt]
  if (!next?.model.chainable || !from.model.chainable || next.permits) return from
  const isPipe =
    slots.every((slot) => !plan.outputSlots.includes(slot) && plan.slots[slot]!.readers.every((at) => at === nextAt)) &&
    next.inputs.length === next.model.config.inputs.length &&
    next.inputs.every((input) => slots.includes(input.slot) && input.writerBatches === input.readerBatches)
  if (!isPipe) return from

  const sources: number[] = []
  for (const { index, slot } of next.inputs) sources[index] = from.outputs[slots.indexOf(slot)]!
  const link = { model: next.model, sources, outputs: next.outputs }
  return { ...from, onward: [link, ...next.onward], onwardSteps: [nextAt, ...next.onwardSteps] }
}
