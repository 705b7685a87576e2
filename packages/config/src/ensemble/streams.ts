import type { Signature } from '../model.ts'
import type { Report } from '../report.ts'
import type { StepModels } from './ends.ts'
import type { Graph, Link, Step } from './graph.ts'

const MIXED = 'receives inputs originated from different decoupled models'

/** The decoupled steps that a value stems from, outermost first. It is empty for one that comes once for each request. */
type Lineage = readonly Step[]

type Place = Pick<Link, 'tensor' | 'path'>

/**
 * Gives each step the stream that it reads, and each tensor the one that it is in: 0 for the request, and one more after
 * each decoupled step. Values can be paired only if one's stream stems from the other's. All that is live meets in the
 * response, so without an error the streams form a line, and a depth names one.
 */
export function assignStreams(graph: Graph, models: StepModels, report: Report): Map<Step | string, number> {
  const lineages = new Map<Step | string, Lineage>(graph.inputs.map((tensor) => [tensor, []]))
  const writtenBy = ({ step, port }: Link) => {
    const read = lineages.get(step)
    return read && isStreamed(models.get(step)!, port) ? [...read, step] : read
  }
  const withLineage = ({ tensor, path }: Place) => ({ tensor, path, lineage: lineages.get(tensor) })

  /** The longest lineage, if all the others lead to it. One behind an error is unknown, and so is the result. */
  const join = (subject: (at: number) => string, values: readonly (Place & { lineage: Lineage | undefined })[]) => {
    let latest: { tensor: string; lineage: Lineage } = { tensor: '', lineage: [] }
    for (const [at, { tensor, path, lineage }] of values.entries()) {
      if (!lineage) continue
      if (lineage.some((step, depth) => step !== (latest.lineage[depth] ?? step))) {
        const text = `${MIXED}: ${describe(latest.tensor, latest.lineage)}, but ${describe(tensor, lineage)}`
        return void report.error(path, `${subject(at)} ${text}`, { tensor })
      }
      if (lineage.length > latest.lineage.length) latest = { tensor, lineage }
    }
    return values.every(({ lineage }) => lineage) ? latest.lineage : undefined
  }
  const ofTensor = (tensor: string) => {
    const written = graph.writers.get(tensor)!.map((link) => ({ tensor, path: link.path, lineage: writtenBy(link) }))
    const fallbacks = graph.fallbacksOf(tensor)
    const links = [...graph.writers.get(tensor)!, ...fallbacks]
    return join((at) => `the merge at ${links[at]!.step.label}`, [...written, ...fallbacks.map(withLineage)])
  }
  const ofStep = (step: Step) => {
    const read = join(() => step.label, [...step.inputs, ...step.flags].map(withLineage))
    return models.has(step) ? read : undefined
  }
  for (const node of graph.flow()) {
    const lineage = typeof node === 'string' ? ofTensor(node) : ofStep(node)
    if (lineage) lineages.set(node, lineage)
  }

  const outputs = graph.outputs.map((tensor, index) =>
    withLineage({ tensor, path: graph.writers.get(tensor)?.[0]!.path ?? ['output', index] }),
  )
  const last = join(() => `the ensemble's response`, outputs) ?? []
  for (const { tensor, path, lineage = [] } of outputs) {
    if (lineage.length === 0 || lineage.length >= last.length) continue
    const text = `an output comes once for each request or once for each response, but ${describe(tensor, lineage)}, and the responses by ${last.at(-1)!.label}`
    report.error(['output', graph.outputs.indexOf(tensor)], text, { tensor, position: report.places.nearest(path) })
  }
  return new Map([...lineages].map(([node, lineage]) => [node, lineage.length]))
}

/** Whether an output of a model comes with each item of a stream, and not once for each call. */
export function isStreamed({ decoupled, outputs }: Signature, output: string): boolean {
  return decoupled && !outputs.some(({ name, isOneShot }) => isOneShot && name === output)
}

function describe(tensor: string, lineage: Lineage): string {
  return `tensor '${tensor}' is streamed by ${lineage.at(-1)!.label}`
}
