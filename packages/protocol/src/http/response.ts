// The body of an infer response: the server encodes it, and the client decodes it.
import { OUTSIDE_SEQUENCE, type InferResponse, type Parameters } from '../infer.ts'
import { stringifyJson } from '../json/stringify.ts'
import { memoize } from '../memo.ts'
import { checkOutputSize, isParameterValue, mistyped } from '../values.ts'
import { BodyReader, contiguous, type IncomingBody, type OutgoingBody } from './body.ts'
import type { BinaryOutputs } from './request.ts'
import {
  readParameters,
  readTensors,
  writeBase64Tensor,
  writeBinaryTensor,
  writeHead,
  writeJsonTensor,
} from './tensor.ts'
import { toText, type Write } from './write-data.ts'

const writeModel = memoize((name) => ['"model_name":', JSON.stringify(name), ',"model_version":"'].join(''))
const writeParameters = (parameters: Parameters): string => ['"parameters":', stringifyJson(parameters), ','].join('')
const OUTSIDE_SEQUENCE_JSON = writeParameters(OUTSIDE_SEQUENCE)

/** Throws INVALID_ARG for an output that was asked for as JSON and that JSON cannot carry. */
export function encodeInferResponse(response: InferResponse, binaryOutputs: BinaryOutputs): OutgoingBody {
  const binary: Uint8Array[] = []
  return { json: toText((write) => writeInferResponse(response, binaryOutputs, write, binary)), binary }
}

/** One line of JSON. The binary outputs are added to `binary`, or without it are written in base64. */
export function writeInferResponse(
  response: InferResponse,
  binaryOutputs: BinaryOutputs,
  write: Write,
  binary?: Uint8Array[],
): void {
  const { id, modelName, modelVersion, parameters } = response
  write(id === '' ? '{' : `{"id":${JSON.stringify(id)},`)
  write(`${writeModel(modelName)}${modelVersion}",`)
  if (parameters) write(parameters === OUTSIDE_SEQUENCE ? OUTSIDE_SEQUENCE_JSON : writeParameters(parameters))
  write('"outputs":[')
  response.outputs.forEach(({ name, datatype, shape, bytes, isInRegion }, index) => {
    const tensor = { name, datatype, shape, parts: [bytes] }
    if (index > 0) write(',')
    if (isInRegion) write(`{${writeHead(tensor)}}`)
    else if (!isBinaryOutput(binaryOutputs, name)) writeJsonTensor('output', tensor, write)
    else if (binary) write(writeBinaryTensor(tensor, binary))
    else writeBase64Tensor(tensor, write)
  })
  write(']}')
}

export function isBinaryOutput(binaryOutputs: BinaryOutputs, name: string): boolean {
  return typeof binaryOutputs === 'boolean' ? binaryOutputs : binaryOutputs.has(name)
}

/** Outputs may be views of the body's chunks. A version that is absent or no number is 0. Throws INVALID_ARG. */
export function decodeInferResponse(body: IncomingBody): InferResponse {
  const reader = new BodyReader(body)
  const { model_name: modelName, model_version: version } = reader.json
  const id = reader.json.id ?? ''
  if (typeof id !== 'string') throw mistyped('id', 'a string', id)
  if (typeof modelName !== 'string') throw mistyped('model_name', 'a string', modelName)
  const outputs = readTensors('output', reader).map(({ name, datatype, shape, parts }) =>
    checkOutputSize({ name, datatype, shape, bytes: contiguous(parts) }),
  )
  const modelVersion = (typeof version === 'string' && Number(version)) || 0
  return { id, modelName, modelVersion, parameters: scalarParameters(reader.json.parameters), outputs }
}

/** Other servers put objects among their parameters, which is no reason to lose the outputs. */
function scalarParameters(json: unknown): Parameters | undefined {
  if (json === undefined) return undefined
  const entries = Object.entries(readParameters('the response', json))
  return Object.fromEntries(entries.filter(([, value]) => isParameterValue(value))) as Parameters
}
