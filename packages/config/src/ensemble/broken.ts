// An ensemble whose own text has errors is never compiled, but its sound parts can still be held against its step models.
import type { Side } from '../checks/tensors.ts'
import type { Diagnostic } from '../diagnostic.ts'
import type { Source } from '../draft.ts'
import type { TensorMessage } from '../message.ts'
import { Report } from '../report.ts'
import { batchSizeOf } from './batch-size.ts'
import { checkSteps } from './checks.ts'
import { checkEdges } from './edges.ts'
import { Ends } from './ends.ts'
import { checkPorts } from './fit.ts'
import { Graph, type Step } from './graph.ts'
import { findModels, type StepLookup } from './step-models.ts'

/** Gives only what `readConfig` could not. Conditions and streams follow the wiring, so they wait until that is sound. */
export function checkBrokenEnsemble(source: Source, lookup: StepLookup): Diagnostic[] {
  const { message, places } = source
  const report = new Report(source)
  const graph = new Graph(source)
  const named = graph.steps.filter(({ model, path }) => model !== '' && places.intact([...path, 'model_name']))
  const malformed = malformedSteps(source, graph)
  // Of a malformed step, even the version is in doubt.
  const latest: StepLookup = (name) => lookup(name, -1)
  const isMalformed = (step: Step) => malformed.has(step)
  findModels(named.filter(isMalformed), latest, report)
  const models = findModels(
    named.filter((step) => !isMalformed(step)),
    lookup,
    report,
  )
  for (const [step, model] of models) checkPorts(step, model, report)
  if (!places.intact(['max_batch_size'])) return report.diagnostics

  const soundOn = <Tensor extends TensorMessage>(side: Side, tensors: readonly Tensor[]) =>
    tensors.filter((_, index) => places.intact([side, index]))
  const own = { ...message, input: soundOn('input', message.input), output: soundOn('output', message.output) }
  const ends = new Ends(graph, models, batchSizeOf(source, graph, models) > 0)
  ends.trace(own.input, 'the ensemble input')
  checkEdges(own, graph, ends, report)
  return report.diagnostics
}

function malformedSteps(source: Source, graph: Graph): Set<Step> {
  const report = new Report(source)
  checkSteps(graph, report)
  const numbers = new Set(report.diagnostics.map(({ step }) => step))
  return new Set(graph.steps.filter(({ number, path }) => numbers.has(number) || !source.places.intact(path)))
}
