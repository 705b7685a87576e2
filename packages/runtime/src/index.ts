export { Consort } from './api/consort.ts'
export { FEWEST_CPU_WORKERS, SMALLEST_BUDGET_BYTES, type ConsortOptions } from './options.ts'
export { RepositoryError, Runtime } from './runtime.ts'
export type * from './service.ts'
