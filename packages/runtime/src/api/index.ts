// All that `import ... from 'consort'` gives. Nothing here can ever be taken back, so add with care.
export type {
  DecoupledModel,
  Device,
  JavaScriptModel,
  ModelContext,
  ModelOutputs,
  ModelRequest,
  ModelStream,
} from '@consort/backends'
export type { Diagnostic } from '@consort/config'
export type {
  ExplainedCall,
  Explanation,
  InferOptions,
  InferResult,
  ModelMetadata,
  ModelStatistics,
} from '@consort/protocol'
export { ConsortError } from '@consort/tensor'
export type { DataType, ErrorCode, Logger, Tensor, TensorLike } from '@consort/tensor'
export type { ConsortOptions } from '../options.ts'
export { RepositoryError } from '../repository/error.ts'
export type { IndexRow, LoadOptions } from '../service.ts'
export { Consort } from './consort.ts'
