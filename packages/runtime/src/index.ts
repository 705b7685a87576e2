export { SCHEDULER_LIMITS } from '@consort/scheduler'
export type { GpuRegion } from '@consort/workers'
export { Consort } from './api/consort.ts'
export { systemClock } from './clock.ts'
export { releaseStored, type EncodedResponse } from './codec/codecs.ts'
export {
  decodeRequest,
  isLargeMessage,
  isLargeRequest,
  type EncodedRequest,
  type ResponseFormat,
} from './codec/formats.ts'
export type { StoredOpenAiRequest } from './codec/openai.ts'
export { freeChunks } from './codec/transfer.ts'
export { inspect, type InspectOptions, type Inspection } from './inspect/inspect.ts'
export { compiledOf, type Finding, type InspectedModel } from './inspect/types.ts'
export {
  DEFAULT_LOAD_TIMEOUT_MS,
  defaultBudgetBytes,
  FEWEST_CPU_WORKERS,
  SMALLEST_BUDGET_BYTES,
  type ConsortOptions,
} from './options.ts'
export { DEFAULT_LATENCIES, type LatencySettings } from './metrics/latencies.ts'
export { RepositoryError } from './repository/error.ts'
export { Runtime, type RuntimeOptions } from './runtime.ts'
export type * from './service.ts'
export type { TraceChanges, TraceLevel } from './tracing/settings.ts'
export type { TraceOptions } from './tracing/tracing.ts'
export { parseTraceLevels, parseTraceNumber } from './tracing/values.ts'
export { ResponseTransform, type TransformedListener } from './transform.ts'
