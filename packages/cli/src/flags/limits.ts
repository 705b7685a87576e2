import { SMALLEST_BUDGET_BYTES } from '@consort/runtime'
import { byteSize, integer } from '../values.ts'
import type { FlagGroup } from './group.ts'

const seconds = (least: number) => integer(least, 2_000_000)

export interface LimitFlags {
  readonly memoryBudget?: number
  readonly stallTimeoutSecs: number
  readonly exitTimeoutSecs: number
}

export const limitFlags: FlagGroup<LimitFlags> = {
  title: 'Limits',
  declare: (command) =>
    command
      .option(
        '--memory-budget <size>',
        'bound on tensor memory (default: a quarter of memory)',
        byteSize(SMALLEST_BUDGET_BYTES),
      )
      .option('--stall-timeout-secs <secs>', 'drop a client that stops reading or sending', seconds(1), 30)
      .option('--exit-timeout-secs <secs>', 'how long requests may finish after SIGTERM', seconds(0), 30),
  runtime: (flags) => ({ memoryBudget: flags.memoryBudget, stallTimeoutMs: flags.stallTimeoutSecs * 1000 }),
}
