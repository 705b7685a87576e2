// The outputs of a batch, cut into each request's own.
import { rowsOf } from '@consort/scheduler'
import { elementCount, formatShape, type Shape } from '@consort/tensor'
import type { ModelSpec } from '../protocol/operations.ts'
import type { Assembler, Member, Shaped, Tensors } from './assembler.ts'
import { runningSums, shapesOf } from './join.ts'
import { runsOf, type Runs } from './padding.ts'

/** `inputs` are the batch's. Throws if an output cannot be told apart. */
export function splitOutputs<T extends Shaped, Part>(
  spec: ModelSpec,
  calls: readonly Member<T>[],
  inputs: Tensors<Shaped>,
  outputs: Tensors<T>,
  assembler: Assembler<T, Part>,
): Tensors<T>[] {
  const results = calls.map((): T[] => [])
  outputs.forEach((output, index) => {
    if (!output) return
    // A lone request is held to it too, so that whether it fails does not depend on the traffic.
    checkTrims(spec, index, output.shape, inputs)
    const { scatteredBy } = spec.splits[index]!
    if (calls.length === 1 && scatteredBy === undefined) return void (results[0]![index] = output)
    const shares = scatteredBy === undefined ? byRows(spec, index, output, calls) : scatter(spec, index, output, calls)
    const cut = assembler.cutterOf(output)
    shares.forEach(({ shape, starts, length }, at) => {
      if (!calls[at]!.outputs.includes(index)) return
      const parts = starts.map((start) => cut(start, length))
      results[at]![index] = assembler.concatenate(output.datatype, shape, parts)
    })
  })
  return results
}

/** The outputs that any of the calls wants. */
export function wantedBy(calls: readonly Member<unknown>[]): readonly number[] {
  return calls.length === 1 ? calls[0]!.outputs : [...new Set(calls.flatMap(({ outputs }) => outputs))]
}

/** One request's part of an output. */
interface Share extends Runs {
  readonly shape: Shape
}

function checkTrims(spec: ModelSpec, index: number, shape: Shape, inputs: Tensors<Shaped>): void {
  for (const { axis, input, inputAxis } of spec.splits[index]!.trims) {
    const like = inputs[input]!.shape
    if (shape[axis] === like[inputAxis]) continue
    throw new Error(
      `output '${spec.outputs[index]!.name}' has the shape ${formatShape(shape)}, but its 'trim' needs ` +
        `${like[inputAxis]} on axis ${axis}, like input '${spec.inputs[input]!.name}' of the shape ${formatShape(like)}`,
    )
  }
}

/** Each request gets its rows, cut back to its own lengths if the batch was padded. */
function byRows(spec: ModelSpec, index: number, output: Shaped, calls: readonly Member<Shaped>[]): Share[] {
  const rows = calls.map(({ inputs }) => rowsOf(spec, inputs))
  const ends = runningSums(rows)
  if (output.shape[0] !== ends.at(-1))
    throw new Error(`output '${spec.outputs[index]!.name}' has no row for each input`)
  return calls.map(({ inputs }, at) => {
    const shape = output.shape.with(0, rows[at]!)
    for (const { axis, input, inputAxis } of spec.splits[index]!.trims) shape[axis] = inputs[input]!.shape[inputAxis]!
    return { shape, ...runsOf(shape, output.shape, ends[at - 1] ?? 0) }
  })
}

/** Each request gets a stretch whose variable sizes are those of its source input. */
function scatter(spec: ModelSpec, index: number, output: Shaped, calls: readonly Member<Shaped>[]): Share[] {
  const { name, dims, reshape = dims } = spec.outputs[index]!
  const pattern = spec.maxBatchSize > 0 ? [-1, ...reshape] : reshape
  const sources = shapesOf(calls, spec.splits[index]!.scatteredBy!)
  const shapes = sources.map((source) => pattern.map((size, axis) => (size === -1 ? source[axis]! : size)))
  const ends = runningSums(shapes.map(elementCount))
  if (ends.at(-1) !== elementCount(output.shape)) {
    const wanted = shapes.map(formatShape).join(' and ')
    throw new Error(
      `output '${name}' has ${elementCount(output.shape)} elements, but its batch_output makes it ${wanted}`,
    )
  }
  return shapes.map((shape, at) => ({ shape, starts: [ends[at - 1] ?? 0], length: elementCount(shape) }))
}
