// The requests of a batch as one tensor for each input.
import type { BatchInput } from '@consort/config'
import { bytesOf, countStrings, elementCount, encodeStrings, invalidArgument } from '@consort/tensor'
import type { EncodedTensor, Shape } from '@consort/tensor'
import type { ModelSpec } from '../protocol/operations.ts'
import type { Assembler, Member, Shaped, Tensors } from './assembler.ts'
import { paddedShape, runsOf } from './padding.ts'

/** Gives the model's inputs and then its batch inputs. Those of a lone request stay where they are. */
export function joinInputs<T extends Shaped, Part>(
  spec: ModelSpec,
  calls: readonly Member<T>[],
  assembler: Assembler<T, Part>,
): Tensors<T> {
  const inputs = spec.joins.map(({ isRagged, padding }, index) => {
    const first = calls[0]!.inputs[index]
    if (!first) return undefined
    const tensors = calls.map((call) => call.inputs[index]!)
    if (first.datatype === 'BYTES') {
      for (const tensor of tensors) checkStrings(spec.inputs[index]!.name, tensor.shape, assembler.bytesOf(tensor))
    }
    if (calls.length === 1 && !isRagged) return first
    if (padding) return pad(tensors, Uint8Array.from(padding), assembler)
    const length = tensors.reduce((sum, { shape }) => sum + (isRagged ? elementCount(shape) : shape[0]!), 0)
    const parts = tensors.map((tensor) => assembler.whole(tensor))
    return assembler.concatenate(first.datatype, isRagged ? [length] : first.shape.with(0, length), parts)
  })
  for (const input of spec.batchInputs) inputs.push(assembler.store(batchInput(input, shapesOf(calls, input.source))))
  return inputs
}

export function shapesOf(calls: readonly Member<Shaped>[], input: number): Shape[] {
  return calls.map(({ inputs }) => inputs[input]!.shape)
}

/** A Python step's strings are counted nowhere before, and one too many would move into the next request's row. */
export function checkStrings(tensor: string, shape: Shape, bytes: Buffer, role = 'input'): void {
  const count = countStrings(bytes)
  if (count === elementCount(shape)) return
  throw invalidArgument(
    `${role} '${tensor}' has ${count ?? 'broken'} strings, but its shape holds ${elementCount(shape)}`,
  )
}

/** Fills each up with `element` to the longest of them. */
function pad<T extends Shaped, Part>(tensors: readonly T[], element: Uint8Array, assembler: Assembler<T, Part>): T {
  const { datatype } = tensors[0]!
  const shape = paddedShape(tensors.map(({ shape }) => shape))
  // The batch is each of these in turn, with the gap before it.
  const stretches: { gap: number; part: Part | undefined }[] = []
  let [firstRow, end] = [0, 0]
  for (const tensor of tensors) {
    const [{ starts, length }, cut] = [runsOf(tensor.shape, shape, firstRow), assembler.cutterOf(tensor)]
    starts.forEach((start, at) => {
      stretches.push({ gap: start - end, part: cut(at * length, length) })
      end = start + length
    })
    firstRow += tensor.shape[0]!
  }
  stretches.push({ gap: elementCount(shape) - end, part: undefined })

  const longest = stretches.reduce((most, { gap }) => Math.max(most, gap), 0)
  const cutPadding = longest > 0 ? assembler.cutterOf(paddingOf(element, longest, tensors, assembler)) : undefined
  const parts: Part[] = []
  for (const { gap, part } of stretches) {
    if (gap > 0) parts.push(cutPadding!(0, gap))
    if (part !== undefined) parts.push(part)
  }
  return assembler.concatenate(datatype, shape, parts)
}

function paddingOf<T extends Shaped, Part>(
  element: Uint8Array,
  count: number,
  tensors: readonly T[],
  assembler: Assembler<T, Part>,
): T {
  const { datatype } = tensors[0]!
  const one = datatype === 'BYTES' ? encodeStrings([element]) : element
  const onHost = () => assembler.store({ datatype, shape: [count], bytes: Buffer.alloc(count * one.length, one) })
  return assembler.repeat?.(one, count, tensors) ?? onHost()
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
