// The body of an infer request: the server decodes it, and the client encodes it.
import { totalLength } from '@consort/tensor'
import type { InferRequest, RequestedOutput } from '../infer.ts'
import { stringifyJson } from '../json/stringify.ts'
import { joinParameters, splitParameters } from '../parameters.ts'
import { readRequestedOutput } from '../shared-memory.ts'
import { checkBoolean, checkTensorCount, mistyped } from '../values.ts'
import { BodyReader, type IncomingBody, type OutgoingBody } from './body.ts'
import { readRawInput, type RawTarget } from './raw.ts'
import type { Reserve } from './read-data.ts'
import { readEntry, readParameters, readTensors, writeBinaryTensor, writeJsonTensor } from './tensor.ts'
import { toText } from './write-data.ts'

/** Which outputs go back as binary data: all, none, or those named. */
export type BinaryOutputs = boolean | ReadonlySet<string>

export interface HttpInferRequest extends InferRequest {
  readonly binaryOutputs: BinaryOutputs
}

/**
 * Checks the form of a request, and leaves its fit with the model to the runtime. Binary inputs are views of the
 * body's chunks. Throws INVALID_ARG.
 */
export function decodeInferRequest(body: IncomingBody, model: RawTarget, reserve?: Reserve): HttpInferRequest {
  if ((body.jsonLength ?? totalLength(body.chunks)) === 0) {
    const inputs = [readRawInput(body.chunks, model)]
    return {
      id: '',
      parameters: {},
      priority: 0,
      timeoutUs: 0,
      sequence: undefined,
      inputs,
      outputs: [],
      binaryOutputs: true,
    }
  }
  const reader = new BodyReader(body, reserve)
  const id = reader.json.id ?? ''
  if (typeof id !== 'string') throw mistyped('id', 'a string', id)
  const all = readParameters('the request', reader.json.parameters)
  const {
    parameters,
    priority,
    timeoutUs,
    sequence,
    flag: binaryByDefault,
  } = splitParameters(all, 'binary_data_output')
  const { outputs, binaryNames } = readOutputs(reader.json.outputs ?? [])
  const inputs = readTensors('input', reader, reserve)
  const binaryOutputs = outputs.length === 0 ? binaryByDefault : (binaryNames ?? false)
  return { id, parameters, priority, timeoutUs, sequence, inputs, outputs, binaryOutputs }
}

function readOutputs(entries: unknown) {
  if (!Array.isArray(entries)) throw mistyped('outputs', 'an array', entries)
  checkTensorCount('outputs', entries)
  let binaryNames: Set<string> | undefined
  const outputs = entries.map((entry, index): RequestedOutput => {
    const { name, subject, parameters } = readEntry('output', entry, index)
    if (checkBoolean(`binary_data of ${subject}`, parameters.binary_data ?? false))
      (binaryNames ??= new Set()).add(name)
    return readRequestedOutput(name, parameters)
  })
  return { outputs, binaryNames }
}

/** `binary` settles how the inputs travel, and how the outputs are asked for. */
export function encodeInferRequest(request: InferRequest, binary: boolean): OutgoingBody {
  const { id } = request
  const parts: Uint8Array[] = []
  const inputs = request.inputs.map((input) =>
    binary ? writeBinaryTensor(input, parts) : toText((write) => writeJsonTensor('input', input, write)),
  )
  const outputs = request.outputs.map(({ name, classification }) => ({
    name,
    parameters: { binary_data: binary, classification: classification || undefined },
  }))

  const parameters = joinParameters(request)
  if (binary && outputs.length === 0) parameters.binary_data_output = true

  let json = `{"parameters":${stringifyJson(parameters)},"inputs":[${inputs.join(',')}]`
  if (outputs.length > 0) json += `,"outputs":${JSON.stringify(outputs)}`
  if (id !== '') json += `,"id":${JSON.stringify(id)}`
  return { json: `${json}}`, binary: parts }
}
