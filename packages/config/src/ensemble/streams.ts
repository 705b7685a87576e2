import type { Report } from '../report.ts'
import type { StepModels } from './ends.ts'
import type { Graph, Step } from './graph.ts'

const MIXED = 'receives inputs originated from different decoupled models'

/**
 * Gives each tensor its stream: 0 for the request, and a new number after each decoupled step. Values of different
 * streams cannot be paired, so a step's inputs must share one, as must the outputs. A tensor behind an error has none.
 */
export function assignStreams(graph: Graph, models: StepModels, report: Report): Map<string, number> {
  const streams = new Map(graph.inputs.map((tensor) => [tensor, 0]))
  const starters: Step[] = []

  const describe = (tensor: string) => {
    const starter = starters[streams.get(tensor)! - 1]
    return `tensor '${tensor}' ${starter ? `is streamed by ${starter.label}` : 'comes once for each request'}`
  }
  const findMix = (tensors: readonly string[]) => {
    const [first, ...rest] = tensors.filter((tensor) => streams.has(tensor))
    const tensor = rest.find((other) => streams.get(other) !== streams.get(first!))
    return tensor === undefined ? undefined : { tensor, text: `${MIXED}: ${describe(first!)}, but ${describe(tensor)}` }
  }

  for (const step of graph.runOrder()) {
    const tensors = step.inputs.map(({ tensor }) => tensor)
    const mix = findMix(tensors)
    if (mix) report.error(step.inputs[tensors.indexOf(mix.tensor)]!.path, `${step.label} ${mix.text}`, mix)
    const model = models.get(step)
    if (mix || model === undefined || !tensors.every((tensor) => streams.has(tensor))) continue
    const stream = model.decoupled ? starters.push(step) : streams.get(tensors[0]!)!
    for (const { tensor } of step.outputs) streams.set(tensor, stream)
  }

  const mix = findMix(graph.outputs)
  if (mix) {
    const path = graph.writers.get(mix.tensor)?.path ?? ['output', graph.outputs.indexOf(mix.tensor)]
    report.error(path, `the ensemble's response ${mix.text}`, mix)
  }
  return streams
}
