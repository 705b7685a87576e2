// The one response type to a gRPC frame. Outputs are copied, and always travel in raw_output_contents.
import type protobuf from 'protobufjs'
import type { InferResponse, Parameters } from '../infer.ts'
import { grpcSchema } from '../schema.ts'
import { encodeExactFrame } from './frame.ts'
import { writeParameters } from './parameters.ts'

let unary: protobuf.Type | undefined
let streamed: protobuf.Type | undefined

export function encodeResponseMessage(response: InferResponse): Buffer {
  unary ??= grpcSchema().lookupType('inference.ModelInferResponse')
  return encodeExactFrame(unary, toFields(response, response.parameters))
}

export function encodeStreamResponse(response: InferResponse, final: boolean): Buffer {
  return encodeStreamed({
    infer_response: toFields(response, { ...response.parameters, triton_final_response: final }),
  })
}

/** As with Triton, the refusal of a request that never started names no model, and says nothing of being `final`. */
export function encodeStreamError(id: string, modelName: string, message: string, final: boolean | undefined): Buffer {
  const started = final !== undefined && {
    model_name: modelName,
    parameters: writeParameters({ triton_final_response: final }),
  }
  // Clients take an empty message for a success.
  return encodeStreamed({ error_message: message || 'the request failed', infer_response: { id, ...started } })
}

function encodeStreamed(fields: object): Buffer {
  streamed ??= grpcSchema().lookupType('inference.ModelStreamInferResponse')
  return encodeExactFrame(streamed, fields)
}

function toFields({ id, modelName, modelVersion, outputs }: InferResponse, parameters: Parameters | undefined) {
  return {
    id,
    model_name: modelName,
    model_version: String(modelVersion),
    parameters: parameters && writeParameters(parameters),
    outputs: outputs.map(({ name, datatype, shape }) => ({ name, datatype, shape })),
    raw_output_contents: outputs.map(({ bytes }) => bytes),
  }
}
