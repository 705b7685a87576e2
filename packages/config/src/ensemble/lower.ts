// From a checked graph to a plan: names become slots, conditions become scopes, and a shared tensor becomes a merge.
import type { Merge, Plan, PlanStep, Scope, Slot } from '../plan.ts'
import type { Conditions } from './conditions.ts'
import type { Ends } from './ends.ts'
import { isSliced, type Graph, type Link, type Step } from './graph.ts'
import { prunePlan } from './prune.ts'
import type { Rows } from './rows.ts'
import type { End } from './shapes.ts'
import { isStreamed } from './streams.ts'

export interface Analysis {
  readonly graph: Graph
  readonly ends: Ends
  readonly rows: Rows
  readonly streams: ReadonlyMap<Step | string, number>
}

export function toPlan({ graph, ends, rows, streams }: Analysis, maxInflightRequests: number): Plan {
  const slots: Slot[] = []
  const steps: PlanStep[] = []
  const merges: Merge[] = []
  const scopes: Scope[] = [{ parent: -1, flag: -1, value: true }]
  /** By the name that readers use, or the link that writes it. */
  const slotOf = new Map<string | Link, number>()

  const addSlot = (name: string, stream: number, scope: number, { batched, dims, widest = dims }: End) =>
    slots.push({ name, writer: -1, merge: -1, readers: [], stream, scope, batches: batched, dims: widest }) - 1

  // A flag's slot comes after those of the flags that it depends on, so in this order each parent has its flag's rows.
  const scopeOf = (conditions: Conditions) =>
    [...conditions]
      .map(([name, value]) => ({ flag: slotOf.get(name)!, value }))
      .sort((a, b) => a.flag - b.flag)
      .reduce((parent, { flag, value }) => {
        const known = scopes.findIndex(
          (scope) => scope.parent === parent && scope.flag === flag && scope.value === value,
        )
        return known === -1 ? scopes.push({ parent, flag, value }) - 1 : known
      }, 0)

  const addStep = (step: Step) => {
    const scope = scopeOf(rows.ofStep.get(step)!)
    const stream = streams.get(step)!
    const forEach = step.sliced.length > 0
    for (const link of step.outputs) {
      const written = isStreamed(ends.models.get(step)!, link.port) ? stream + 1 : stream
      slotOf.set(link, addSlot(link.tensor, written, scope, ends.ofWriter(link)!))
    }
    const inputs = step.inputs.map((link) => ({
      name: link.port,
      slot: slotOf.get(link.tensor)!,
      ...(forEach && { each: { sliced: isSliced(link), dims: ends.fittedReader(link)!.dims } }),
    }))
    const outputs = step.outputs.map((link) => ({ name: link.port, slot: slotOf.get(link)! }))
    const { number, model: modelName, version: modelVersion } = step
    steps.push({ number, modelName, modelVersion, inputs, outputs, scope, stream, forEach })
  }

  const addTensor = (name: string) => {
    const sources = rows.parts.get(name)?.map(({ link, rows }) => ({
      slot: slotOf.get(link.role === 'otherwise' ? link.tensor : link)!,
      scope: scopeOf(rows),
    }))
    if (!sources) return slotOf.get(graph.writers.get(name)![0]!)!
    const output = addSlot(name, streams.get(name)!, scopeOf(rows.ofTensor.get(name)!), ends.sources.get(name)!)
    merges.push({ sources, output })
    return output
  }

  for (const name of graph.inputs) slotOf.set(name, addSlot(name, 0, 0, ends.sources.get(name)!))
  for (const node of graph.flow()) {
    if (typeof node === 'string') slotOf.set(node, addTensor(node))
    else addStep(node)
  }
  const inputSlots = graph.inputs.map((name) => slotOf.get(name)!)
  const outputSlots = graph.outputs.map((name) => slotOf.get(name)!)
  // Pruning to all outputs drops the tensors that nothing reads, and links each slot to its steps.
  return prunePlan({ slots, steps, merges, scopes, inputSlots, outputSlots, maxInflightRequests }, [
    ...outputSlots.keys(),
  ])
}
