import { Option } from 'commander'
import { DEFAULT_LOAD_TIMEOUT_MS } from '@consort/runtime'
import { boolean, integer, nonEmpty, repeated } from '../values.ts'
import type { FlagGroup } from './group.ts'

const MODES = ['none', 'poll', 'explicit'] as const

export interface ControlFlags {
  readonly modelControlMode?: (typeof MODES)[number]
  readonly loadModel?: string[]
  readonly repositoryPollSecs?: number
  readonly allowCodeUpload?: boolean
  readonly watch?: boolean
  readonly modelConfigName?: string
  readonly modelLoadThreadCount?: number
  readonly modelLoadTimeoutSecs?: number
  readonly modelLoadRetryCount: number
}

export const controlFlags: FlagGroup<ControlFlags> = {
  title: 'Model control',
  declare: (command) =>
    command
      .addOption(new Option('--model-control-mode <mode>', 'when models load (default: none)').choices(MODES))
      .option('--load-model <name>', 'a model to start with in explicit mode, or *; may be repeated', repeated)
      .option('--allow-code-upload [bool]', 'let load calls bring Python or JavaScript models', boolean)
      .option('--repository-poll-secs <n>', 'time between polls (default: 15)', integer(0, 2 ** 31 - 1))
      .option('--watch', 'reload a model when its files are saved')
      .option('--model-config-name <name>', 'prefer configs/NAME.pbtxt to config.pbtxt', nonEmpty)
      .option('--model-load-thread-count <n>', 'how many models load at once (default: 4)', integer(1, 1024))
      .option(
        '--model-load-timeout-secs <secs>',
        'how long a model may take to load; 0 is for ever',
        integer(0, 2_000_000),
        DEFAULT_LOAD_TIMEOUT_MS / 1000,
      )
      .option('--model-load-retry-count <n>', 'further tries for a model that fails to load', integer(0, 1024), 0),
  warnings: ({ repositoryPollSecs, modelControlMode, watch }) =>
    repositoryPollSecs !== undefined && (watch || modelControlMode !== 'poll')
      ? [`--repository-poll-secs has no effect ${watch ? 'with --watch' : 'without --model-control-mode=poll'}`]
      : [],
  front: (flags) => ({ allowsCodeUpload: flags.allowCodeUpload }),
  runtime: (flags) => ({
    modelControlMode: flags.modelControlMode,
    loadModels: flags.loadModel,
    repositoryPollMs: flags.repositoryPollSecs && flags.repositoryPollSecs * 1000,
    watch: flags.watch,
    modelConfigName: flags.modelConfigName,
    modelLoadThreadCount: flags.modelLoadThreadCount,
    modelLoadTimeoutMs: flags.modelLoadTimeoutSecs && flags.modelLoadTimeoutSecs * 1000,
    modelLoadRetryCount: flags.modelLoadRetryCount,
  }),
}
