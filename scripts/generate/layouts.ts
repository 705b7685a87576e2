// How the steps of a generated ensemble are wired.
import type { Step } from './config.ts'

export const KINDS = ['add_sub', 'identity', 'running_total'] as const
export type Kind = (typeof KINDS)[number]

export const LAYOUTS = ['plain', 'fan', 'nested'] as const
export type Layout = (typeof LAYOUTS)[number]

function step(model: string, inputs: string[], output: string): Step {
  const entries = inputs.map((tensor, index) => [`INPUT${index}`, tensor])
  return { model, inputs: Object.fromEntries(entries), outputs: { OUTPUT0: output } }
}

/** In `fan`, inner tensors are read by two steps each. `nested` is an ensemble whose one step is the plain one. */
export const STEPS: Record<Kind, Record<Exclude<Layout, 'nested'>, Step[]>> = {
  add_sub: {
    plain: [step('adder', ['INPUT0', 'INPUT1'], 'OUTPUT0'), step('subtractor', ['INPUT0', 'INPUT1'], 'OUTPUT1')],
    fan: [
      step('identity', ['INPUT0'], 'left'),
      step('identity', ['INPUT1'], 'right'),
      step('adder', ['left', 'right'], 'sum'),
      step('subtractor', ['left', 'right'], 'difference'),
      step('identity', ['sum'], 'OUTPUT0'),
      step('identity', ['difference'], 'OUTPUT1'),
    ],
  },
  identity: {
    plain: [step('identity', ['INPUT0'], 'copy'), step('identity', ['copy'], 'OUTPUT0')],
    fan: [
      step('identity', ['INPUT0'], 'copy'),
      step('identity', ['copy'], 'OUTPUT0'),
      step('identity', ['copy'], 'OUTPUT1'),
    ],
  },
  running_total: {
    plain: [step('identity', ['INPUT0'], 'copy'), step('accumulator', ['copy'], 'OUTPUT0')],
    fan: [
      step('identity', ['INPUT0'], 'copy'),
      step('accumulator', ['copy'], 'total'),
      step('identity', ['total'], 'OUTPUT0'),
      step('subtractor', ['total', 'copy'], 'OUTPUT1'),
    ],
  },
}

/** A tensor that no step writes is an input of the ensemble, and one that no step reads is an output. */
export function looseEnds(steps: readonly Step[]): { inputs: string[]; outputs: string[] } {
  const read = new Set(steps.flatMap((step) => Object.values(step.inputs)))
  const written = new Set(steps.flatMap((step) => Object.values(step.outputs)))
  return {
    inputs: [...read].filter((tensor) => !written.has(tensor)).sort(),
    outputs: [...written].filter((tensor) => !read.has(tensor)).sort(),
  }
}

/** The step that runs `model`, an ensemble of `steps`, and keeps its tensors' names. */
export function wrapperStep(model: string, steps: readonly Step[]): Step {
  const same = (tensors: string[]) => Object.fromEntries(tensors.map((tensor) => [tensor, tensor]))
  const { inputs, outputs } = looseEnds(steps)
  return { model, inputs: same(inputs), outputs: same(outputs) }
}
