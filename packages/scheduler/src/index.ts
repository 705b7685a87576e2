export * from './backend.ts'
export { Budget, REQUEST_COST_BYTES } from './budget.ts'
export { digestOf } from './cache/key.ts'
export { ResponseCache } from './cache/response-cache.ts'
export { allReady, CANCELLED, discard, isResumed, timedOut } from './call.ts'
export type { Call, CallFailure, Caller, Link, Response, Servable, Submitted } from './call.ts'
export type * from './clock.ts'
export type * from './context.ts'
export { DeadlockWatch, type Wait } from './deadlock.ts'
export { Ensemble, type FindModel } from './ensemble/ensemble.ts'
export { submitForHost } from './gpu/delivery.ts'
export { areOnHost, lossOf, Transfers, type CopyListener, type GpuCopier } from './gpu/transfers.ts'
export { SCHEDULER_LIMITS, type SchedulerLimits } from './limits.ts'
export type { ListNode } from './list.ts'
export {
  checkRequestOptions,
  checkResponseParameters,
  limitError,
  MAX_ID_CHARACTERS,
  metadataBytes,
} from './metadata.ts'
export { Overload, type OverloadState } from './overload.ts'
export { Copies, type CopyContext, type Offload } from './offload.ts'
export { callDetached, refuseCall } from './queue/detached-call.ts'
export { ModelQueue } from './queue/model-queue.ts'
export * from './reshape.ts'
export { controlsFor } from './sequence/controls.ts'
export { SequenceQueue } from './sequence/sequence-queue.ts'
export type { Sequences } from './sequence/sequences.ts'
export { atStep, type Span, type TensorCopy, type TensorPlace, type WaitKind } from './span.ts'
export { StallWatch } from './stall.ts'
export { addTimes, NO_COMPUTE, totalUs, type ComputeTimes, type LatencyObserver } from './statistics.ts'
export type { RequestGroup, Ticket } from './ticket.ts'
export { checkInputs, rowsOf } from './validate.ts'
