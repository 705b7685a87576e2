import type { Backends, DevicePolicy } from '@consort/backends'
import type { Diagnostic } from '@consort/config'
import type { SchedulerContext } from '@consort/scheduler'
import type { Logger } from '@consort/tensor'
import type { Catalog } from '../catalog.ts'

/** What loading needs from the runtime. */
export interface LoadContext {
  readonly catalog: Catalog
  readonly backends: Backends
  readonly scheduler: SchedulerContext
  readonly log: Logger
  readonly devices: DevicePolicy
  readonly autoComplete: boolean
  readonly defaultMaxBatchSize: number
  /** Gives up the load. */
  readonly signal?: AbortSignal
  /** The models that were asked for, whether or not they serve. */
  wantedNames(): string[]
  wasUnloaded(name: string): boolean
}

export type Report = (...diagnostics: Diagnostic[]) => void
