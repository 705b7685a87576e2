// The requests of a batch as one tensor for each input.
import type { BatchInput } from '@consort/config'
import { bytesOf, copyBytes, copyParts, countStrings, decodeStrings, elementCount } from '@consort/tensor'
import { encodeStrings, invalidArgument, totalLength, type EncodedTensor, type Shape } from '@consort/tensor'
import { GpuBytes, type Bytes, type GpuWorkspace } from '../host/gpu-memory.ts'
import type { InstanceCall, Value, Values } from '../host/instance.ts'
import type { StepRun } from '../host/step-run.ts'
import type { ModelSpec } from '../protocol/operations.ts'
import { paddedShape, runsOf } from './padding.ts'

/**
 * Gives the model's inputs and then its batch inputs. Those of a lone request stay where they are. With a `gpu` they are
 * joined there, but for strings, and for padding that has only the host's bytes to go round.
 */
export function joinInputs(
  spec: ModelSpec,
  calls: readonly InstanceCall<Bytes>[],
  step: StepRun,
  gpu: GpuWorkspace | undefined,
): Values<Bytes> {
  const inputs = spec.joins.map(({ isRagged, padding }, index) => {
    const first = calls[0]!.inputs[index]
    if (first?.datatype === 'BYTES')
      for (const { inputs } of calls) checkStrings(spec.inputs[index]!.name, inputs[index] as Value)
    if (!first || (calls.length === 1 && !isRagged)) return first
    const tensors = calls.map((call) => call.inputs[index]!)
    if (!padding) return concatenate(tensors, isRagged, step, gpu)
    if (tensors.some(({ bytes }) => bytes instanceof GpuBytes)) return padOnGpu(tensors, Uint8Array.from(padding), gpu!)
    return pad(tensors as Value[], Uint8Array.from(padding), step)
  })
  for (const input of spec.batchInputs) inputs.push(batchInput(input, shapesOf(calls, input.source)))
  return inputs
}

export function shapesOf(calls: readonly InstanceCall<Bytes>[], input: number): Shape[] {
  return calls.map(({ inputs }) => inputs[input]!.shape)
}

/** A Python step's strings are counted nowhere before, and one too many would move into the next request's row. */
function checkStrings(input: string, { shape, bytes }: EncodedTensor): void {
  const count = countStrings(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length))
  if (count === elementCount(shape)) return
  throw invalidArgument(`input '${input}' has ${count ?? 'broken'} strings, but its shape holds ${elementCount(shape)}`)
}

/** Along the first axis, or flat if they are ragged. */
function concatenate(
  tensors: readonly Value<Bytes>[],
  isRagged: boolean,
  step: StepRun,
  gpu: GpuWorkspace | undefined,
): Value<Bytes> {
  const { datatype, shape: first } = tensors[0]!
  const length = tensors.reduce((sum, { shape }) => sum + (isRagged ? elementCount(shape) : shape[0]!), 0)
  const shape = isRagged ? [length] : first.with(0, length)
  const parts = tensors.map(({ bytes }) => bytes)
  if (parts.length === 1) return { datatype, shape, bytes: parts[0]! }
  if (gpu && datatype !== 'BYTES' && totalLength(parts) > 0) return { datatype, shape, bytes: joinOnGpu(parts, gpu) }
  const bytes = step.allocate(totalLength(parts))
  copyParts(bytes, parts as Uint8Array[])
  return { datatype, shape, bytes }
}

export function joinOnGpu(parts: readonly Bytes[], gpu: GpuWorkspace): GpuBytes {
  const whole = gpu.allocate(totalLength(parts))
  let end = 0
  for (const part of parts) gpu.copy(whole.subarray(end, (end += part.length)), part)
  return whole
}

/** Calls a tensor's copier for each stretch of it, with where that lies in the padded batch. The unit is elements. */
function placeAll<B extends Bytes>(
  tensors: readonly Value<B>[],
  shape: Shape,
  copierOf: (bytes: B) => (from: number, to: number, length: number) => void,
): void {
  let firstRow = 0
  for (const tensor of tensors) {
    const [{ starts, length }, copy] = [runsOf(tensor.shape, shape, firstRow), copierOf(tensor.bytes)]
    starts.forEach((start, at) => copy(at * length, start, length))
    firstRow += tensor.shape[0]!
  }
}

function padOnGpu(tensors: readonly Value<Bytes>[], element: Uint8Array, gpu: GpuWorkspace): Value<Bytes> {
  const shape = paddedShape(tensors.map(({ shape }) => shape))
  const size = element.length
  const target = gpu.allocate(elementCount(shape) * size)
  if (target.length > totalLength(tensors.map(({ bytes }) => bytes))) {
    gpu.copy(target.subarray(0, size), element)
    gpu.repeat(target, size)
  }
  const stretch = <B extends Bytes>(bytes: B, at: number, length: number) =>
    bytes.subarray(at * size, (at + length) * size)
  placeAll(
    tensors,
    shape,
    (bytes) => (from, to, length) => gpu.copy(stretch(target, to, length), stretch(bytes, from, length)),
  )
  return { datatype: tensors[0]!.datatype, shape, bytes: target }
}

/** Fills each up with `element` to the longest of them. */
function pad(tensors: readonly EncodedTensor[], element: Uint8Array, step: StepRun): EncodedTensor {
  const { datatype } = tensors[0]!
  const shape = paddedShape(tensors.map(({ shape }) => shape))
  if (datatype === 'BYTES') {
    const texts = new Array<Uint8Array>(elementCount(shape)).fill(element)
    placeAll(tensors, shape, (bytes) => {
      const own = decodeStrings(bytes)
      return (from, to, length) => own.slice(from, from + length).forEach((text, at) => (texts[to + at] = text))
    })
    return { datatype, shape, bytes: encodeStrings(texts) }
  }
  const size = element.length
  const target = step.allocate(elementCount(shape) * size).fill(element)
  placeAll(
    tensors,
    shape,
    (bytes) => (from, to, length) => copyBytes(target, to * size, bytes.subarray(from * size, (from + length) * size)),
  )
  return { datatype, shape, bytes: target }
}

/** Tells the model where each request lies. `shapes` are those of its source input. */
function batchInput({ kind, datatype }: BatchInput, shapes: readonly Shape[]): EncodedTensor {
  const tensor = (values: ArrayLike<number>, shape: Shape = [values.length]): EncodedTensor => {
    return { datatype, shape, bytes: bytesOf(new (datatype === 'FP32' ? Float32Array : Int32Array)(values)) }
  }
  const counts = shapes.map(elementCount)
  switch (kind) {
    case 'ELEMENT_COUNT':
      return tensor(counts)
    case 'ACCUMULATED_ELEMENT_COUNT':
      return tensor(runningSums(counts))
    case 'ACCUMULATED_ELEMENT_COUNT_WITH_ZERO':
      return tensor(runningSums([0, ...counts]))
    case 'MAX_ELEMENT_COUNT_AS_SHAPE':
      return tensor(new Uint8Array(counts.reduce((most, count) => Math.max(most, count))))
    case 'ITEM_SHAPE':
    case 'ITEM_SHAPE_FLATTEN': {
      const items = shapes.flatMap(([rows, ...item]) => new Array<Shape>(rows!).fill(item))
      return tensor(items.flat(), kind === 'ITEM_SHAPE' ? [items.length, shapes[0]!.length - 1] : undefined)
    }
  }
}

export function runningSums(counts: readonly number[]): number[] {
  let sum = 0
  return counts.map((count) => (sum += count))
}
