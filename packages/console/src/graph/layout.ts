// Where an ensemble's boxes, lines and labels go. Dagre ranks and orders them; the curves are drawn here.
import type { Graph, GraphEdge, GraphStep, GraphTensor } from '@consort/protocol'
import { Graph as Dagre, layout, type Point } from '@dagrejs/dagre'
import { cut, formatShape } from '../format.ts'

const ROOMY = { step: { width: 248, height: 88 }, nodeGap: 20, rankGap: 52 }
const DENSE = { step: { width: 280, height: 48 }, nodeGap: 14, rankGap: 34 }
const MOST_ROOMY_STEPS = 7
/** Tensors are written in a monospaced font of 11 px, so their size is known without measuring. */
const [CHARACTER_PX, LINE_PX] = [6.7, 16]
const LONGEST_NAME = 26
/** A graph runs down the page, unless it is then wider than this and would be narrower running across. */
const PAGE_PX = 1200

/** By its centre. */
export interface Box extends Point {
  readonly width: number
  readonly height: number
}

export type Node = Box & { readonly id: string } & (
    { kind: 'step'; step: GraphStep } | { kind: 'input' | 'output'; tensor: GraphTensor }
  )

export interface Label extends Box {
  /** Whether a type goes under its name, and not after it. */
  readonly isStacked: boolean
}

/** All the tensors that go one way between two nodes, in one role. */
export interface Link {
  readonly from: string
  readonly to: string
  readonly edges: readonly GraphEdge[]
  readonly path: string
  readonly label?: Label
}

export interface Layout {
  readonly width: number
  readonly height: number
  /** Whether steps and labels are drawn low, so that more of a large graph is in view. */
  readonly isDense: boolean
  readonly nodes: readonly Node[]
  readonly links: readonly Link[]
}

export const shortName = (name: string): string => cut(name, LONGEST_NAME)
const stepId = (number: number): string => `step ${number}`
const typeOf = ({ datatype, shape }: GraphTensor): string => `${datatype} ${formatShape(shape)}`
const widthOf = (lines: string[]): number => Math.ceil(Math.max(...lines.map(({ length }) => length)) * CHARACTER_PX)

/** An input's or an output's own box already says its name and type. */
export const isTyped = ({ from, to }: GraphEdge): boolean => from !== 0 && to !== 0

function labelSize(edges: readonly GraphEdge[], mayStack: boolean): Omit<Label, keyof Point> | undefined {
  if (edges[0]!.role === 'data' && !isTyped(edges[0]!)) return undefined
  const isStacked = mayStack && edges.length === 1
  const lines = edges.flatMap((edge) => {
    const name = `${edge.role === 'data' ? '' : `${edge.role} `}${shortName(edge.name)}`
    return !isTyped(edge) ? name : isStacked ? [name, typeOf(edge)] : `${name} ${typeOf(edge)}`
  })
  return { width: widthOf(lines) + 12, height: lines.length * LINE_PX + 2, isStacked }
}

function curve(points: Point[], isDown: boolean): string {
  const segments = points.slice(1).map(({ x, y }, at) => {
    const from = points[at]!
    const [midX, midY] = [(from.x + x) / 2, (from.y + y) / 2]
    return isDown ? `C${from.x} ${midY} ${x} ${midY} ${x} ${y}` : `C${midX} ${from.y} ${midX} ${y} ${x} ${y}`
  })
  return `M${points[0]!.x} ${points[0]!.y}${segments.join('')}`
}

function arrange(graph: Graph, isDown: boolean, leastRankGap = 0): Layout {
  const isDense = graph.steps.length > MOST_ROOMY_STEPS
  const sizes = isDense ? DENSE : ROOMY
  const mayStack = !(isDense && isDown)
  const dagre = new Dagre({ multigraph: true })
  dagre.setGraph({
    rankdir: isDown ? 'TB' : 'LR',
    nodesep: sizes.nodeGap,
    edgesep: 14,
    ranksep: Math.max(leastRankGap, isDown ? sizes.rankGap : 120),
    marginx: 20,
    marginy: 20,
  })
  const ends = (kind: 'input' | 'output', tensors: readonly GraphTensor[]) =>
    tensors.map((tensor) => {
      const width = widthOf([shortName(tensor.name), typeOf(tensor)]) + 32
      return { id: `${kind} ${tensor.name}`, kind, tensor, width, height: 42 }
    })
  const unplaced = [
    ...ends('input', graph.inputs),
    ...graph.steps.map((step) => ({ id: stepId(step.number), kind: 'step' as const, step, ...sizes.step })),
    ...ends('output', graph.outputs),
  ]
  for (const { id, width, height } of unplaced) dagre.setNode(id, { width, height })

  const bundles = new Map<string, { from: string; to: string; edges: GraphEdge[] }>()
  for (const edge of graph.edges) {
    const from = edge.from ? stepId(edge.from) : `input ${edge.name}`
    const to = edge.to ? stepId(edge.to) : `output ${edge.name}`
    const key = JSON.stringify([from, to, edge.role, edge.streams])
    if (!bundles.has(key)) bundles.set(key, { from, to, edges: [] })
    bundles.get(key)!.edges.push(edge)
  }
  // Dagre puts the last of equals first.
  for (const [key, { from, to, edges }] of [...bundles].reverse())
    dagre.setEdge(from, to, { ...labelSize(edges, mayStack), labelpos: 'c' }, key)
  layout(dagre)

  const routes = [...bundles].map(([key, bundle]) => {
    const { points, x, y } = dagre.edge(bundle.from, bundle.to, key) as Point & { points: Point[] }
    const size = labelSize(bundle.edges, mayStack)
    return { ...bundle, bends: points.slice(1, -1), label: size && { ...size, x, y } }
  })
  type Route = (typeof routes)[number]
  const [along, across] = isDown ? (['y', 'x'] as const) : (['x', 'y'] as const)

  /** Lines meet a box side by side, in the order in which they come, so that they do not cross there. */
  function port(route: Route, end: 'from' | 'to'): Point {
    const box = dagre.node(route[end]) as Box
    const [depth, breadth] = isDown ? [box.height, box.width] : [box.width, box.height]
    const place = ({ bends }: Route) => bends.at(end === 'from' ? 0 : -1)![across]
    const peers = routes.filter((peer) => peer[end] === route[end]).sort((a, b) => place(a) - place(b))
    const gap = Math.min(28, (breadth - 28) / peers.length)
    const point = { x: 0, y: 0 }
    point[across] = box[across] + (peers.indexOf(route) - (peers.length - 1) / 2) * gap
    point[along] = box[along] + (end === 'from' ? depth / 2 : -depth / 2 - 6)
    return point
  }

  const nodes = unplaced.map((node) => ({
    ...node,
    x: (dagre.node(node.id) as Box).x,
    y: (dagre.node(node.id) as Box).y,
  }))
  const boxes = [...nodes, ...routes.flatMap(({ label }) => label ?? [])]

  /** A line runs straight past the boxes and labels of a rank, and turns only between ranks, where nothing is. */
  function past(bend: Point): Point[] {
    const beside = boxes.filter((box) => Math.abs(box[along] - bend[along]) < 1)
    const reach = Math.max(0, ...beside.map((box) => (isDown ? box.height : box.width) / 2))
    return [-reach, reach].map((offset) => ({ ...bend, [along]: bend[along] + offset }))
  }

  const { width, height } = dagre.graph() as Box
  const pathOf = (route: Route) => curve([port(route, 'from'), ...route.bends.flatMap(past), port(route, 'to')], isDown)
  return { width, height, isDense, nodes, links: routes.map((route) => ({ ...route, path: pathOf(route) })) }
}

export function layOut(graph: Graph): Layout {
  const down = arrange(graph, true)
  if (down.width <= PAGE_PX) return down
  const across = arrange(graph, false)
  // Lines that go far sideways lie on top of each other, unless they have room to slope.
  return across.width < down.width ? across : arrange(graph, true, Math.min(120, down.width / 24))
}
