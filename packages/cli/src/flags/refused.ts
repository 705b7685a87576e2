// Triton's flags that ask for what Consort lacks, where going on without it would not be safe.
import { Option } from 'commander'
import type { FlagGroup } from './group.ts'

export const refusedFlags: FlagGroup<object> = {
  title: 'Refused',
  declare(command) {
    command.addOption(new Option('--model-control-mode <mode>').choices(['none']).hideHelp())
    command.addOption(new Option('--rate-limit <mode>').choices(['off']).hideHelp())
  },
}
