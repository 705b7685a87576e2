// Likely fixes for a gap in the wiring. Each ends a message, or is empty.
import { didYouMean } from '../suggest.ts'
import type { Graph, Link } from './graph.ts'

export function swapHint({ step, path, port, tensor }: Link): string {
  const entry = `{ key: "${tensor}" value: "${port}" }`
  return `; are key and value swapped in the '${path.at(-2)}' of step ${step.number}? The key is the model's name for a tensor, as in ${entry}`
}

/** For a `for_each` that names the key of an entry in the `input_map`: either of the two may be the mistake. */
export function keyHint({ writers, inputs, declaresInputs }: Graph, link: Link): string {
  const exists = (name: string) => writers.has(name) || (declaresInputs && inputs.includes(name))
  const rename = `did you mean '${link.tensor}', the ensemble's name for it?`
  if (exists(link.tensor)) return `; ${rename}`
  return exists(link.port) ? swapHint(link) : `${swapHint(link)}. If not, ${rename}`
}

/** For an input or output of the ensemble that no map has as a value. */
export function endHint(graph: Graph, side: 'inputs' | 'outputs', tensor: string): string {
  const loose = side === 'inputs' ? unwritten(graph) : unread(graph)
  const swapped = loose.find(({ role, port }) => role !== 'otherwise' && port === tensor)
  return didYouMean(tensor, tensorsOf(loose)) || (swapped ? swapHint(swapped) : '')
}

/** For a tensor that a step reads and nothing writes. */
export function sourceHint(graph: Graph, link: Link): string {
  const sources = [...graph.inputs, ...graph.writers.keys()]
  const idle = sources.filter((tensor) => !graph.readers.has(tensor))
  const swapped =
    unread(graph).find(({ port }) => port === link.tensor) ??
    (link.role === 'input_map' && idle.includes(link.port) && link)
  return didYouMean(link.tensor, idle) || (swapped ? swapHint(swapped) : didYouMean(link.tensor, sources))
}

function unwritten({ steps, writers, inputs }: Graph): Link[] {
  return steps.flatMap((step) => step.reads).filter(({ tensor }) => !writers.has(tensor) && !inputs.includes(tensor))
}

function unread({ writers, readers, outputs }: Graph): Link[] {
  return [...writers.values()].flat().filter(({ tensor }) => !readers.has(tensor) && !outputs.includes(tensor))
}

function tensorsOf(links: readonly Link[]): string[] {
  return links.map(({ tensor }) => tensor)
}
