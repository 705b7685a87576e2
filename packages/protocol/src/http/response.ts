// The body of an infer response: the server encodes it, and the client decodes it.
import { countStrings, elementBytes, elementCount, formatShape, invalidArgument } from '@consort/tensor'
import { OUTSIDE_SEQUENCE, type InferResponse, type Parameters } from '../infer.ts'
import { stringifyJson } from '../json/stringify.ts'
import { memoize } from '../memo.ts'
import { isParameterValue, mistyped } from '../values.ts'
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

const writeModel = memoize((name) => ['"model_name":', JSON.stringify(name), ',"model_version":"'].join(''))
const writeParameters = (parameters: Parameters): string => ['"parameters":', stringifyJson(parameters), ','].join('')
const OUTSIDE_SEQUENCE_JSON = writeParameters(OUTSIDE_SEQUENCE)

/** Throws INVALID_ARG for an output that was asked for as JSON and that JSON cannot carry. */
export function encodeInferResponse(response: InferResponse, binaryOutputs: BinaryOutputs): OutgoingBody {
  return encode(response, binaryOutputs, writeBinaryTensor)
}

/** The same as one line of JSON, with the binary outputs in it. */
export function encodeInferEvent(response: InferResponse, binaryOutputs: BinaryOutputs): string {
  return encode(response, binaryOutputs, writeBase64Tensor).json
}

function encode(
  response: InferResponse,
  binaryOutputs: BinaryOutputs,
  writeBinary: typeof writeBinaryTensor,
): OutgoingBody {
  const { id, modelName, modelVersion, parameters } = response
  const binary: Uint8Array[] = []
  let json = id === '' ? '{' : `{"id":${JSON.stringify(id)},`
  json += `${writeModel(modelName)}${modelVersion}",`
  if (parameters) json += parameters === OUTSIDE_SEQUENCE ? OUTSIDE_SEQUENCE_JSON : writeParameters(parameters)
  json += '"outputs":['
  let separator = ''
  for (const { name, datatype, shape, bytes, isInRegion } of response.outputs) {
    const tensor = { name, datatype, shape, parts: [bytes] }
    const isBinary = typeof binaryOutputs === 'boolean' ? binaryOutputs : binaryOutputs.has(name)
    if (isInRegion) json += `${separator}{${writeHead(tensor)}}`
    else json += separator + (isBinary ? writeBinary(tensor, binary) : writeJsonTensor('output', tensor))
    separator = ','
  }
  return { json: `${json}]}`, binary }
}

/** Outputs may be views of the body's chunks. A version that is absent or no number is 0. Throws INVALID_ARG. */
export function decodeInferResponse(body: IncomingBody): InferResponse {
  const reader = new BodyReader(body)
  const { model_name: modelName, model_version: version } = reader.json
  const id = reader.json.id ?? ''
  if (typeof id !== 'string') throw mistyped('id', 'a string', id)
  if (typeof modelName !== 'string') throw mistyped('model_name', 'a string', modelName)
  const outputs = readTensors('output', reader).map(({ name, datatype, shape, parts }) => {
    const bytes = contiguous(parts)
    const count = datatype === 'BYTES' ? countStrings(bytes) : bytes.length / elementBytes(datatype)
    if (count === elementCount(shape)) return { name, datatype, shape, bytes }
    throw invalidArgument(`output '${name}' has ${bytes.length} bytes, which are not ${datatype} ${formatShape(shape)}`)
  })
  const modelVersion = (typeof version === 'string' && Number(version)) || 0
  return { id, modelName, modelVersion, parameters: scalarParameters(reader.json.parameters), outputs }
}

/** Other servers put objects among their parameters, which is no reason to lose the outputs. */
function scalarParameters(json: unknown): Parameters | undefined {
  if (json === undefined) return undefined
  const entries = Object.entries(readParameters('the response', json))
  return Object.fromEntries(entries.filter(([, value]) => isParameterValue(value))) as Parameters
}
