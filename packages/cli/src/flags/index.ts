// The flags of `consort serve`. A feature adds its group to the list below.
import type { Command } from 'commander'
import { accessFlags } from './access.ts'
import { backendFlags } from './backends.ts'
import { cacheFlags } from './cache.ts'
import { clientFlags } from './clients.ts'
import { controlFlags } from './control.ts'
import { deviceFlags } from './devices.ts'
import { drainFlags } from './drain.ts'
import type { FlagGroup } from './group.ts'
import { grpcFlags } from './grpc.ts'
import { httpFlags } from './http.ts'
import { ignoredFlags } from './ignored.ts'
import { limitFlags } from './limits.ts'
import { logFlags } from './logs.ts'
import { metricsFlags } from './metrics.ts'
import { modelFlags } from './models.ts'
import { refusedFlags } from './refused.ts'
import { serverFlags } from './server.ts'
import { tlsFlags } from './tls.ts'
import { traceFlags } from './tracing.ts'

const GROUPS = [
  modelFlags,
  controlFlags,
  backendFlags,
  serverFlags,
  httpFlags,
  grpcFlags,
  tlsFlags,
  accessFlags,
  clientFlags,
  deviceFlags,
  limitFlags,
  drainFlags,
  cacheFlags,
  logFlags,
  traceFlags,
  metricsFlags,
  ignoredFlags,
  refusedFlags,
] as const

type FlagsOfAll<Groups> = Groups extends readonly [FlagGroup<infer First>, ...infer Rest]
  ? First & FlagsOfAll<Rest>
  : unknown
export type ServeFlags = FlagsOfAll<typeof GROUPS>

type Part = 'runtime' | 'front' | 'http' | 'grpc'
type OptionsOf<P extends Part> = ReturnType<Required<FlagGroup<ServeFlags>>[P]>

const groups: readonly FlagGroup<ServeFlags>[] = GROUPS

export function addServeFlags(command: Command): Command {
  for (const group of groups) group.declare(command.optionsGroup(`${group.title}:`))
  return command
}

/** What all the groups ask of one part of the server. */
export function optionsFor<P extends Part>(part: P, flags: ServeFlags): OptionsOf<P> {
  return Object.assign({}, ...groups.map((group) => group[part]?.(flags))) as OptionsOf<P>
}

export function flagWarnings(flags: ServeFlags): string[] {
  return groups.flatMap((group) => group.warnings?.(flags) ?? [])
}
