// What every front is given, and what it gives back.
import type { InferenceService } from '@consort/runtime'
import type { Logger } from '@consort/tensor'
import type { Tls } from './access/certificate.ts'
import type { Gate } from './access/gate.ts'
import type { DescriptorAllowance } from './allowance.ts'
import type { HeaderFilter } from './forwarding.ts'
import type { Address } from './listen.ts'
import type { LogControl } from './settings/log.ts'
import type { SharedMemory } from './shared-memory/registry.ts'

export interface FrontOptions {
  /** All get the same port. Of several, one whose address family the machine lacks is skipped. */
  readonly hosts: readonly string[]
  /** 0 takes a free one. */
  readonly port: number
  /** Whether other servers may listen on it too. The kernel then deals connections out among them. */
  readonly reusePort?: boolean
  /** Without it, connections are plain. */
  readonly tls?: Tls | undefined
  /** Without it, any client may make any call. */
  readonly gate?: Gate | undefined
  /** The DNS names that HTTP requests may be for, in lower case. Each is a name, `*.` and a name, or `*`. */
  readonly allowedHosts?: readonly string[] | undefined
  readonly serverName: string
  readonly serverVersion: string
  /** Whether the server is ready only when all its models are. */
  readonly strictReadiness: boolean
  /** How long a client may send nothing of its request, or read nothing of its response. */
  readonly stallTimeoutMs: number
  /** On this port. Past it, only questions of health are answered. */
  readonly maxConnections?: number
  /** Shared by all ports. Without it, descriptors are taken to be plenty. */
  readonly allowance?: DescriptorAllowance
  /** Without it, clients cannot use shared memory. */
  readonly sharedMemory?: SharedMemory
  /** Whether a load call may bring code. */
  readonly allowsCodeUpload?: boolean | undefined
  /** Which headers become parameters. Without it, none do. */
  readonly forwardsHeader?: HeaderFilter
  readonly log: Logger
  readonly logControl: LogControl
}

/** What every handler can reach. */
export interface FrontContext<Options extends FrontOptions = FrontOptions> {
  readonly service: InferenceService
  readonly options: Options
}

export interface Front {
  readonly addresses: readonly Address[]
  /** Hears that the service has begun to drain, and that `close` comes in `noticeMs` at the earliest. */
  drain?(noticeMs: number): void
  /** Stops accepting, ends idle connections and streams, lets running requests answer, then resolves. */
  close(): Promise<void>
  /** Ends every connection now. */
  destroy(): void
}
