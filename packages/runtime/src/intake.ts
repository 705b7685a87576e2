// A request by names becomes a call by indices, with its tensors in the arena. All of it throws on a bad request.
import type { Signature, TensorSpec } from '@consort/config'
import type { InferRequest, RequestInput } from '@consort/protocol'
import { checkInputs } from '@consort/scheduler'
import { countStrings, elementBytes, elementCount, formatShape, invalidArgument, releaseAll } from '@consort/tensor'
import { totalLength, type Arena, type TensorList, type TensorRef } from '@consort/tensor'
import { canClassify } from './classify.ts'

export type OrderedInputs = readonly (RequestInput | undefined)[]

export function orderInputs(model: Signature, request: InferRequest): OrderedInputs {
  const ordered: RequestInput[] = []
  for (const input of request.inputs) {
    const index = indexOf(model, 'input', model.inputs, input.name)
    if (ordered[index]) throw invalidArgument(`input '${input.name}' is given twice`)
    ordered[index] = input
  }
  const failure = checkInputs(model, ordered)
  if (failure) throw invalidArgument(failure.message)
  for (const input of request.inputs) checkByteSize(model, input)
  return ordered
}

/** In the order of the request, or all if it names none. */
export function wantedOutputs(model: Signature, request: InferRequest): number[] {
  if (request.outputs.length === 0) return model.outputs.map((_, index) => index)
  const wanted: number[] = []
  for (const { name, classification } of request.outputs) {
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

/** Stores all of them, or none. */
export function storeInputs(model: Signature, inputs: OrderedInputs, arena: Arena): TensorList {
  const stored: TensorRef[] = []
  try {
    inputs.forEach((input, index) => {
      const { name, datatype, shape, parts } = input!
      const tensor = (stored[index] = { datatype, shape, block: arena.write(parts) })
      if (datatype === 'BYTES') checkStrings(model, name, tensor)
    })
    return stored
  } catch (error) {
    releaseAll(stored)
    throw error
  }
}

function indexOf(model: Signature, role: string, specs: readonly TensorSpec[], name: string): number {
  const index = specs.findIndex((spec) => spec.name === name)
  if (index !== -1) return index
  const known = specs.map((spec) => `'${spec.name}'`).join(', ')
  throw invalidArgument(`unexpected inference ${role} '${name}' for model '${model.name}', which has ${known}`)
}

function checkByteSize(model: Signature, { name, datatype, shape, parts }: RequestInput): void {
  if (datatype === 'BYTES') return
  const [expected, actual] = [elementCount(shape) * elementBytes(datatype), totalLength(parts)]
  if (expected === actual) return
  throw invalidArgument(
    `input byte size mismatch for input '${name}' of model '${model.name}': ` +
      `${datatype} ${formatShape(shape)} takes ${expected} bytes, got ${actual}`,
  )
}

function checkStrings(model: Signature, name: string, { shape, block }: TensorRef): void {
  const count = countStrings(block.bytes())
  if (count === elementCount(shape)) return
  const got = count ?? 'one whose length runs past the end of the data'
  throw invalidArgument(
    `expected ${elementCount(shape)} string elements for input '${name}' of model '${model.name}', got ${got}`,
  )
}
