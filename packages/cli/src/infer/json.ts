// Outputs for a script: an infer response, widened to what the wire's JSON cannot carry.
import { isUtf8 } from 'node:buffer'
import { stringifyJson, type Explanation, type InferResult } from '@consort/protocol'
import type { Tensor } from '@consort/tensor'
import { elementsOf } from '../inputs/elements.ts'

export function formatJson({ id, modelName, modelVersion, parameters, outputs }: InferResult, explain?: Explanation) {
  return jsonLine({
    id: id || undefined,
    model_name: modelName,
    model_version: String(modelVersion),
    parameters: Object.keys(parameters).length > 0 ? parameters : undefined,
    outputs: Object.entries(outputs).map(([name, tensor]) => ({ name, ...tensor, data: plainData(tensor) })),
    explain,
  })
}

/** JSON leaves some control characters bare, and a terminal would obey them. */
export function jsonLine(value: object): string {
  return stringifyJson(value).replace(/\p{Cc}/gu, (control) => `\\u00${control.charCodeAt(0).toString(16)}`)
}

function plainData(tensor: Tensor): unknown[] {
  if (tensor.datatype === 'BOOL') return Array.from(tensor.data, Boolean)
  if (tensor.datatype !== 'BYTES') return Array.from(elementsOf(tensor))
  return tensor.data
    .map((element) => Buffer.from(element))
    .map((bytes) => (isUtf8(bytes) ? bytes.toString() : { base64: bytes.toString('base64') }))
}
