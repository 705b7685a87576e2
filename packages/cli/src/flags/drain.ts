import { integer } from '../values.ts'
import type { FlagGroup } from './group.ts'

const seconds = integer(0, 2_000_000)
const DEFAULT_SEQUENCES_SECS = 30

export interface DrainFlags {
  readonly drainSecs: number
  readonly drainSequencesSecs?: number
}

export interface DrainTimes {
  /** How long load balancers get to notice that the server is not ready. */
  readonly noticeMs: number
  /** How much longer live sequences may take. */
  readonly sequencesMs: number
}

export const drainFlags: FlagGroup<DrainFlags> = {
  title: 'Drain',
  declare: (command) =>
    command
      .option('--drain-secs <secs>', 'after SIGTERM, report not ready and go on serving this long', seconds, 0)
      .option(
        '--drain-sequences-secs <secs>',
        `then go on for up to this long while a sequence is live (default: ${DEFAULT_SEQUENCES_SECS} with --drain-secs, or else --exit-timeout-secs)`,
        seconds,
      ),
  // Closing gRPC connections without loss costs each call some time, so it is for a drain that was asked for.
  grpc: ({ drainSecs, drainSequencesSecs = 0 }) => ({ hasDrain: drainSecs + drainSequencesSecs > 0 }),
}

/** Nothing if the flags ask for no drain. */
export function drainTimes(flags: DrainFlags & { readonly exitTimeoutSecs: number }): DrainTimes | undefined {
  const { drainSecs, drainSequencesSecs, exitTimeoutSecs } = flags
  const sequencesSecs = drainSequencesSecs ?? (drainSecs > 0 ? DEFAULT_SEQUENCES_SECS : exitTimeoutSecs)
  return drainSecs + sequencesSecs > 0 ? { noticeMs: drainSecs * 1000, sequencesMs: sequencesSecs * 1000 } : undefined
}
