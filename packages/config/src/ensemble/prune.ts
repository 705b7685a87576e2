import type { Plan } from '../plan.ts'
import { reach } from './dag.ts'

/** The part of a plan that some outputs need, given as indices of the config's, and that `keptSlots` need. */
export function prunePlan(plan: Plan, outputs: readonly number[], keptSlots: readonly number[] = []): Plan {
  const outputSlots = plan.outputSlots.map((slot, index) => (outputs.includes(index) ? slot : -1))
  const needs = needsOfSlots(plan)
  const needed = reach([...outputSlots, ...keptSlots], (slot) => needs.get(slot) ?? [])
  const merges = plan.merges.filter(({ output }) => needed.has(output))
  const steps = plan.steps
    .map((step) => ({ ...step, outputs: step.outputs.filter(({ slot }) => needed.has(slot)) }))
    .filter((step) => step.outputs.length > 0)

  const slots = plan.slots.map((slot) => ({ ...slot, writer: -1, merge: -1, readers: [] as number[] }))
  steps.forEach((step, index) => {
    for (const { slot } of step.inputs) slots[slot]!.readers.push(index)
    for (const { slot } of step.outputs) slots[slot]!.writer = index
  })
  merges.forEach(({ output }, index) => (slots[output]!.merge = index))
  return { ...plan, slots, steps, merges, outputSlots }
}

/** The slots that decide which rows a scope has, outermost first. */
export function flagsOf({ scopes }: Pick<Plan, 'scopes'>, scope: number): number[] {
  const flags: number[] = []
  for (let at = scope; at !== 0; at = scopes[at]!.parent) flags.unshift(scopes[at]!.flag)
  return flags
}

function needsOfSlots(plan: Plan): Map<number, number[]> {
  const needs = new Map<number, number[]>()
  for (const { inputs, outputs, scope } of plan.steps) {
    const read = [...inputs.map(({ slot }) => slot), ...flagsOf(plan, scope)]
    for (const { slot } of outputs) needs.set(slot, read)
  }
  for (const { sources, output } of plan.merges) {
    const read = sources.flatMap(({ slot, scope }) => [slot, ...flagsOf(plan, scope)])
    needs.set(output, read)
  }
  return needs
}
