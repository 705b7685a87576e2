import { checkCacheable } from '../checks/cache.ts'
import { checkFinishReason } from '../checks/openai.ts'
import { checkSettled } from '../checks/settled.ts'
import { toModelConfig } from '../convert.ts'
import type { Diagnostic } from '../diagnostic.ts'
import type { ConfigDraft } from '../draft.ts'
import type { ModelConfig } from '../model.ts'
import type { Plan } from '../plan.ts'
import { Report } from '../report.ts'
import { batchSizeOf, withPieceRows } from './batch-size.ts'
import { checkEdges } from './edges.ts'
import { Ends } from './ends.ts'
import { checkPorts, checkUndivided } from './fit.ts'
import { Graph } from './graph.ts'
import { inferInputs, inferOutputs } from './infer.ts'
import { toPlan } from './lower.ts'
import { mergeStepsIn } from './parameters.ts'
import { Rows } from './rows.ts'
import { findModels, type StepLookup } from './step-models.ts'
import { assignStreams } from './streams.ts'

/** Checks an ensemble against its step models, and plans it. */
export function compileEnsemble(
  { source }: ConfigDraft,
  lookup: StepLookup,
): { config: ModelConfig | undefined; plan: Plan | undefined; diagnostics: Diagnostic[] } {
  const report = new Report(source)
  const graph = new Graph(source)
  const models = findModels(graph.steps, lookup, report)
  const maxBatchSize = batchSizeOf(source, graph, models)
  const ends = new Ends(graph, models, maxBatchSize > 0)
  const { input: ownInputs, output: ownOutputs } = source.message
  const input = ownInputs.length > 0 ? ownInputs : inferInputs(graph, ends)
  ends.trace(input, ownInputs.length > 0 ? 'the ensemble input' : 'the input inferred from its other readers')
  const output = ownOutputs.length > 0 ? ownOutputs : inferOutputs(graph, ends)
  const message = { ...source.message, max_batch_size: maxBatchSize, input, output }

  // A missing model leaves an inferred batch size in doubt.
  if (models.size === graph.steps.length) checkSettled(message, undefined, report)
  const rows = new Rows(graph, report)
  for (const [step, model] of models) {
    // An inferred batch size suits every step that runs.
    checkUndivided(step, model, source.message.max_batch_size, rows.ofStep.get(step), report)
    checkPorts(step, model, report)
    if (report.errorCount === 0 && model.outputs.some(({ name }) => name === 'finish_reason')) {
      checkFinishReason(message, `${step.label} has one; add it to that step's 'output_map'`, report)
    }
  }
  checkEdges(message, graph, ends, report)
  const streams = assignStreams(graph, models, report)
  if (report.errorCount > 0 || models.size < graph.steps.length)
    return { config: undefined, plan: undefined, diagnostics: report.diagnostics }

  const limit = message.ensemble_scheduling!.max_inflight_requests
  const plan = { ...toPlan({ graph, ends, rows, streams }, limit), mergeSteps: mergeStepsIn(message) }
  const running = plan.steps.map(({ number }) => models.get(graph.steps[number - 1]!)!)
  const decoupled = running.some((model) => model.decoupled)
  const stateful = running.some((model) => model.stateful)
  const converted = toModelConfig({ ...message, model_transaction_policy: { decoupled } }, [])
  const outputs = converted.outputs.map((spec) =>
    decoupled && streams.get(spec.name) === 0 ? { ...spec, isOneShot: true } : spec,
  )
  const config = withPieceRows({ ...converted, outputs, stateful }, source, graph, models)
  checkCacheable(config, report)
  if (report.errorCount > 0) return { config: undefined, plan: undefined, diagnostics: report.diagnostics }
  return { config, plan, diagnostics: report.diagnostics }
}
