import { createRequire } from 'node:module'
import { CUDA_PROVIDER_PATH, hasCudaProvider, installCudaProvider } from '@consort/backends'
import { messageOf } from '@consort/tensor'
import { Command } from 'commander'
import { spellOut } from './arguments.ts'
import { addServeFlags, flagWarnings, type ServeFlags } from './flags/index.ts'
import { createLog } from './log.ts'
import { serve } from './serve.ts'

// This file runs from the bundle, in dist/lib.
const { version } = createRequire(import.meta.url)('../../package.json') as { version: string }

const program = new Command('consort')
  .description('Serves pipelines of models from a Triton model repository.')
  .version(version)
  .addHelpText('after', "\nFlags with no command in front are those of 'serve'; see consort serve --help.")
  .showHelpAfterError('Add --help to see the flags.')

const serveCommand = addServeFlags(program.command('serve'))
  .description('load a model repository and serve it over HTTP and gRPC')
  .addHelpText('after', '\nExample:\n  consort serve --model-repository ./models --http-port 8000')
  .action(async (flags: ServeFlags, command: Command) => {
    const repositories = [...(flags.modelRepository ?? []), ...(flags.modelStore ?? [])]
    if (repositories.length === 0) command.error('error: --model-repository <dir> is required')
    if (!flags.allowHttp && !flags.allowGrpc) command.error('error: --allow-http and --allow-grpc are both off')
    const log = await createLog(flags)
    for (const warning of flagWarnings(flags)) log.warn({}, warning)
    process.exitCode = await serve(repositories, flags, version, log)
  })

program
  .command('install-cuda')
  .description("fetch ONNX Runtime's CUDA provider, which ONNX models need on a GPU")
  .action(async () => {
    if (!hasCudaProvider()) await installCudaProvider()
    console.log(`The CUDA provider is at ${CUDA_PROVIDER_PATH}`)
  })

await program.parseAsync(spellOut(process.argv.slice(2), serveCommand), { from: 'user' }).catch((error: unknown) => {
  console.error(`error: ${messageOf(error)}`)
  process.exitCode = 1
})
