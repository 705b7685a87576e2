// What stands at either end of each edge.
import { toTensorSpec } from '../convert.ts'
import type { TensorMessage } from '../message.ts'
import type { InputSpec, Signature } from '../model.ts'
import { isSliced, type Graph, type Link, type Step } from './graph.ts'
import { commonDims, shapesAgree, widen, type End } from './shapes.ts'

/** The model of each step. One that could not be found is missing, and its edges go unchecked. */
export type StepModels = ReadonlyMap<Step, Signature>

export class Ends {
  readonly models: StepModels
  /** Whether the ensemble batches. */
  readonly batched: boolean
  /** Each tensor as its readers get it. Filled by `trace`. */
  readonly sources = new Map<string, End | undefined>()
  readonly #graph: Graph

  constructor(graph: Graph, models: StepModels, batched: boolean) {
    this.#graph = graph
    this.models = models
    this.batched = batched
  }

  /** Follows the ensemble's inputs through its steps and merges. */
  trace(inputs: readonly TensorMessage[], label: string): void {
    for (const input of inputs) this.sources.set(input.name, this.ofOwn(input, label))
    for (const [tensor, [first]] of this.#graph.writers) this.sources.set(tensor, this.ofWriter(first!))
    for (const node of this.#graph.flow()) {
      const parts = typeof node === 'string' ? this.partsOf(node) : []
      if (parts.length > 1) this.sources.set(node as string, this.#merge(parts.map(({ end }) => end)))
    }
  }

  /** Steps see the ensemble's own tensors in their reshaped form. */
  ofOwn(tensor: TensorMessage, label: string): End {
    const { datatype, dims, reshape } = toTensorSpec(tensor)
    return { label, datatype, dims: reshape ?? dims, batched: this.batched }
  }

  /** A step with `for_each` shows the ensemble's batch axis and not its model's, here and in `ofReader`. */
  ofWriter({ step, port }: Link): End | undefined {
    const model = this.models.get(step)
    const output = model?.outputs.find(({ name }) => name === port)
    if (!output) return undefined
    const label = `output '${port}' of ${step.label}`
    if (step.sliced.length === 0) return { ...output, label, batched: model!.maxBatchSize > 0 }
    return { ...output, label: `${label}, stacked by 'for_each',`, dims: [-1, ...output.dims], batched: this.batched }
  }

  ofReader(link: Link): (End & Pick<InputSpec, 'optional'>) | undefined {
    const { step, port } = link
    const model = this.models.get(step)
    const input = model?.inputs.find(({ name }) => name === port)
    if (!input) return undefined
    const label = `input '${port}' of ${step.label}`
    if (step.sliced.length === 0) return { ...input, label, batched: model!.maxBatchSize > 0 }
    if (!isSliced(link)) return { ...input, label: `${label}, repeated for each slice,`, batched: this.batched }
    return {
      label: `${label}, before 'for_each' slices it,`,
      datatype: input.datatype,
      dims: [-1, ...input.dims],
      batched: this.batched,
      optional: false,
      ...(input.dims.length === 1 && input.dims[0] === 1 && { scalars: [-1] }),
    }
  }

  /** The reader, taking scalar slices if that is what its tensor has. */
  fittedReader(link: Link): End | undefined {
    const reader = this.ofReader(link)
    const source = this.sources.get(link.tensor)
    if (!reader?.scalars || !source) return reader
    const ofScalars = { ...reader, dims: reader.scalars }
    // Where only one side batches, both may fit. A last axis of 1 is then the model's, and any other counts the slices.
    const forms = source.dims.at(-1) === 1 ? [reader, ofScalars] : [ofScalars, reader]
    return forms.find((form) => shapesAgree(source, form)) ?? reader
  }

  /** What writes a tensor, and then what fills it. */
  partsOf(tensor: string): { link: Link; end: End | undefined }[] {
    const written = this.#graph.writers.get(tensor)!.map((link) => ({ link, end: this.ofWriter(link) }))
    const filled = this.#graph.fallbacksOf(tensor).map((link) => {
      const source = this.sources.get(link.tensor)
      return {
        link,
        end: source && { ...source, label: `tensor '${link.tensor}', the 'otherwise' of ${link.step.label},` },
      }
    })
    return [...written, ...filled]
  }

  /** Whether a merge of these has a batch axis. */
  mergeBatches(parts: readonly End[]): boolean {
    return this.batched || parts.every(({ batched }) => batched)
  }

  #merge(ends: readonly (End | undefined)[]): End | undefined {
    if (!ends.every((end) => end !== undefined)) return undefined
    const batched = this.mergeBatches(ends)
    const { dims } = commonDims(ends, batched)
    const loose = ends.map((end) => ({ ...end, dims: end.widest ?? end.dims }))
    const { label, datatype } = ends[0]!
    return { label: `the merge that has ${label}`, datatype, dims, batched, widest: widen(dims, loose, batched) }
  }
}
