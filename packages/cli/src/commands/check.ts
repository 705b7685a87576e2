import type { Command } from 'commander'
import type { CheckFlags } from '../check/run.ts'
import type { ServeFlags } from '../flags/index.ts'
import { repeated, repositories } from '../values.ts'
import { addReadingFlags, inspectOptions } from './reading-flags.ts'

export function addCheck(program: Command): void {
  const command = program
    .command('check')
    .description("report a repository's errors and warnings, without loading any model")
    .argument('<dir...>', 'model repositories that are served together', repositories)
    .option('--strict', 'exit with status 1 on warnings too')
    .option('--allow <codes>', 'leave out these warnings, such as no-batcher,triton; may be repeated', repeated)
    .option('--all', 'show every warning in full, however many are alike')
    .option('--json', 'write the report as JSON')
  addReadingFlags(command)
    .addHelpText('after', '\nExample:\n  consort check ./models --strict --allow triton')
    .action(async (directories: string[], flags: CheckFlags & ServeFlags) => {
      const { check } = await import('../check/run.ts')
      process.exitCode = await check(inspectOptions(directories, flags), flags)
    })
}
