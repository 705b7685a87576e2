// What an ensemble leaves out, taken from the step models. Where ends disagree the first wins, and the edge check objects.
import { configType } from '../datatype.ts'
import { inputMessage, outputMessage } from '../json.ts'
import type { InputMessage, OutputMessage, TensorMessage } from '../message.ts'
import type { Ends } from './ends.ts'
import type { Graph, Link } from './graph.ts'
import { commonDims, type End } from './shapes.ts'

/** A tensor whose step models are all missing is left out, here and of the outputs; that error has been reported. */
export function inferInputs(graph: Graph, ends: Ends): InputMessage[] {
  const suggested = (link: Link): End | undefined =>
    link.role === 'otherwise' ? ends.ofWriter(link) : { label: '', datatype: 'BOOL', dims: [1], batched: ends.batched }

  return graph.inputs.flatMap((name) => {
    const links = graph.readers.get(name)!
    const others = links.filter(({ role }) => role !== 'input_map')
    const readers = links.flatMap((link) => (link.role === 'input_map' && ends.ofReader(link)) || [])
    const optional = others.length === 0 && readers.every((reader) => reader.optional)
    // A flag or a fallback may have several shapes, so a model that reads the tensor knows better.
    const known = readers.length > 0 ? readers : others.flatMap((link) => suggested(link) ?? [])
    return known.length > 0 ? inputMessage(describe(name, known, ends.batched), optional) : []
  })
}

export function inferOutputs(graph: Graph, ends: Ends): OutputMessage[] {
  return graph.outputs.flatMap((name) => {
    const end = ends.sources.get(name)
    return end ? outputMessage(describe(name, [{ ...end, dims: end.widest ?? end.dims }], ends.batched)) : []
  })
}

function describe(name: string, ends: readonly End[], batched: boolean): TensorMessage {
  return { name, data_type: configType(ends[0]!.datatype), dims: commonDims(ends, batched).dims }
}
