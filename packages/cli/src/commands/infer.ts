import { InvalidArgumentError, Option, type Command } from 'commander'
import { deviceFlags, type DeviceFlags } from '../flags/devices.ts'
import { addInputFlags, type InputFlags } from '../inputs/flags.ts'
import { decimal, integer, nonEmpty, repeated, repositories } from '../values.ts'
import { addTlsFlags, CONNECTION_HELP, type ConnectionFlags } from './connection-flags.ts'

type Pairs = readonly (readonly [string, string])[]

export interface InferFlags extends InputFlags, DeviceFlags, ConnectionFlags {
  readonly url: string
  readonly modelRepository?: string[]
  readonly loadModel?: string[]
  readonly python?: string
  readonly backendDirectory?: string
  readonly modelVersion?: number
  readonly parameter?: Pairs
  readonly sequenceId?: string
  readonly sequenceStart?: boolean
  readonly sequenceEnd?: boolean
  readonly timeout?: number
  readonly output?: string[]
  readonly topK?: number
  readonly json?: boolean
  readonly save?: string
  readonly explain?: boolean
}

const EXAMPLES = `
${CONNECTION_HELP}

Examples:
  consort infer text_embedding -i 'What a day' --explain
  consort infer classifier --random --top-k 3 --model-repository ./models`

/** The manual has them. */
const RARE_FLAGS = ['--strict-devices', '--cpu-workers', '--merge-steps', '--backend-directory']

export function addInfer(program: Command): void {
  const infer = addInputFlags(program.command('infer <model>'))
    .description('send one request to a server, or to a repository')
    .addOption(new Option('-u, --url <url>', 'the server').default('localhost:8000').conflicts('modelRepository'))
    .addOption(
      new Option('-H, --header <name:value>', 'an HTTP header').argParser(pairs(':')).conflicts('modelRepository'),
    )
    .option('--model-repository <dir>', 'run the model here, with no server', repositories)
    .option('--load-model <name>', 'load this model too', repeated)
    .option('--python <path>', 'interpreter for Python models', nonEmpty)
    .option('--backend-directory <dir>', 'folder in which each NAME/model.py is a backend', nonEmpty)
  addTlsFlags(infer)
  deviceFlags.declare(infer)
  for (const option of infer.options) if (RARE_FLAGS.includes(option.long!)) option.hideHelp()

  infer
    .option('--model-version <n>', 'by default the highest', integer(0, Number.MAX_SAFE_INTEGER))
    .option('-p, --parameter <name=value>', 'a parameter for the model', pairs('='))
    .option('--sequence-id <id>', "the request's sequence", nonEmpty)
    .option('--sequence-start', 'it is the first of its sequence')
    .option('--sequence-end', 'it is the last')
    .option('--timeout <secs>', 'give up after this long', seconds)
    .option('-o, --output <name>', 'only this output or inner tensor', repeated)
    .option('--top-k <k>', 'the best classes in place of scores', integer(1, 2 ** 16))
    .option('--json', 'every value, as a line for each response')
    .option('--save <dir>', 'write the outputs as .npy files', nonEmpty)
    .option('--explain', "show each step's wait and compute time")
    .addHelpText('after', EXAMPLES)
    .action(async (model: string, flags: InferFlags) => {
      const { run } = await import('../infer/run.ts')
      process.exitCode = await run(model, flags)
    })
}

export function pairs(separator: string): (text: string, earlier?: Pairs) => Pairs {
  return (text, earlier = []) => {
    const at = text.indexOf(separator)
    if (at < 1) throw new InvalidArgumentError(`Use NAME${separator}VALUE.`)
    return [...earlier, [text.slice(0, at), text.slice(at + 1)]]
  }
}

function seconds(text: string): number {
  if (decimal(text) > 0 && decimal(text) <= 2_000_000) return decimal(text)
  throw new InvalidArgumentError('Use a number of seconds above 0, and at most 2000000.')
}
