// Walks over any directed graph. None recurses, so a long chain cannot overflow the stack.

/** The nodes that one needs. */
export type Needs<Node> = (node: Node) => readonly Node[]

/** Each node after those of `nodes` that it needs. Nodes on a cycle, or behind one, are left out. */
export function sortByNeeds<Node>(nodes: readonly Node[], needs: Needs<Node>): Node[] {
  const states = new Map(nodes.map((node) => [node, { unmet: 0, neededBy: [] as Node[] }]))
  for (const [node, state] of states) {
    for (const needed of needs(node).filter((other) => states.has(other))) {
      state.unmet++
      states.get(needed)!.neededBy.push(node)
    }
  }
  const sorted = nodes.filter((node) => states.get(node)!.unmet === 0)
  for (const node of sorted) {
    for (const next of states.get(node)!.neededBy) if (--states.get(next)!.unmet === 0) sorted.push(next)
  }
  return sorted
}

/** The nodes given and all that they need, each mapped to the node from which it was first reached. */
export function reach<Node>(starts: readonly Node[], needs: Needs<Node>): Map<Node, Node | undefined> {
  const reached = new Map<Node, Node | undefined>(starts.map((node) => [node, undefined]))
  for (const node of reached.keys()) {
    for (const needed of needs(node)) if (!reached.has(needed)) reached.set(needed, node)
  }
  return reached
}

/** A shortest way from `start` back to itself, with `start` at both ends. */
export function cycleThrough<Node>(start: Node, needs: Needs<Node>): Node[] | undefined {
  const reached = reach(needs(start), needs)
  if (!reached.has(start)) return undefined
  const backwards: Node[] = []
  for (let node: Node | undefined = start; node !== undefined; node = reached.get(node)) backwards.push(node)
  return [start, ...backwards.reverse()]
}
