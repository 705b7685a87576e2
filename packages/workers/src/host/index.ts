// For a backend's code in a Node host.
export { runBatch, type BatchRunner } from '../batch/run.ts'
export type { ModelSpec } from '../protocol/operations.ts'
export { libcFunction, trimHeap } from '../system.ts'
export type { ModelCalls } from './calls.ts'
export type * from './instance.ts'
export type { OpenRequest } from './requests.ts'
export type { Responses } from './responses.ts'
export type { StepRun } from './step-run.ts'
