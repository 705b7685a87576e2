export type {
  ExplainedCall,
  Explanation,
  GenerateRequest,
  GenerateResult,
  InferOptions,
  InferResult,
  ModelMetadata,
  ModelStatistics,
  Parameters,
  ServerMetadata,
  ServerStatus,
} from '@consort/protocol'
export { ConsortError, type DataType, type ErrorCode, type Tensor, type TensorLike } from '@consort/tensor'
export { Client } from './client.ts'
export type { CallOptions, ClientInferOptions, ClientOptions, ClientTls, ModelOptions } from './options.ts'
