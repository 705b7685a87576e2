import type { Plan } from '@consort/config'
import type { Layout } from './layout.ts'
import type { WiredStep } from './wiring.ts'

/** Each step lists all that follow it, so a longer pipe is cut to keep its wiring small. */
const MOST_STEPS = 16

/**
 * Two steps chain if all that the first gives goes to the second, which reads nothing else: no one waits the longer.
 * They must have the same rows. A worker goes on only while those fit the next model, and pieces never chain.
 */
export function withChain(from: WiredStep, steps: readonly WiredStep[], plan: Plan, { reads }: Layout): WiredStep {
  const slots = from.step.outputs.map(({ slot }) => slot)
  const nextAt = plan.slots[slots[0]!]!.readers[0] ?? -1
  const next = steps[nextAt]
  if (!next?.model.chainable || !from.model.chainable || next.permits || plan.mergeSteps === false) return from
  if (next.onward.length + 1 === MOST_STEPS) return from
  const [a, b] = [from.step, next.step]
  if (a.forEach || b.forEach || a.scope !== b.scope || a.stream !== b.stream) return from
  const isPipe =
    slots.every((slot) => reads[slot] === next.inputs.filter((input) => input.slot === slot).length) &&
    next.inputs.length === next.model.config.inputs.length &&
    next.inputs.every((input) => slots.includes(input.slot) && input.writerBatches === input.readerBatches)
  if (!isPipe) return from

  const sources: number[] = []
  for (const { index, slot } of next.inputs) sources[index] = from.outputs[slots.indexOf(slot)]!
  const link = { model: next.model, sources, outputs: next.outputs, gpuOutputs: next.gpuOutputs }
  return { ...from, onward: [link, ...next.onward], onwardSteps: [nextAt, ...next.onwardSteps] }
}
