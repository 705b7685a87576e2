// What a built-in step implements, and the tensor work that they all share.
import type { Signature } from '@consort/config'
import {
  ConsortError,
  elementBytes,
  elementCount,
  encodeStrings,
  formatShape,
  invalidArgument,
  messageOf,
  sameShape,
  viewAs,
  type DataType,
  type EncodedTensor,
  type NumericArray,
  type NumericType,
  type Shape,
} from '@consort/tensor'
import type { StepRun } from '@consort/workers/host'

/** By name. Inputs have been checked against the config, and are never to be changed or kept. */
export type Tensors = Readonly<Record<string, EncodedTensor | undefined>>
/** The data type of each output that the request wants. */
export type Wanted = Readonly<Record<string, DataType | undefined>>

/** Makes an output of zeros, or throws if it would be too large. */
export type Allocate = (name: string, datatype: DataType, shape: Shape) => EncodedTensor

export interface Step {
  /** Throws if the step's files do not suit its config. */
  check?(config: Signature): void
  /** Answers one request. A promise settles only when no native work is left, since the inputs are then freed. */
  run(inputs: Tensors, wanted: Wanted, allocate: Allocate): Tensors | Promise<Tensors>
}

const LARGEST_OUTPUT_BYTES = 2 ** 30

export function numbersOf({ datatype, bytes }: EncodedTensor): NumericArray {
  return viewAs(datatype as NumericType, bytes)
}

/** A small request can ask for a huge output. */
export function allocateWithin(budgetBytes: number, run: StepRun): Allocate {
  return (name, datatype, shape) => {
    const byteLength = elementCount(shape) * elementBytes(datatype as NumericType)
    const isOver = (limit: string) =>
      `output '${name}' would have the shape ${formatShape(shape)}, which is over ${limit}`
    if (byteLength > LARGEST_OUTPUT_BYTES) throw invalidArgument(isOver('1 GiB'))
    if (byteLength > budgetBytes) {
      throw new ConsortError('UNAVAILABLE', isOver(`the memory budget of ${budgetBytes} bytes (--memory-budget)`))
    }
    return { datatype, shape, bytes: run.allocate(byteLength).fill(0) }
  }
}

/** Writes whole numbers into an array of any type. */
export function setIntegers(target: NumericArray, values: readonly number[], offset: number): void {
  if (target instanceof BigInt64Array || target instanceof BigUint64Array) target.set(values.map(BigInt), offset)
  else target.set(values, offset)
}

export function textTensor(shape: Shape, elements: readonly (string | Uint8Array)[]): EncodedTensor {
  return { datatype: 'BYTES', shape, bytes: encodeStrings(elements) }
}

/** Throws unless two inputs agree on their first `axes` axes. */
export function checkAligned(inputs: Tensors, name: string, other: string, axes: number): void {
  const [shape, otherShape] = [inputs[name]!.shape, inputs[other]!.shape]
  if (sameShape(shape.slice(0, axes), otherShape.slice(0, axes))) return
  const expected = formatShape([...otherShape.slice(0, axes), ...shape.slice(axes)])
  throw invalidArgument(
    `input '${name}' must be ${expected} to go with '${other}' of ${formatShape(otherShape)}, but is ${formatShape(shape)}`,
  )
}

/** A platform that lacks a library's binary loses only the models that need it. */
export async function loadLibrary<Library>(name: string, load: () => Promise<Library>): Promise<Library> {
  try {
    return await load()
  } catch (error) {
    const platform = `${process.platform}-${process.arch}`
    const problem = `it needs the package '${name}', which cannot be loaded on ${platform}`
    throw new Error(`${problem}: ${messageOf(error)}`, { cause: error })
  }
}
