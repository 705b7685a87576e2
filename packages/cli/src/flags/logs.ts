import { LOG_FORMATS, type LogSettings } from '@consort/server'
import { Option } from 'commander'
import { boolean, nonEmpty, verbosity } from '../values.ts'
import type { FlagGroup } from './group.ts'

export interface LogFlags {
  readonly logVerbose: number
  readonly logInfo: boolean
  readonly logWarning: boolean
  readonly logError: boolean
  readonly logFormat: LogSettings['log_format']
  readonly logFile?: string
}

export const logFlags: FlagGroup<LogFlags> = {
  title: 'Logs',
  declare: (command) =>
    command
      .option('--log-verbose <level>', '1 or more adds debug lines', verbosity, 0)
      .option('--log-info <bool>', 'write lines of this level', boolean, true)
      .option('--log-warning <bool>', 'the same', boolean, true)
      .option('--log-error <bool>', 'the same', boolean, true)
      .addOption(new Option('--log-format <format>', 'how times are written').choices(LOG_FORMATS).default('default'))
      .option('--log-file <path>', 'write JSON lines here in place of standard error', nonEmpty),
}
