import type { Graph, GraphEdge, GraphTensor } from '@consort/protocol'
import { printable } from '../terminal.ts'
import { typeOf } from '../format.ts'
import { groupBy } from '../group-by.ts'
import { traitsOf } from './labels.ts'

/** All but letters, digits and what stands between them. Mermaid reads labels as Markdown and HTML. */
const UNSAFE = /[^\p{L}\p{N}_.-]|(?<![\p{L}\p{N}_])_+|_+(?![\p{L}\p{N}_])|^[.-]/gu

/** Nodes are numbered, so that no name is ever read as syntax. */
export function drawMermaid({ inputs, outputs, steps, edges }: Graph): string {
  const ends = (prefix: string, tensors: readonly GraphTensor[]) =>
    tensors.map((tensor, at) => `${prefix}${at + 1}(["${escaped(tensor.name)}<br>${typeOf(tensor)}"])`)
  const boxes = steps.map((step) => {
    const label = `"${step.number} ${escaped(step.model)}<br>${traitsOf(step).join(', ')}"`
    return `step${step.number}${step.backend === 'ensemble' ? `[[${label}]]` : `[${label}]`}`
  })

  const nodeOf = (step: number, prefix: string, tensors: readonly GraphTensor[], { name }: GraphEdge) =>
    step === 0 ? `${prefix}${tensors.findIndex((tensor) => tensor.name === name) + 1}` : `step${step}`
  const links = edges.map((edge) => ({
    from: `${nodeOf(edge.from, 'in', inputs, edge)} ${edge.role !== 'data' ? '-.->' : edge.streams ? '==>' : '-->'}`,
    to: nodeOf(edge.to, 'out', outputs, edge),
    label: labelOf(edge),
  }))
  const arrows = groupBy(links, ({ from, to }) => `${from} ${to}`).map((group) => {
    const label = group.flatMap(({ label }) => label || []).join('<br>')
    return `${group[0].from}${label && `|"${label}"|`} ${group[0].to}`
  })
  return ['flowchart TD', ...ends('in', inputs), ...boxes, ...ends('out', outputs), ...arrows].join('\n  ')
}

/** The ensemble's own tensors are described in their nodes. */
function labelOf(edge: GraphEdge): string {
  const isInner = edge.from !== 0 && edge.to !== 0
  const words = [
    edge.role !== 'data' && edge.role,
    isInner && `${escaped(edge.name)} ${typeOf(edge)}`,
    edge.streams && 'stream',
  ]
  return words.filter(Boolean).join(' ')
}

function escaped(name: string): string {
  return printable(name).replace(UNSAFE, (text) => [...text].map((letter) => `#${letter.codePointAt(0)};`).join(''))
}
