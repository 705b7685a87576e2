// An ensemble as it would be if each of its tensors were an output. A request's plan is then pruned as any other.
import type { DataType } from '@consort/tensor'
import type { ConfigMessage, StepMessage } from '../message.ts'
import type { ModelConfig, OutputSpec } from '../model.ts'
import type { Plan, PlanStep, Slot } from '../plan.ts'
import { prunePlan } from './prune.ts'
import { isStreamed } from './streams.ts'

interface Exposed {
  readonly slot: number
  readonly datatype: DataType
  /** Whether it is so already where a nested ensemble gives it. */
  readonly isUneven?: boolean | undefined
}

/**
 * The real outputs keep their indices, and the inner tensors follow. `models` has the config of each of the plan's
 * steps, and for a nested ensemble what this made of it. The steps keep their order.
 */
export function exposeTensors(
  config: ModelConfig,
  plan: Plan,
  models: readonly ModelConfig[],
): { config: ModelConfig; plan: Plan } {
  const messages = (config.json as ConfigMessage).ensemble_scheduling!.step
  const slots = [...plan.slots]
  const steps = plan.steps.map((step) => ({ ...step, outputs: [...step.outputs] }))

  /** Gives the step a port for the output, if it has none. */
  const take = (at: number, output: OutputSpec, name: string): Exposed => {
    const step = steps[at]!
    let slot = step.outputs.find((port) => port.name === output.name)?.slot
    if (slot === undefined) {
      slot = slots.push(slotFor(name, step, models[at]!, output, config.maxBatchSize > 0)) - 1
      step.outputs.push({ name: output.name, slot })
    }
    return { slot, datatype: output.datatype, isUneven: output.inner?.isUneven }
  }

  // Of several with one name, the first stands.
  const tensors = new Map<string, Exposed>()
  const add = (name: string, find: () => Exposed): void => {
    if (!tensors.has(name) && !config.outputs.some((output) => output.name === name)) tensors.set(name, find())
  }
  config.inputs.forEach(({ name, datatype }, at) => add(name, () => ({ slot: plan.inputSlots[at]!, datatype })))
  steps.forEach((step, at) => {
    for (const [port, name] of Object.entries(messages[step.number - 1]!.output_map)) {
      const output = models[at]!.outputs.find((output) => output.name === port)!
      const merged = plan.merges.find(({ output }) => slots[output]!.name === name)
      if (merged) add(name, () => ({ slot: merged.output, datatype: output.datatype }))
      // A merge that nothing reads has not been planned.
      else if (hasOneSource(name, messages)) add(name, () => take(at, output, name))
    }
  })
  steps.forEach((step, at) => {
    if (models[at]!.platform !== 'ensemble') return
    const isShared = steps.some((other) => other !== step && other.modelName === step.modelName)
    for (const output of models[at]!.outputs) {
      const name = `${step.modelName}${isShared ? `#${step.number}` : ''}/${output.name}`
      add(name, () => take(at, output, name))
    }
  })

  const outputs = [...config.outputs, ...[...tensors].map(([name, tensor]) => specOf(name, tensor, slots, config))]
  const outputSlots = [...plan.outputSlots, ...[...tensors.values()].map(({ slot }) => slot)]
  return {
    // The response cache is for what any client may see.
    config: { ...config, outputs, cached: false },
    plan: prunePlan({ ...plan, slots, steps, outputSlots }, [...outputSlots.keys()]),
  }
}

function hasOneSource(tensor: string, steps: readonly StepMessage[]): boolean {
  const sources = steps.flatMap(({ output_map: outputs, otherwise }) =>
    Object.keys(outputs)
      .filter((port) => outputs[port] === tensor)
      .flatMap((port) => (otherwise?.[port] ? [port, otherwise[port]] : [port])),
  )
  return sources.length === 1
}

function slotFor(name: string, step: PlanStep, model: ModelConfig, output: OutputSpec, hasRows: boolean): Slot {
  const stream = step.stream + (isStreamed(model, output.name) ? 1 : 0)
  const slot = { name, writer: -1, merge: -1, readers: [], stream, scope: step.scope }
  const { dims, inner } = output
  const batches = inner?.batches ?? model.maxBatchSize > 0
  if (!step.forEach) return { ...slot, batches, dims }
  if (inner?.isUneven) return { ...slot, batches: true, dims }
  // A slice has the batch axis of a step within a nested ensemble that has none itself.
  return { ...slot, batches: hasRows, dims: batches && model.maxBatchSize === 0 ? [-1, -1, ...dims] : [-1, ...dims] }
}

function specOf(name: string, tensor: Exposed, slots: readonly Slot[], ensemble: ModelConfig): OutputSpec {
  const { dims, batches, scope, stream } = slots[tensor.slot]!
  const isUneven = tensor.isUneven || scope !== 0 || (ensemble.maxBatchSize > 0 && !batches)
  return {
    name,
    datatype: tensor.datatype,
    dims,
    reshape: undefined,
    labelFilename: undefined,
    isOneShot: ensemble.decoupled && stream === 0,
    inner: { batches, isUneven },
  }
}
