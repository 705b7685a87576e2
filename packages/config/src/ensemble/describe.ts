// A compiled ensemble in the form in which it is drawn.
import type { Graph, GraphEdge, GraphStep, GraphTensor } from '@consort/protocol'
import type { ConfigMessage, StepMessage } from '../message.ts'
import type { ModelConfig, TensorSpec } from '../model.ts'
import type { Plan, PlanStep } from '../plan.ts'

type Written = Omit<GraphEdge, 'to' | 'role'>
type Read = readonly [tensor: string, role: GraphEdge['role']]

/** `models` has the config of each of the plan's steps, in the plan's order. Steps that never run are left out. */
export function graphOf(config: ModelConfig, plan: Plan, models: readonly ModelConfig[]): Graph {
  const messages = (config.json as ConfigMessage).ensemble_scheduling!.step
  const written = writtenTensors(config, plan, models)
  const edgesTo = (to: number, reads: readonly Read[]) =>
    reads.flatMap(([tensor, role]) =>
      written.filter(({ name }) => name === tensor).map((end) => ({ ...end, to, role })),
    )
  const own = ({ name, datatype, dims }: TensorSpec): GraphTensor => ({
    name,
    datatype,
    shape: config.maxBatchSize > 0 ? [-1, ...dims] : dims,
  })
  const returned = config.outputs.map(({ name }): Read => [name, 'data'])
  return {
    name: config.name,
    inputs: config.inputs.map(own),
    outputs: config.outputs.map(own),
    steps: plan.steps.map((step, at) => describeStep(step, models[at]!)),
    edges: [
      ...plan.steps.flatMap((step) => edgesTo(step.number, readsOf(step, messages[step.number - 1]!))),
      ...edgesTo(0, returned),
    ],
    max_inflight_requests: plan.maxInflightRequests,
  }
}

function describeStep({ number, modelName, modelVersion, forEach }: PlanStep, model: ModelConfig): GraphStep {
  return {
    number,
    model: modelName,
    version: modelVersion,
    backend: backendNameOf(model),
    decoupled: model.decoupled,
    stateful: model.stateful ?? false,
    for_each: forEach,
  }
}

/** The ensemble's inputs and its steps' outputs. A tensor that several steps write is there once for each. */
function writtenTensors(config: ModelConfig, plan: Plan, models: readonly ModelConfig[]): Written[] {
  const describe = (from: number, slot: number, { datatype }: TensorSpec): Written => {
    const { name, batches, dims, stream } = plan.slots[slot]!
    return { name, datatype, shape: batches ? [-1, ...dims] : dims, from, streams: stream > 0 }
  }
  const ofStep = ({ number, outputs }: PlanStep, { outputs: specs }: ModelConfig) =>
    outputs.map((port) =>
      describe(
        number,
        port.slot,
        specs.find(({ name }) => name === port.name)!,
      ),
    )
  return [
    ...config.inputs.map((spec, at) => describe(0, plan.inputSlots[at]!, spec)),
    ...plan.steps.flatMap((step, at) => ofStep(step, models[at]!)),
  ]
}

/** The plan has folded conditions into scopes and merges, so they are taken from the step as it was written. */
function readsOf({ outputs }: PlanStep, { input_map: inputs, when, unless, otherwise }: StepMessage): Read[] {
  const as = (role: GraphEdge['role'], tensors: readonly (string | undefined)[]) =>
    [...new Set(tensors)].flatMap((tensor): Read[] => (tensor ? [[tensor, role]] : []))
  const fallbacks = outputs.map(({ name }) => otherwise?.[name])
  return [
    ...as('data', Object.values(inputs)),
    ...as('when', [when]),
    ...as('unless', [unless]),
    ...as('otherwise', fallbacks),
  ]
}

/** `ensemble` for an ensemble. */
export function backendNameOf({ json }: ModelConfig): string {
  const { backend, ensemble_scheduling: scheduling } = json as ConfigMessage
  return scheduling ? 'ensemble' : backend
}
