import type { InferenceService } from '@consort/runtime'
import type { Logger } from '@consort/tensor'

export interface HttpOptions {
  /** All get the same port. Of several, one whose address family the machine lacks is skipped. */
  readonly hosts: readonly string[]
  /** 0 takes a free one. */
  readonly port: number
  readonly serverName: string
  readonly serverVersion: string
  /** Whether the server is ready only when all its models are. */
  readonly strictReadiness: boolean
  /** Bounds a request's JSON, each tensor decoded from it, a raw body and a compressed body, before and after. */
  readonly maxInputBytes: number
  /** How long a client may send nothing of its body, or read nothing of its response. */
  readonly stallTimeoutMs: number
  readonly log: Logger
}

/** What every handler can reach. */
export interface Context {
  readonly service: InferenceService
  readonly options: HttpOptions
}
