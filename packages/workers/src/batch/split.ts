// The outputs of a batch, cut into each request's own.
import { rowsOf } from '@consort/scheduler'
import { decodeStrings, elementBytes, elementCount, encodeStrings, formatShape, privateCopy } from '@consort/tensor'
import type { Shape } from '@consort/tensor'
import { GpuBytes, type Bytes, type GpuWorkspace } from '../host/gpu-memory.ts'
import type { InstanceCall, Value, Values } from '../host/instance.ts'
import type { ModelSpec } from '../protocol/operations.ts'
import { joinOnGpu, runningSums, shapesOf } from './join.ts'
import { runsOf, type Runs } from './padding.ts'

/** `inputs` are the batch's. Throws if an output cannot be told apart. */
export function splitOutputs(
  spec: ModelSpec,
  calls: readonly InstanceCall<Bytes>[],
  inputs: Values<Bytes>,
  outputs: Values<Bytes>,
  gpu: GpuWorkspace | undefined,
): Values<Bytes>[] {
  const results = calls.map((): Value<Bytes>[] => [])
  outputs.forEach((output, index) => {
    if (!output) return
    // A lone request is held to it too, so that whether it fails does not depend on the traffic.
    checkTrims(spec, index, output.shape, inputs)
    const { scatteredBy } = spec.splits[index]!
    if (calls.length === 1 && scatteredBy === undefined) return void (results[0]![index] = output)
    const parts = scatteredBy === undefined ? byRows(spec, index, output, calls) : scatter(spec, index, output, calls)
    const cut = cutterOf(output, gpu)
    calls.forEach((call, at) => call.outputs.includes(index) && (results[at]![index] = cut(parts[at]!)))
  })
  return results
}

interface Part extends Runs {
  readonly shape: Shape
}

function checkTrims(spec: ModelSpec, index: number, shape: Shape, inputs: Values<Bytes>): void {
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
function byRows(spec: ModelSpec, index: number, output: Value<Bytes>, calls: readonly InstanceCall<Bytes>[]): Part[] {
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
function scatter(spec: ModelSpec, index: number, output: Value<Bytes>, calls: readonly InstanceCall<Bytes>[]): Part[] {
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

function cutterOf({ datatype, bytes }: Value<Bytes>, gpu: GpuWorkspace | undefined): (part: Part) => Value<Bytes> {
  if (datatype === 'BYTES') {
    const texts = decodeStrings(bytes as Uint8Array)
    return ({ shape, starts, length }) => {
      return { datatype, shape, bytes: encodeStrings(starts.flatMap((start) => texts.slice(start, start + length))) }
    }
  }
  const size = elementBytes(datatype)
  return ({ shape, starts, length }) => {
    const pieces = starts.map((start) => bytes.subarray(start * size, (start + length) * size))
    if (pieces.length === 1) return { datatype, shape, bytes: pieces[0]! }
    const isOnGpu = pieces[0] instanceof GpuBytes
    return { datatype, shape, bytes: isOnGpu ? joinOnGpu(pieces, gpu!) : privateCopy(pieces as Uint8Array[]) }
  }
}
