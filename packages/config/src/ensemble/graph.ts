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
  /** Its `when` and `unless`. */
  readonly flags: readonly Link[]
  /** Its `otherwise`: the port is an output of the model, and the tensor is what fills it. */
  readonly fallbacks: readonly Link[]
  /** Its inputs, flags and fallbacks. */
  readonly reads: readonly Link[]
  /** The tensors that `for_each` names. */
  readonly sliced: readonly string[]
}

/** One place where a step reads or writes a tensor. */
export interface Link {
  readonly step: Step
  /** The field that it is written in. */
  readonly role: 'input_map' | 'output_map' | 'otherwise' | 'when' | 'unless'
  /** The step model's name for the tensor. A flag has none. */
  readonly port: string
  /** The ensemble's name for it. */
  readonly tensor: string
  readonly path: Path
}

export class Graph {
  readonly steps: readonly Step[]
  /** The names of the ensemble's inputs and outputs: as declared or, if none are, as the wiring implies. */
  readonly inputs: readonly string[]
  readonly outputs: readonly string[]
  /** False if the inputs are inferred, so that a misspelt name is among them too. */
  readonly declaresInputs: boolean
  /** Neither has an empty list. */
  readonly writers = new Map<string, Link[]>()
  readonly readers = new Map<string, Link[]>()
  /** The steps that some output needs. */
  readonly live: ReadonlySet<Step>

  constructor({ message }: Source) {
    const { writers, readers } = this
    this.steps = message.ensemble_scheduling!.step.map(toStep)
    for (const { reads, outputs } of this.steps) {
      for (const link of outputs) file(link, writers)
      for (const link of reads) file(link, readers)
    }
    this.inputs =
      message.input.length === 0
        ? [...readers.keys()].filter((tensor) => !writers.has(tensor))
        : message.input.map(({ name }) => name)
    this.outputs =
      message.output.length === 0
        ? [...writers.keys()].filter((tensor) => !readers.has(tensor))
        : message.output.map(({ name }) => name)
    this.declaresInputs = message.input.length > 0
    this.live = new Set(reach(this.writersOf(this.outputs), this.needs).keys())
  }

  /** The steps whose outputs a step reads. */
  readonly needs = (step: Step): Step[] => this.writersOf(step.reads.map(({ tensor }) => tensor))

  writersOf(tensors: readonly string[]): Step[] {
    return tensors.flatMap((tensor) => this.writers.get(tensor)?.map(({ step }) => step) ?? [])
  }

  /** The entries of `otherwise` that fill a tensor. */
  fallbacksOf(tensor: string): Link[] {
    return this.writers.get(tensor)!.flatMap(({ step, port }) => step.fallbacks.filter((link) => link.port === port))
  }

  /** The live steps, each after those that it reads from. It lacks any that a cycle holds up. */
  runOrder(): Step[] {
    const live = this.steps.filter((step) => this.live.has(step))
    return sortByNeeds(live, this.needs)
  }

  /** The run order, with the name of each written tensor that is needed: after all its writers, and before its readers. */
  flow(): (Step | string)[] {
    const nodes = this.runOrder().flatMap((step) => [...step.reads.map(({ tensor }) => tensor), step])
    return [...new Set([...nodes, ...this.outputs])].filter(
      (node) => typeof node !== 'string' || this.writers.has(node),
    )
  }
}

export function isSliced({ step, tensor }: Link): boolean {
  return step.sliced.includes(tensor)
}

function file(link: Link, byTensor: Map<string, Link[]>): void {
  if (!byTensor.has(link.tensor)) byTensor.set(link.tensor, [])
  byTensor.get(link.tensor)!.push(link)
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
    flags: [] as Link[],
    fallbacks: [] as Link[],
    reads: [] as Link[],
    sliced: message.for_each ?? [],
  }
  const linksOf = (role: 'input_map' | 'output_map' | 'otherwise') =>
    Object.entries(message[role] ?? {}).map(([port, tensor]) => ({
      step,
      role,
      port,
      tensor,
      path: [...path, role, port],
    }))
  step.inputs = linksOf('input_map')
  step.outputs = linksOf('output_map')
  step.fallbacks = linksOf('otherwise')
  step.flags = (['when', 'unless'] as const).flatMap((role) => {
    const tensor = message[role]
    return tensor ? { step, role, port: '', tensor, path: [...path, role] } : []
  })
  step.reads = [...step.inputs, ...step.flags, ...step.fallbacks]
  return step
}
