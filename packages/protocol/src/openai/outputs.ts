// Reads the small outputs of a model that serves an OpenAI route.
import { decodeStrings, decodeTensor, type EncodedTensor, type NumericArray } from '@consort/tensor'
import { badOutput } from './errors.ts'
import type { RouteOutputName } from './tensors.ts'

/** Those of one response, by the route's names. */
export type RouteOutputs = Readonly<Partial<Record<RouteOutputName, EncodedTensor>>>

/** Undefined for a tensor that is absent or empty. */
export function sumOf(tensor: EncodedTensor | undefined): number | undefined {
  if (!tensor || tensor.bytes.length === 0) return undefined
  let sum = 0
  for (const count of decodeTensor(tensor).data as NumericArray) sum += Number(count)
  return sum
}

/** A view of the one element of a BYTES output, which is empty if there is none. */
export function elementOf(outputs: RouteOutputs, name: RouteOutputName): Buffer {
  const tensor = outputs[name]
  const elements = tensor ? decodeStrings(tensor.bytes) : []
  if (elements.length > 1) throw badOutput(name, `has ${elements.length} elements, where one was asked for`)
  return elements[0] ?? Buffer.alloc(0)
}
