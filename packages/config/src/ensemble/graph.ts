// An ensemble's steps and tensors as its file wires them, before any step model is known.
import type { Source } from '../draft.ts'
import type { StepMessage } from '../message.ts'
import { stepLabel } from '../subject.ts'
import type { Path } from '../text/places.ts'
import { reach, sortByNeeds } from './dag.ts'

export interface Step {
  /** From 1. */
  readonly number: number
  readonly model: string
  readonly version: number
  /** How messages name it. */
  readonly label: string
  readonly path: Path
  readonly inputs: readonly Link[]
  readonly outputs: readonly Link[]
}

/** One entry of an `input_map` or `output_map`. */
export interface Link {
  readonly step: Step
  /** The step model's name for the tensor. */
  readonly port: string
  /** The ensemble's name for it. */
  readonly tensor: string
  readonly path: Path
}

export class Graph {
  readonly steps: readonly Step[]
  /** The names of the ensemble's inputs and outputs: as declared or, in the short form, as the wiring implies. */
  readonly inputs: readonly string[]
  readonly outputs: readonly string[]
  /** The first link that writes each tensor. */
  readonly writers = new Map<string, Link>()
  readonly readers = new Map<string, Link[]>()
  /** The steps that some output needs. */
  readonly live: ReadonlySet<Step>

  constructor({ message, shortForm }: Source) {
    const { writers, readers } = this
    this.steps = message.ensemble_scheduling!.step.map(toStep)
    for (const { inputs, outputs } of this.steps) {
      for (const link of outputs) if (!writers.has(link.tensor)) writers.set(link.tensor, link)
      for (const link of inputs) {
        if (!readers.has(link.tensor)) readers.set(link.tensor, [])
        readers.get(link.tensor)!.push(link)
      }
    }
    this.inputs =
      shortForm && message.input.length === 0
        ? [...readers.keys()].filter((tensor) => !writers.has(tensor))
        : message.input.map(({ name }) => name)
    this.outputs =
      shortForm && message.output.length === 0
        ? [...writers.keys()].filter((tensor) => !readers.has(tensor))
        : message.output.map(({ name }) => name)
    this.live = new Set(reach(this.writersOf(this.outputs), this.needs).keys())
  }

  /** The steps whose outputs a step reads. */
  readonly needs = (step: Step): Step[] => this.writersOf(step.inputs.map(({ tensor }) => tensor))

  writersOf(tensors: readonly string[]): Step[] {
    return tensors.flatMap((tensor) => this.writers.get(tensor)?.step ?? [])
  }

  /** The live steps, each after those that it reads from. It lacks any that a cycle holds up. */
  runOrder(): Step[] {
    const live = this.steps.filter((step) => this.live.has(step))
    return sortByNeeds(live, this.needs)
  }
}

function toStep(message: StepMessage, index: number): Step {
  const path = ['ensemble_scheduling', 'step', index]
  const step = {
    number: index + 1,
    model: message.model_name,
    version: Number(message.model_version),
    label: stepLabel(index + 1, message.model_name),
    path,
    inputs: [] as Link[],
    outputs: [] as Link[],
  }
  const linksOf = (map: 'input_map' | 'output_map') =>
    Object.entries(message[map]).map(([port, tensor]) => ({ step, port, tensor, path: [...path, map, port] }))
  step.inputs = linksOf('input_map')
  step.outputs = linksOf('output_map')
  return step
}
