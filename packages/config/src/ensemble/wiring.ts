// Whether the inputs lead to the outputs. A gap is an error where an output needs it closed, and otherwise a warning.
import type { Report } from '../report.ts'
import { cycleThrough, reach } from './dag.ts'
import type { Graph, Step } from './graph.ts'
import { endHint, sourceHint } from './hints.ts'

const UNUSED_FIX = 'connect it or remove it; Triton refuses an ensemble that has one'

export function checkWiring(graph: Graph, report: Report): void {
  const errorsBefore = report.errorCount
  checkEnds(graph, report)
  checkSources(graph, report)
  checkCycles(graph, report)
  // With an error in the wiring, steps and tensors seem to lead nowhere that were meant to lead somewhere.
  if (report.errorCount > errorsBefore) return
  warnOfUnread(graph, report)
  for (const step of graph.steps) {
    const explained = step.outputs.every(({ tensor }) => !graph.readers.has(tensor))
    if (!graph.live.has(step) && !explained)
      report.warning('unused', [...step.path, 'model_name'], `${step.label} leads to no output and never runs`, {
        fix: UNUSED_FIX,
      })
  }
}

function checkEnds(graph: Graph, report: Report): void {
  const { inputs, outputs, readers, writers } = graph
  inputs.forEach((tensor, index) => {
    if (readers.has(tensor)) return
    const text = `ensemble input '${tensor}' is not used: no 'input_map' has it as a value`
    report.error(['input', index], text + endHint(graph, 'inputs', tensor), {
      tensor,
      fix: 'map it to a step, or remove it',
    })
  })
  outputs.forEach((tensor, index) => {
    if (writers.has(tensor) || inputs.includes(tensor)) return
    const fault = readers.has(tensor) ? 'is not written' : 'is not used, and so is not written'
    const text = `ensemble output '${tensor}' ${fault}: no 'output_map' has it as a value`
    report.error(['output', index], text + endHint(graph, 'outputs', tensor), {
      tensor,
      fix: `map a step's output to it, or remove it`,
    })
  })
}

function checkSources(graph: Graph, report: Report): void {
  for (const [tensor, links] of graph.readers) {
    if (graph.writers.has(tensor) || graph.inputs.includes(tensor) || graph.outputs.includes(tensor)) continue
    const link = links.find(({ step }) => graph.live.has(step)) ?? links[0]!
    const { step, path } = link
    const hint = sourceHint(graph, link)
    const gap = `${step.label} reads tensor '${tensor}', which is not connected to any ensemble input or step output`
    const fix = `make '${tensor}' an input of the ensemble, or the value of a step's 'output_map'`
    if (graph.live.has(step)) report.error(path, `${gap}, so ${consequence(graph, step)}${hint}`, { tensor, fix })
    else report.warning('unused', path, `${gap}; no output needs that step${hint}`, { tensor, fix: UNUSED_FIX })
  }
}

function checkCycles(graph: Graph, report: Report): void {
  const cleared = new Set(graph.runOrder())
  // The short form finds no output when every tensor is read, and only a cycle does that.
  const suspects = graph.steps.filter((step) => graph.live.has(step) || graph.outputs.length === 0)
  for (const step of suspects) {
    const cycle = cleared.has(step) ? undefined : cycleThrough(step, graph.needs)
    if (cycle === undefined) continue
    for (const member of cycle) cleared.add(member)
    const { tensor, path } = step.reads.find((link) => graph.writersOf([link.tensor]).includes(cycle[1]!))!
    const loop = cycle.map(({ number }) => `step ${number}`).join(' needs ')
    const text = `${step.label} reads tensor '${tensor}' in a cycle (${loop}), so ${consequence(graph, step)}`
    report.error(path, text, { tensor, fix: 'read a tensor of an earlier step; only a script can loop' })
  }
}

function consequence(graph: Graph, stuck: Step): string {
  const output = graph.outputs.find((tensor) => reach(graph.writersOf([tensor]), graph.needs).has(stuck))
  return output === undefined ? 'an output is not written' : `ensemble output '${output}' is not written`
}

function warnOfUnread({ writers, readers, outputs, live }: Graph, report: Report): void {
  for (const { tensor, step, path } of [...writers.values()].flat()) {
    if (readers.has(tensor) || outputs.includes(tensor)) continue
    const pruned = live.has(step) ? 'it is pruned' : 'it is pruned with its step'
    const text = `tensor '${tensor}' of ${step.label} is unused in ensemble: nothing reads it, so ${pruned}`
    report.warning('unused', path, text, { tensor, fix: UNUSED_FIX })
  }
}
