// Which rows each step runs on, and each tensor has.
import type { Report } from '../report.ts'
import { ALL_ROWS, around, both, clash, describeRows, findGap, type Conditions } from './conditions.ts'
import type { Graph, Link, Step } from './graph.ts'

/** Some rows of a merged tensor, and the entry of an `output_map` or an `otherwise` that gives them. */
export interface Part {
  readonly link: Link
  readonly rows: Conditions
}

/** A step or tensor behind an error has no entry. */
export class Rows {
  readonly ofStep = new Map<Step, Conditions>()
  readonly ofTensor = new Map<string, Conditions>()
  /** Steps come before fallbacks, and a row is the first part's that has it. */
  readonly parts = new Map<string, Part[]>()
  readonly #graph: Graph
  readonly #report: Report

  constructor(graph: Graph, report: Report) {
    this.#graph = graph
    this.#report = report
    for (const tensor of graph.inputs) this.ofTensor.set(tensor, ALL_ROWS)
    for (const node of graph.flow()) {
      if (typeof node === 'string') this.#placeTensor(node)
      else this.#placeStep(node)
    }
  }

  #placeStep(step: Step): void {
    if (!step.reads.every(({ tensor }) => this.ofTensor.has(tensor))) return
    const demands = [
      ...[...step.inputs, ...step.flags].map((link) => ({
        link,
        rows: this.ofTensor.get(link.tensor)!,
        cause: `tensor '${link.tensor}' has only`,
      })),
      ...step.flags.map((link) => ({
        link,
        rows: new Map([[link.tensor, link.role === 'when']]),
        cause: `its '${link.role}' takes`,
      })),
    ]
    for (const [at, { link, rows, cause }] of demands.entries()) {
      const other = demands.slice(0, at).find((earlier) => clash(earlier.rows, rows) !== undefined)
      if (!other) continue
      const text = `${step.label} could never run: ${other.cause} ${describeRows(other.rows)}, but ${cause} ${describeRows(rows)}`
      return this.#report.error(link.path, text, link)
    }
    const rows = new Map(demands.flatMap((demand) => [...demand.rows]))
    const [fallback] = step.fallbacks
    if (fallback && rows.size === 0) {
      const text = `${step.label} has 'otherwise', but skips no rows: neither it nor a step before it has 'when' or 'unless'`
      return this.#report.error(fallback.path, text)
    }
    this.ofStep.set(step, rows)
  }

  #placeTensor(tensor: string): void {
    const writers = this.#graph.writers.get(tensor)!
    if (!writers.every(({ step }) => this.ofStep.has(step))) return
    const written = writers.map((link) => ({ link, rows: this.ofStep.get(link.step)! }))
    const filled = this.#fill(tensor, written)
    if (!filled || !this.#areApart(tensor, written, []) || !this.#areApart(tensor, filled, written)) return

    const parts = [...written, ...filled]
    const isOutput = this.#graph.outputs.includes(tensor)
    const rows = isOutput ? ALL_ROWS : around(rowsOf(parts))
    const gap = findGap(rows, rowsOf(parts))
    if (gap) {
      const subject = isOutput
        ? `ensemble output '${tensor}' is not covered for all rows`
        : `tensor '${tensor}' has a gap`
      const writing = written.map(({ link, rows }) => `${link.step.label} writes ${describeRows(rows)}`).join(', and ')
      const text = `${subject}: nothing writes ${describeRows(gap)}; ${writing}. Add a step for those rows, or an 'otherwise' that has them`
      return this.#report.error(writers.at(-1)!.path, text, { tensor })
    }
    this.ofTensor.set(tensor, rows)
    if (parts.length > 1) this.parts.set(tensor, parts)
  }

  /** The rows that each `otherwise` offers, whether or not a step writes them. */
  #fill(tensor: string, written: readonly Part[]): Part[] | undefined {
    const fallbacks = this.#graph.fallbacksOf(tensor)
    // An output must have all rows, so its one fallback can be meant for nothing less.
    const fillsAll = fallbacks.length === 1 && this.#graph.outputs.includes(tensor)
    const parts: Part[] = []
    for (const link of fallbacks) {
      const has = this.ofTensor.get(link.tensor)!
      const rows = both(has, fillsAll ? ALL_ROWS : this.#offeredTo(link.step))
      if (!rows || !findGap(rows, rowsOf(written))) {
        const text = `the 'otherwise' of ${link.step.label} fills no row of tensor '${tensor}': tensor '${link.tensor}' has ${describeRows(has)}, and none of those is left to fill`
        this.#report.error(link.path, text, link)
        return undefined
      }
      parts.push({ link, rows })
    }
    return parts
  }

  /** The rows from which a step's own flags choose. One that only inherits its rows is taken to have been offered all. */
  #offeredTo(step: Step): Conditions {
    if (step.flags.length === 0) return ALL_ROWS
    const isOwn = (flag: string) =>
      step.flags.some(({ tensor }) => flag === tensor || this.ofTensor.get(flag)!.has(tensor))
    return new Map([...this.ofStep.get(step)!].filter(([flag]) => !isOwn(flag)))
  }

  /** Whether no two parts have the same row, but for rows that one of `ahead` takes from both. */
  #areApart(tensor: string, parts: readonly Part[], ahead: readonly Part[]): boolean {
    for (const [at, { link, rows }] of parts.entries()) {
      for (const earlier of parts.slice(0, at)) {
        const common = both(earlier.rows, rows)
        const shared = common && findGap(common, rowsOf(ahead))
        if (!shared) continue
        const verb = link.role === 'otherwise' ? 'fills' : 'writes'
        const text = `${link.step.label} ${verb} tensor '${tensor}' on ${describeRows(shared)}, but so does ${earlier.link.step.label}: a tensor can appear in an output map only once, unless its steps have opposite conditions`
        this.#report.error(link.path, text, { tensor })
        return false
      }
    }
    return true
  }
}

function rowsOf(parts: readonly Part[]): Conditions[] {
  return parts.map(({ rows }) => rows)
}
