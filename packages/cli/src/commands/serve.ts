import { Help, type Command } from 'commander'
import { addServeFlags, flagWarnings, type ServeFlags } from '../flags/index.ts'

/** What `--help` shows. */
const FIRST_FLAGS = new Set([
  '--model',
  '--model-repository',
  '--watch',
  '--python',
  '--host',
  '--http-port',
  '--grpc-port',
  '--debug-tensors',
  '--debug-errors',
  '--gpus',
  '--memory-budget',
  '--list-flags',
  '--help',
])

export function addServe(program: Command, version: string): Command {
  const serve: Command = addServeFlags(program.command('serve'))
    .description('load a model repository and serve it over HTTP and gRPC')
    .optionsGroup('Options:')
    .option('--list-flags', 'show every flag')
    .addHelpText('after', '\nExample:\n  consort serve --model-repository ./models --watch')
    .configureHelp({
      visibleOptions: (command) => new Help().visibleOptions(command).filter(({ long }) => FIRST_FLAGS.has(long!)),
      groupItems: (_, visible) => new Map(visible.length > 0 ? [['Options:', visible]] : []),
    })
    .on('option:list-flags', () => serve.configureHelp({}).help())

  return serve.action(async (flags: ServeFlags) => {
    const repositories = [...(flags.modelRepository ?? []), ...(flags.modelStore ?? [])]
    if (repositories.length === 0 && !flags.model)
      serve.error('error: --model-repository <dir> or --model <source> is required')
    if (!flags.allowHttp && !flags.allowGrpc) serve.error('error: --allow-http and --allow-grpc are both off')
    const [{ createLog }, { serve: run }] = await Promise.all([import('../log/index.ts'), import('../serve.ts')])
    const log = await createLog(flags)
    for (const warning of flagWarnings(flags)) log.warn({}, warning)
    await log.exit(await run(repositories, flags, version, log))
  })
}
