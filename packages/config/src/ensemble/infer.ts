// What the short form leaves out, taken from the step models.
import type { Shape } from '@consort/tensor'
import { configType } from '../datatype.ts'
import type { Source } from '../draft.ts'
import { inputMessage, outputMessage } from '../json.ts'
import type { ConfigMessage, TensorMessage } from '../message.ts'
import { intersect, readerEnd, writerEnd, type End, type StepModels } from './ends.ts'
import type { Graph } from './graph.ts'

/** A tensor whose step models are all missing is left out; that error has been reported. */
export function inferLongForm({ message, places }: Source, graph: Graph, models: StepModels): ConfigMessage {
  const maxBatchSize = places.has(['max_batch_size']) ? message.max_batch_size : smallestBatch(graph, models)
  const batched = maxBatchSize > 0

  const inferInput = (name: string) => {
    const readers = graph.readers.get(name)!.flatMap((link) => readerEnd(link, models) ?? [])
    const optional = readers.every((reader) => reader.optional)
    return readers.length > 0 ? inputMessage(describe(name, readers, batched), optional) : []
  }
  const inferOutput = (name: string) => {
    const writer = writerEnd(graph.writers.get(name)!, models)
    return writer ? outputMessage(describe(name, [writer], batched)) : []
  }
  return {
    ...message,
    max_batch_size: maxBatchSize,
    input: message.input.length > 0 ? message.input : graph.inputs.flatMap(inferInput),
    output: message.output.length > 0 ? message.output : graph.outputs.flatMap(inferOutput),
  }
}

function smallestBatch(graph: Graph, models: StepModels): number {
  const sizes = [...graph.live].flatMap((step) => models.get(step)?.maxBatchSize ?? [])
  return sizes.length > 0 ? sizes.reduce((a, b) => Math.min(a, b)) : 0
}

/** The most specific tensor that suits all the ends. If none does it suits the first, and the edge check objects. */
function describe(name: string, ends: readonly End[], batched: boolean): TensorMessage {
  let candidates = formsOf(ends[0]!, batched)
  for (const end of ends.slice(1)) {
    const forms = formsOf(end, batched)
    const narrowed = candidates
      .map((dims) => forms.map((form) => intersect(dims, form)).find((common) => common !== undefined))
      .filter((dims) => dims !== undefined)
    if (narrowed.length > 0) candidates = narrowed
  }
  return { name, data_type: configType(ends[0]!.datatype), dims: candidates[0]! }
}

/** The dims that the ensemble could declare for an end of a step, best first. */
function formsOf({ dims, batched }: End, ensembleBatches: boolean): Shape[] {
  if (batched === ensembleBatches) return [dims]
  if (batched) return [[-1, ...dims], dims]
  const startsWithRows = dims.length > 1 && (dims[0] === -1 || dims[0] === 1)
  return startsWithRows ? [dims.slice(1), dims] : [dims]
}
