// The flags of `serve` that change how a repository reads, for the commands that only read one.
import type { InspectOptions } from '@consort/runtime'
import { Command } from 'commander'
import { backendFlags } from '../flags/backends.ts'
import { cacheFlags } from '../flags/cache.ts'
import { controlFlags } from '../flags/control.ts'
import type { ServeFlags } from '../flags/index.ts'
import { modelFlags } from '../flags/models.ts'

const GROUPS = [modelFlags, controlFlags, backendFlags, cacheFlags]
const NAMES = [
  'disable-auto-complete-config',
  'strict-model-config',
  'model-config-name',
  'backend-config',
  'backend-directory',
  'python',
  'cache-config',
  'response-cache-byte-size',
]

export function addReadingFlags(command: Command): Command {
  const all = new Command()
  for (const group of GROUPS) group.declare(all)
  command.optionsGroup("As for 'serve':")
  for (const option of all.options) if (NAMES.includes(option.name())) command.addOption(option)
  return command
}

export function inspectOptions(modelRepository: readonly string[], flags: ServeFlags): InspectOptions {
  return Object.assign({ modelRepository }, ...GROUPS.map((group) => group.runtime!(flags))) as InspectOptions
}
