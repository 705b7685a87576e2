// An ensemble for a terminal: its steps from top to bottom, with lanes beside them from each step to its readers.
import type { Graph, GraphEdge, GraphStep, GraphTensor } from '@consort/protocol'
import stringWidth from 'string-width'
import { typeOf } from '../format.ts'
import { groupBy } from '../group-by.ts'
import { printable, type Paint } from '../terminal.ts'
import { traitsOf } from './labels.ts'
import { marginsOf, type Stop } from './lanes.ts'

/** The ensemble's inputs are stop 0, as in its edges, and its outputs are this. */
const OUTPUTS = -1
/** Lanes may take this much of the width. Past it they are left out, and the steps' numbers tell the wiring. */
const MOST_MARGIN_SHARE = 0.4
const MOST_ALIGNED_NAME = 24
const ROLES = { data: '←', when: 'when', unless: 'unless', otherwise: 'otherwise' } as const

/** Pieces, between which it may be broken. */
type Line = readonly string[]

export function drawText(graph: Graph, paint: Paint, columns: number): string {
  const steps = inConfigOrder(graph)
  const words = new Words(graph, paint)
  const blocks = [words.inputs(), ...steps.map((step) => words.step(step)), words.outputs()]
  const margins = marginsOf([0, ...steps.map(({ number }) => number), OUTPUTS].map((id) => stopOf(graph, id)))
  const wanted = Math.max(...margins.map(({ first, other }) => Math.max(first.length, other.length))) + 2
  const width = wanted <= columns * MOST_MARGIN_SHARE ? wanted : 0
  const beside = (margin: string, text: string) => (paint.dim(margin.padEnd(width).slice(0, width)) + text).trimEnd()

  const rows = blocks.flatMap((block, at) => {
    const { first, other, after } = margins[at]!
    const lines = block.flatMap((line, index) => wrap(line, index === 0 ? 0 : 2, columns - width))
    return [...lines.map((text, index) => beside(index === 0 ? first : other, text)), beside(after, '')]
  })
  return [...wrap(words.title(), 0, columns), '', ...rows.slice(0, -1)].join('\n')
}

class Words {
  readonly #graph: Graph
  readonly #paint: Paint

  constructor(graph: Graph, paint: Paint) {
    this.#graph = graph
    this.#paint = paint
  }

  title(): Line {
    const { name, steps, max_inflight_requests: limit } = this.#graph
    const facts = [
      `${steps.length} step${steps.length === 1 ? '' : 's'}`,
      ...(limit ? [`max_inflight_requests ${limit}`] : []),
    ]
    return [this.#paint.bold(shown(name)), this.#paint.dim(`(${facts.join(', ')})`)]
  }

  inputs(): Line[] {
    return [[this.#paint.bold('inputs')], ...this.#tensors(this.#graph.inputs)]
  }

  step(step: GraphStep): Line[] {
    const { edges } = this.#graph
    const { bold, dim, yellow } = this.#paint
    const reads = groupBy(
      edges.filter(({ to }) => to === step.number),
      ({ role }) => role,
    ).map((group) => {
      const { role } = group[0]
      const tensors = groupBy(group, ({ name }) => name).map((parts) => [shown(parts[0].name), ...this.#sources(parts)])
      const pieces = tensors.flatMap((tensor, at) =>
        at === tensors.length - 1 ? tensor : tensor.with(-1, `${tensor.at(-1)},`),
      )
      return [(role === 'data' ? dim : yellow)(ROLES[role]), ...pieces]
    })
    const written = groupBy(
      edges.filter(({ from }) => from === step.number),
      ({ name }) => name,
    ).map(([edge]) => edge)
    const writes = this.#tensors(written).map((line, at) => [dim('→'), ...line, ...this.#stream([written[at]!])])
    return [[bold(`${step.number} ${shown(step.model)}`), dim(`(${traitsOf(step).join(', ')})`)], ...reads, ...writes]
  }

  outputs(): Line[] {
    const { outputs, edges } = this.#graph
    const lines = this.#tensors(outputs).map((line, at) => {
      const parts = edges.filter(({ to, name }) => to === 0 && name === outputs[at]!.name)
      return [...line, ...this.#stream(parts), ...this.#sources(parts)]
    })
    return [[this.#paint.bold('outputs')], ...lines]
  }

  #tensors(tensors: readonly GraphTensor[]): Line[] {
    const widths = tensors.map(({ name }) => stringWidth(shown(name)))
    const widest = Math.min(MOST_ALIGNED_NAME, Math.max(...widths))
    const padded = (name: string, at: number) => shown(name) + ' '.repeat(Math.max(0, widest - widths[at]!) + 1)
    return tensors.map((tensor, at) => [padded(tensor.name, at), this.#paint.cyan(typeOf(tensor))])
  }

  /** Nothing for an input of the ensemble. */
  #sources(parts: readonly GraphEdge[]): Line {
    const numbers = parts.map(({ from }) => from).filter((from) => from !== 0)
    return numbers.map((from, at) => this.#paint.dim(`${at === 0 ? 'from' : 'or'} ${from}`))
  }

  #stream(parts: readonly GraphEdge[]): Line {
    return parts.some(({ streams }) => streams) ? [this.#paint.magenta('stream')] : []
  }
}

function stopOf({ edges }: Graph, id: number): Stop {
  const leaving = edges.filter(({ from }) => from === id)
  return { id, readers: leaving.map(({ to }) => to || OUTPUTS), streams: leaving.some(({ streams }) => streams) }
}

/** Each step after those that it reads from, but otherwise as written, since authors keep a branch's steps together. */
function inConfigOrder({ steps, edges }: Graph): GraphStep[] {
  const byNumber = new Map(steps.map((step) => [step.number, step]))
  const ordered = new Set<GraphStep>()
  const place = (step: GraphStep | undefined): void => {
    if (!step || ordered.has(step)) return
    for (const { from, to } of edges) if (to === step.number) place(byNumber.get(from))
    ordered.add(step)
  }
  steps.toSorted((a, b) => a.number - b.number).forEach(place)
  return [...ordered]
}

function wrap([first = '', ...rest]: Line, indent: number, columns: number): string[] {
  const lines = [' '.repeat(indent) + first]
  for (const piece of rest) {
    const longer = `${lines.at(-1)} ${piece}`
    if (stringWidth(longer) <= columns) lines[lines.length - 1] = longer
    else lines.push(' '.repeat(indent + 2) + piece)
  }
  return lines
}

function shown(name: string): string {
  return printable(name).replaceAll('\n', '\\n').replaceAll('\t', '\\t')
}
