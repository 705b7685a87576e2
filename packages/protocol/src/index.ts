export * from './call.ts'
export * from './infer.ts'
export type * from './metadata.ts'
export * from './grpc/descriptors.ts'
export { encodeFrame, FRAME_HEADER_BYTES, toCompressedFrame } from './grpc/frame.ts'
export * from './grpc/frame-reader.ts'
export { decodeMessage, fromLong, type Long } from './grpc/message.ts'
export * from './grpc/request.ts'
export * from './grpc/response.ts'
export { DRAINING_HEADER, RETRY_HEADER } from './http/advice.ts'
export {
  checkInputSize,
  joinBody,
  JSON_LENGTH_HEADER,
  parseJsonLength,
  TooLargeError,
  type IncomingBody,
  type OutgoingBody,
} from './http/body.ts'
export * from './http/events.ts'
export * from './http/generate.ts'
export type { Reserve } from './http/read-data.ts'
export { decodeLoadBody, FILE_PARAMETER } from './http/load.ts'
export type { RawTarget } from './http/raw.ts'
export * from './http/request.ts'
export { toText, type Write } from './http/write-data.ts'
export * from './http/response.ts'
export * from './json/parse.ts'
export { stringifyJson } from './json/stringify.ts'
export { memoize } from './memo.ts'
export * from './openai/answers.ts'
export { Completion } from './openai/completion.ts'
export * from './openai/errors.ts'
export { sumOf, type RouteOutputs } from './openai/outputs.ts'
export * from './openai/requests.ts'
export * from './openai/tensors.ts'
export * from './text.ts'
export { grpcSchema, modelConfigSchema } from './schema.ts'
export { readCudaAllocation, readRegionExtent, type CudaAllocation, type RegionExtent } from './shared-memory.ts'
export { checkCustomParameter, isEmpty, isParameterValue, isRecord } from './values.ts'
export * from './prometheus.ts'
export * from './explanation.ts'
export type * from './graph.ts'
export type * from './status.ts'
