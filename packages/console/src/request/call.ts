// A request that is ready to be sent, or to be written as code.
import type { DataType, Shape } from '@consort/tensor'
import { modelPath, type ModelId } from '../api.ts'
import type { Bytes } from '../tensor/elements.ts'
import { quote } from '../tensor/json.ts'
import type { Parameters } from './parameters.ts'

export interface Input {
  readonly name: string
  readonly datatype: DataType
  readonly shape: Shape
  /** As binary data. */
  readonly bytes: Bytes
  /** The user's file, if that is all its content. */
  readonly fileName?: string
}

export interface Sequence {
  readonly id: string
  readonly start: boolean
  readonly end: boolean
}

export interface Call {
  readonly model: ModelId
  readonly streams: boolean
  readonly inputs: readonly Input[]
  /** None asks for all of the model's own. */
  readonly outputs: readonly string[]
  readonly sequence?: Sequence
  readonly parameters: Parameters
}

export const pathOf = ({ model, streams }: Call): string => `${modelPath(model)}/${streams ? 'infer_stream' : 'infer'}`

/** Digits are a number, with all their 64 bits, and anything else is a string. */
export const sequenceLiteral = ({ id }: Sequence): string => (/^(0|[1-9]\d*)$/.test(id) ? id : quote(id))

/** The next request goes on with the sequence, or begins one if `sent` ended it. What was changed meanwhile stays. */
export function sequenceAfter(sent: Sequence, now: Sequence): Sequence {
  return now.id === sent.id ? { id: now.id, start: sent.end, end: now.end && !sent.end } : now
}

interface JsonOptions {
  readonly explain?: boolean
  readonly binaryOutputs: boolean
  /** An input's elements as JSON. Without them it is sent as binary data. */
  readonly dataOf?: (input: Input) => string[] | undefined
}

/** Written by hand, since `JSON.stringify` has no form for NaN or a 64-bit integer. */
export function writeJson(
  { inputs, outputs, sequence, parameters: own }: Call,
  { explain, binaryOutputs, dataOf }: JsonOptions,
): string {
  const tensors = inputs.map((input) => {
    const data = dataOf?.(input)
    const content = data ? `"data": [${data.join(', ')}]` : `"parameters": {"binary_data_size": ${input.bytes.length}}`
    return `\n  {"name": ${quote(input.name)}, "datatype": "${input.datatype}", "shape": [${input.shape.join(', ')}], ${content}}`
  })
  const wanted = outputs.map(
    (name) => `{"name": ${quote(name)}${binaryOutputs ? ', "parameters": {"binary_data": true}' : ''}}`,
  )
  const parameters = [
    ...Array.from(own, ([name, literal]) => `${quote(name)}: ${literal}`),
    sequence &&
      `"sequence_id": ${sequenceLiteral(sequence)}, "sequence_start": ${sequence.start}, "sequence_end": ${sequence.end}`,
    binaryOutputs && outputs.length === 0 && '"binary_data_output": true',
    explain && !own.has('explain') && '"explain": true',
  ].filter(Boolean)
  const fields = [
    `"inputs": [${tensors.join(',')}]`,
    wanted.length > 0 && `"outputs": [${wanted.join(', ')}]`,
    parameters.length > 0 && `"parameters": {${parameters.join(', ')}}`,
  ]
  return `{${fields.filter(Boolean).join(',\n ')}}`
}
