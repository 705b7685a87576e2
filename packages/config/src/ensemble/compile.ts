import { checkCacheable } from '../checks/cache.ts'
import { checkSettled } from '../checks/settled.ts'
import { toModelConfig, toTensorSpec } from '../convert.ts'
import type { ConfigMessage } from '../message.ts'
import type { Diagnostic } from '../diagnostic.ts'
import type { ConfigDraft } from '../draft.ts'
import type { ModelConfig, Signature } from '../model.ts'
import type { Plan } from '../plan.ts'
import { Report } from '../report.ts'
import { didYouMean } from '../suggest.ts'
import { checkEdges, checkStep } from './edges.ts'
import { outerEnd, writerEnd, type StepModels } from './ends.ts'
import { Graph, type Link, type Step } from './graph.ts'
import { inferLongForm } from './infer.ts'
import { prunePlan } from './prune.ts'
import { assignStreams } from './streams.ts'

/** Finds a loaded model. Version -1 is its latest. `others` are the names to suggest for one that is unknown. */
export type StepLookup = (
  name: string,
  version: number,
) =>
  | { found: true; signature: Signature }
  | { found: false; why: 'unknown' | 'unloaded' | 'failed' | 'no-such-version'; others?: Iterable<string> }

/** Checks an ensemble against its step models, and plans it. */
export function compileEnsemble(
  { source }: ConfigDraft,
  lookup: StepLookup,
): { config: ModelConfig | undefined; plan: Plan | undefined; diagnostics: Diagnostic[] } {
  const report = new Report(source)
  const graph = new Graph(source)
  const models = findModels(graph, lookup, report)
  const message = source.shortForm ? inferLongForm(source, graph, models) : source.message

  // A missing model leaves an inferred batch size in doubt.
  if (models.size === graph.steps.length) checkSettled(message, report)
  for (const [step, model] of models) {
    // An inferred batch size suits every step that runs.
    checkStep(step, model, source.message.max_batch_size, report)
  }
  checkEdges(message, graph, models, report)
  const streams = assignStreams(graph, models, report)
  if (report.errorCount > 0) return { config: undefined, plan: undefined, diagnostics: report.diagnostics }

  const decoupled = [...graph.live].some((step) => models.get(step)!.decoupled)
  const stateful = [...graph.live].some((step) => models.get(step)!.stateful)
  const config = { ...toModelConfig({ ...message, model_transaction_policy: { decoupled } }, []), stateful }
  checkCacheable(config, report)
  if (report.errorCount > 0) return { config: undefined, plan: undefined, diagnostics: report.diagnostics }
  return {
    config,
    plan: toPlan(graph, streams, models, message),
    diagnostics: report.diagnostics,
  }
}

function findModels(graph: Graph, lookup: StepLookup, report: Report): StepModels {
  const models = new Map<Step, Signature>()
  for (const step of graph.steps) {
    const result = lookup(step.model, step.version)
    if (result.found) {
      models.set(step, result.signature)
      continue
    }
    const fail = (field: string, text: string) =>
      report.error([...step.path, field], `step ${step.number} needs model '${step.model}', ${text}`)
    if (result.why === 'unknown') {
      fail(
        'model_name',
        `which is not in the repository: the ensemble contains models that are not available or ambiguous${didYouMean(step.model, result.others ?? [])}`,
      )
    } else if (result.why === 'unloaded') {
      fail('model_name', 'which has been unloaded')
    } else if (result.why === 'failed') {
      fail('model_name', 'which is not valid and which has no loaded version: see the errors of that model')
    } else if (step.version === -1) {
      fail('model_name', 'which has no loaded version')
    } else {
      fail('model_version', `whose required version ${step.version} is not loaded`)
    }
  }
  return models
}

function toPlan(graph: Graph, streams: ReadonlyMap<string, number>, models: StepModels, message: ConfigMessage): Plan {
  const maxInflightRequests = message.ensemble_scheduling!.max_inflight_requests
  const formOf = (name: string) => {
    const link = graph.writers.get(name)
    const { batched, dims } = link
      ? writerEnd(link, models)!
      : outerEnd('', toTensorSpec(message.input.find((input) => input.name === name)!), message.max_batch_size > 0)
    return { batches: batched, dims }
  }
  const slotOf = new Map([...streams.keys()].map((tensor, slot) => [tensor, slot]))
  const toPort = ({ port, tensor }: Link) => ({ name: port, slot: slotOf.get(tensor)! })
  const unlinked: Plan = {
    slots: [...streams].map(([name, stream]) => ({
      name,
      writer: -1,
      merge: -1,
      readers: [],
      stream,
      scope: 0,
      ...formOf(name),
    })),
    merges: [],
    scopes: [{ parent: -1, flag: -1, value: true }],
    steps: graph.runOrder().map(({ number, model, version, inputs, outputs }) => ({
      number,
      modelName: model,
      modelVersion: version,
      inputs: inputs.map(toPort),
      outputs: outputs.map(toPort),
      scope: 0,
      stream: streams.get(inputs[0]!.tensor)!,
      forEach: false,
    })),
    inputSlots: graph.inputs.map((tensor) => slotOf.get(tensor)!),
    outputSlots: graph.outputs.map((tensor) => slotOf.get(tensor)!),
    maxInflightRequests,
  }
  // Pruning to all outputs drops the tensors that nothing reads, and links each slot to its steps.
  return prunePlan(unlinked, [...graph.outputs.keys()])
}
