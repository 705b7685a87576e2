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
export {
  Client,
  type CallOptions,
  type ClientInferOptions,
  type ClientOptions,
  type ClientTls,
  type ModelOptions,
} from './client.ts'
