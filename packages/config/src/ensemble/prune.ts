import type { Plan, PlanStep } from '../plan.ts'

/** The part of a plan that some outputs need. They are given as indices of the config's outputs. */
export function prunePlan(plan: Plan, outputs: readonly number[]): Plan {
  const outputSlots = plan.outputSlots.map((slot, index) => (outputs.includes(index) ? slot : -1))
  const needed = new Set(outputSlots)
  const steps: PlanStep[] = []
  // Readers come after writers, so one pass backwards meets each step after all that could need it.
  for (const step of plan.steps.toReversed()) {
    const ports = step.outputs.filter(({ slot }) => needed.has(slot))
    if (ports.length === 0) continue
    for (const { slot } of step.inputs) needed.add(slot)
    steps.push({ ...step, outputs: ports })
  }
  steps.reverse()

  const slots = plan.slots.map(({ name, stream }) => ({ name, writer: -1, readers: [] as number[], stream }))
  steps.forEach((step, index) => {
    for (const { slot } of step.inputs) slots[slot]!.readers.push(index)
    for (const { slot } of step.outputs) slots[slot]!.writer = index
  })
  return { ...plan, slots, steps, outputSlots }
}
