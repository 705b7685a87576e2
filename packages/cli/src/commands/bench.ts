import { InvalidArgumentError, Option, type Command } from 'commander'
import { addInputFlags, type InputFlags } from '../inputs/flags.ts'
import { decimal, integer, nonEmpty, repositories } from '../values.ts'
import { addTlsFlags, CONNECTION_HELP, type ConnectionFlags } from './connection-flags.ts'
import { pairs, type InferFlags } from './infer.ts'

type SharedFlags = Pick<InferFlags, 'url' | 'modelRepository' | 'python' | 'modelVersion' | 'parameter' | 'json'>

export interface BenchFlags extends InputFlags, SharedFlags, ConnectionFlags {
  readonly concurrency: readonly number[]
  readonly seconds: number
  readonly warmUp: number
  readonly timeLimit?: number
}

/** `serve` for as long as its standard input is open, and so no longer than its parent lives. */
export const CHILD_COMMAND = 'serve-for-bench'

const EXAMPLES = `
Inputs that are not given are random.
${CONNECTION_HELP}

Examples:
  consort bench text_embedding --model-repository ./models
  consort bench photo_labels --url localhost:8000 -i @cat.jpg --concurrency 1,8`

export function addBench(program: Command): void {
  const bench: Command = program
    .command('bench')
    .description('measure an ensemble against sequential calls, and find its slowest step')
    .usage('<model> [options] [-- serve flags]')
    .argument('<model>')
    .argument('[serve flags...]')
    .option('-u, --url <url>', 'the server', nonEmpty, 'localhost:8000')
    .option('-H, --header <name:value>', 'sent with every request; may be repeated', pairs(':'))
    .addOption(
      new Option('--model-repository <dir>', 'start a server for the run instead')
        .argParser(repositories)
        .conflicts(['url', 'header']),
    )
    .option('--python <path>', 'its interpreter for Python models', nonEmpty)
    .option('--model-version <n>', '(default: the highest)', integer(0, Number.MAX_SAFE_INTEGER))
    .addOption(new Option('--concurrency <list>', 'requests at once').argParser(levels).default([1, 4, 16], '1,4,16'))
    .option('--seconds <n>', 'for each way at each concurrency', seconds(0.01, 600), 3)
    .option('--warm-up <seconds>', 'for each way', seconds(0, 600), 3)
    .option('--time-limit <seconds>', 'stop there (default: 20 more than planned)', seconds(0.01, 86_400))
  addTlsFlags(bench)
  addInputFlags(bench)
    .option('-p, --parameter <name=value>', 'a request parameter; may be repeated', pairs('='))
    .option('--json', 'print the report as JSON')
    .addHelpText('after', EXAMPLES)
    .action(async (model: string, serveFlags: string[], flags: BenchFlags) => {
      if (serveFlags.length > 0 && !(flags.modelRepository && serveFlags[0]!.startsWith('-'))) {
        bench.error(
          `error: '${serveFlags[0]}' is one argument too many; flags for serve go after --, and need --model-repository`,
        )
      }
      if (flags.python && !flags.modelRepository) bench.error('error: --python needs --model-repository')
      process.exitCode = await (await import('../bench/run.ts')).bench(model, serveFlags, flags)
    })

  program
    .command(CHILD_COMMAND, { hidden: true })
    .argument('[flags...]')
    .action(async (flags: string[]) => {
      process.stdin.once('close', () => process.kill(process.pid, 'SIGTERM'))
      process.stdin.resume().unref()
      await program.parseAsync(['serve', ...flags], { from: 'user' })
    })
}

function levels(text: string): number[] {
  return [...new Set(text.split(/, ?/).map(integer(1, 4096)))].sort((a, b) => a - b)
}

function seconds(least: number, most: number): (text: string) => number {
  return (text) => {
    if (decimal(text) >= least && decimal(text) <= most) return decimal(text)
    throw new InvalidArgumentError(`Use a number from ${least} to ${most}.`)
  }
}
