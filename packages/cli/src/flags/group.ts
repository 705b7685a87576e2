import type { RuntimeOptions } from '@consort/runtime'
import type { FrontOptions, GrpcOptions, HttpOptions } from '@consort/server'
import type { Command } from 'commander'

/** Flags that belong together, and the options that they stand for. Where Triton has a flag, the syntax is its. */
export interface FlagGroup<Flags> {
  /** The heading in --help. */
  readonly title: string
  declare(command: Command): void
  /** What was given and does nothing. */
  warnings?(flags: Flags): string[]
  runtime?(flags: Flags): Partial<RuntimeOptions>
  /** For both HTTP and gRPC. */
  front?(flags: Flags): Partial<FrontOptions>
  http?(flags: Flags): Partial<HttpOptions>
  grpc?(flags: Flags): Partial<GrpcOptions>
}
