import { createRequire } from 'node:module'
import { messageOf } from '@consort/tensor'
import { Command } from 'commander'
import { spellOut } from './arguments.ts'
import { addAdd } from './commands/add.ts'
import { addBench } from './commands/bench.ts'
import { addCheck } from './commands/check.ts'
import { addDoctor } from './commands/doctor.ts'
import { addGraph } from './commands/graph.ts'
import { addInfer } from './commands/infer.ts'
import { addInstallCuda } from './commands/install-cuda.ts'
import { addInstallLlama } from './commands/install-llama.ts'
import { addServe } from './commands/serve.ts'
import { takeSecrets } from './environment.ts'

// This file runs from the bundle, in dist/lib.
const { version } = createRequire(import.meta.url)('../../package.json') as { version: string }

const AFTER_HELP = `
Flags with no command in front are those of 'serve'.

Example:
  consort check ./models && consort serve --model-repository ./models`

takeSecrets()

const program = new Command('consort')
  .description('Serves pipelines of models from a Triton model repository.')
  .version(version)
  .addHelpText('after', AFTER_HELP)
  .showHelpAfterError('Add --help to see the flags.')

const serve = addServe(program, version)
addAdd(program)
addInfer(program)
addBench(program)
addCheck(program)
addGraph(program)
addDoctor(program, version)
addInstallCuda(program)
addInstallLlama(program)

await program.parseAsync(spellOut(process.argv.slice(2), serve), { from: 'user' }).catch((error: unknown) => {
  console.error(`error: ${messageOf(error)}`)
  process.exitCode = 1
})
