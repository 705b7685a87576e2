import type { Command } from 'commander'
import type { DoctorFlags } from '../doctor/run.ts'
import { nonEmpty } from '../values.ts'

const AFTER_HELP = `
The status is 1 if something has failed. What only some models need is a warning.

Example:
  consort doctor --python .venv`

export function addDoctor(program: Command, version: string): void {
  program
    .command('doctor')
    .description('try Node, Python, the devices and ONNX Runtime on this machine, and say how to fix each problem')
    .option('--python <path>', 'interpreter or virtual environment to try, which must then work', nonEmpty)
    .option('--json', 'write the report as JSON')
    .addHelpText('after', AFTER_HELP)
    .action(async (flags: DoctorFlags) => {
      process.exitCode = await (await import('../doctor/run.ts')).doctor(version, flags)
    })
}
