import type { Plan } from '@consort/config'
import type { Servable } from '../call.ts'

/** The slots whose values some reader can take on a GPU. `gpuOutputs` are the outputs that the ensemble's caller can. */
export function gpuSlotsOf(
  plan: Plan,
  models: readonly (Servable | undefined)[],
  gpuOutputs: readonly number[],
): Set<number> {
  const slots = new Set(gpuOutputs.map((index) => plan.outputSlots[index]!))
  plan.steps.forEach(({ inputs }, at) => {
    const model = models[at]
    for (const { name, slot } of inputs) {
      if (model?.takesOnGpu?.(model.config.inputs.findIndex((input) => input.name === name))) slots.add(slot)
    }
  })
  for (const { sources, output } of plan.merges.toReversed()) {
    if (slots.has(output)) for (const { slot } of sources) slots.add(slot)
  }
  return slots
}
