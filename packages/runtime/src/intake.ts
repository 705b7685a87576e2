// A request by names becomes a call by indices, with its tensors in the arena. All of it throws on a bad request.
import type { Signature, TensorSpec } from '@consort/config'
import type { RequestedOutput, RequestInput } from '@consort/protocol'
import { checkInputs } from '@consort/scheduler'
import { countStrings, elementBytes, elementCount, formatShape, invalidArgument, releaseAll } from '@consort/tensor'
import { totalLength, type Arena, type TensorList, type TensorRef } from '@consort/tensor'
import { canClassify } from './classify.ts'
import { describeTensors } from './debug/tensor-names.ts'

/** To a model each is an object, many times the size of the four bytes that an empty one is charged. */
export const MOST_STRINGS = 2 ** 20

/** In the order of the config. */
export function orderInputs<Input extends Omit<RequestInput, 'parts'>>(
  model: Signature,
  inputs: readonly Input[],
): (Input | undefined)[] {
  const ordered: Input[] = []
  for (const input of inputs) {
    const index = indexOf(model, 'input', model.inputs, input.name)
    if (ordered[index]) throw invalidArgument(`input '${input.name}' is given twice`)
    ordered[index] = input
  }
  const failure = checkInputs(model, ordered)
  if (failure) throw invalidArgument(failure.message)
  return ordered
}

/** In the order of the request, or all if it names none. */
export function wantedOutputs(model: Signature, asked: readonly RequestedOutput[]): number[] {
  if (asked.length === 0) return model.outputs.map((_, index) => index)
  const wanted: number[] = []
  for (const { name, classification } of asked) {
    const index = indexOf(model, 'output', model.outputs, name)
    const { datatype } = model.outputs[index]!
    if (wanted.includes(index)) throw invalidArgument(`output '${name}' is asked for twice`)
    if (classification > 0 && !canClassify(datatype)) {
      throw invalidArgument(`output '${name}' is ${datatype}, for which there is no classification`)
    }
    wanted.push(index)
  }
  return wanted
}

export function byteLengthOf({ parts, source, gpuSource, stored }: RequestInput): number {
  return (stored?.block ?? source ?? gpuSource)?.byteLength ?? totalLength(parts)
}

/** What they have in the arena already. */
export function storedBytesOf(inputs: readonly RequestInput[]): number {
  return inputs.reduce((sum, { stored }) => sum + (stored?.block.byteLength ?? 0), 0)
}

/** Stores all of them, or none. It leaves a gap for each that has a `gpuSource`. */
export function storeInputs(model: Signature, inputs: readonly (RequestInput | undefined)[], arena: Arena): TensorList {
  const tensors: TensorRef[] = []
  try {
    inputs.forEach((input, index) => {
      const { datatype, shape, parts, source, stored } = input!
      checkByteSize(model, input!)
      if (input!.gpuSource) return
      stored?.block.retain()
      const block = stored?.block ?? (source ? arena.writeFrom(source) : arena.write(parts))
      tensors[index] = { datatype, shape, block }
      if (datatype === 'BYTES') checkStrings(model, input!, stored ? stored.strings : countStrings(block.bytes()))
    })
    return tensors
  } catch (error) {
    releaseAll(tensors)
    throw error
  }
}

function indexOf(model: Signature, role: string, specs: readonly TensorSpec[], name: string): number {
  const index = specs.findIndex((spec) => spec.name === name)
  if (index !== -1) return index
  const hasInner = role === 'output' && model.outputs.some(({ inner }) => inner)
  const known = hasInner ? describeTensors(model, name) : specs.map((spec) => `'${spec.name}'`).join(', ')
  throw invalidArgument(`unexpected inference ${role} '${name}' for model '${model.name}', which has ${known}`)
}

function checkByteSize(model: Signature, input: RequestInput): void {
  const { name, datatype, shape } = input
  if (datatype === 'BYTES') {
    if (elementCount(shape) <= MOST_STRINGS) return
    throw invalidArgument(`input '${name}' has ${elementCount(shape)} strings, and a tensor may have ${MOST_STRINGS}`)
  }
  const [expected, actual] = [elementCount(shape) * elementBytes(datatype), byteLengthOf(input)]
  if (expected === actual) return
  throw invalidArgument(
    `input byte size mismatch for input '${name}' of model '${model.name}': ` +
      `${datatype} ${formatShape(shape)} takes ${expected} bytes, got ${actual}`,
  )
}

export function checkStrings(model: Signature, { name, shape }: RequestInput, count: number | undefined): void {
  if (count === elementCount(shape)) return
  const got = count ?? 'one whose length runs past the end of the data'
  throw invalidArgument(
    `expected ${elementCount(shape)} string elements for input '${name}' of model '${model.name}', got ${got}`,
  )
}
