// What the frames of each stage count down.
import type { Plan } from '@consort/config'
import { wireFrom, type Wire } from '../rows/wire.ts'
import type { Junction } from './junction.ts'
import type { WiredStep } from './wiring.ts'

/** Of the stage that reads one stream. Its nodes are the plan's steps, by their indices, and after those its junctions. */
export interface Layout {
  /** The step that starts the next stream, or -1. */
  readonly producer: number
  /** Besides the producer. */
  readonly statefulSteps: readonly number[]
  /** By node, with gaps for the steps. */
  readonly junctions: readonly Junction[]
  /** For each node, how many slots and scopes it waits for. */
  readonly needs: readonly number[]
  /** For each slot, and for each scope, the nodes that wait for it, once for each time that they do. */
  readonly waiters: readonly (readonly number[])[]
  readonly scopeWaiters: readonly (readonly number[])[]
  /** For each slot, how many wires leave it, and how many of those leave the stage. */
  readonly reads: readonly number[]
  readonly exits: readonly number[]
  readonly exitCount: number
  /** The slots that later stages read. */
  readonly heirlooms: readonly Wire[]
}

/** One for each stream. Each output leaves from the stage of its own, and `awaited` from the last. */
export function layOut(
  plan: Plan,
  steps: readonly WiredStep[],
  outputs: readonly Wire[],
  awaited: readonly Wire[],
  batches: boolean,
): Layout[] {
  const layouts: Layout[] = []
  for (let stream = steps.filter(({ isProducer }) => isProducer).length; stream >= 0; stream--) {
    const readLater = layouts[0]?.reads ?? []
    const inherited = [...plan.slots.keys()].filter((slot) => readLater[slot] && plan.slots[slot]!.stream <= stream)
    const heirlooms = inherited.map((slot, index) => wireFrom(plan, slot, index))
    const own = outputs.filter(({ slot }) => plan.slots[slot]!.stream === stream)
    const leaving = [...own, ...(layouts.length === 0 ? awaited : heirlooms)]
    layouts.unshift({ ...layOutStage(plan, steps, stream, leaving, batches), heirlooms })
  }
  return layouts
}

function layOutStage(
  plan: Plan,
  steps: readonly WiredStep[],
  stream: number,
  leaving: readonly Wire[],
  batches: boolean,
): Omit<Layout, 'heirlooms'> {
  const junctions: Junction[] = []
  const needs = steps.map(() => 0)
  const waiters = plan.slots.map((): number[] => [])
  const scopeWaiters = plan.scopes.map((): number[] => [])

  // A scope is worked out in each stage that needs it, from flags that may be inherited.
  const addNode = (node: number, inputs: readonly Wire[], own: readonly number[]): void => {
    const scopes = new Set([...own, ...inputs.map(({ scope }) => scope)].filter((scope) => scope > 0))
    needs[node] = inputs.length + scopes.size
    for (const { slot } of inputs) waiters[slot]!.push(node)
    for (const scope of scopes) {
      if (scopeWaiters[scope]!.push(node) > 1) continue
      const condition = plan.scopes[scope]!
      addJunction({ condition, inputs: [wireFrom(plan, condition.flag, 0)], scope, batches }, [condition.parent])
    }
  }
  const addJunction = (junction: Junction, scopes: readonly number[]): void => {
    junctions[needs.length] = junction
    addNode(needs.length, junction.inputs, scopes)
  }

  const own = [...steps.keys()].filter((at) => steps[at]!.step.stream === stream)
  for (const at of own) addNode(at, steps[at]!.inputs, [steps[at]!.step.scope])
  for (const merge of plan.merges) {
    const { name, scope, dims, ...output } = plan.slots[merge.output]!
    if (output.stream !== stream) continue
    const inputs = merge.sources.map(({ slot }, at) => wireFrom(plan, slot, at, { dims, batches: output.batches }))
    addJunction({ merge, name, inputs, scope, batches }, [scope, ...merge.sources.map(({ scope }) => scope)])
  }

  const exits = plan.slots.map((_, slot) => leaving.filter((wire) => wire.slot === slot).length)
  const producer = own.find((at) => steps[at]!.isProducer) ?? -1
  return {
    producer,
    statefulSteps: own.filter((at) => at !== producer && steps[at]!.stateful.length > 0),
    junctions,
    needs,
    waiters,
    scopeWaiters,
    reads: waiters.map(({ length }, slot) => length + exits[slot]!),
    exits,
    exitCount: leaving.length,
  }
}
