// The words that every format uses.
import type { GraphStep, GraphTensor } from '@consort/protocol'
import { formatShape } from '@consort/tensor'

export function typeOf({ datatype, shape }: GraphTensor): string {
  return `${datatype} ${formatShape(shape)}`
}

export function traitsOf({ backend, version, decoupled, stateful, for_each }: GraphStep): string[] {
  const traits = { [`version ${version}`]: version !== -1, decoupled, stateful, for_each }
  return [backend, ...Object.entries(traits).flatMap(([name, holds]) => (holds ? name : []))]
}

/** In the order in which their keys first appear. */
export function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => string): [Item, ...Item[]][] {
  const groups = new Map<string, [Item, ...Item[]]>()
  for (const item of items) {
    const key = keyOf(item)
    if (!groups.get(key)?.push(item)) groups.set(key, [item])
  }
  return [...groups.values()]
}
