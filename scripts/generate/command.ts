import { Command, InvalidArgumentError, Option } from 'commander'
import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { DATA_TYPES } from '../onnx/tensor.ts'
import { SEQUENCE_IDS, STRATEGIES } from './accumulator.ts'
import { KINDS, LAYOUTS } from './layouts.ts'
import { DEFAULTS, type GenerateOptions } from './options.ts'
import { generateRepository } from './repository.ts'

const STEPS_HELP = `
A steps file is a JSON list. Maps go from the step model's tensors to the ensemble's:
  [{ "model": "adder", "inputs": { "INPUT0": "x", "INPUT1": "x" }, "outputs": { "OUTPUT0": "twice" } }]
The models adder, subtractor, identity and accumulator are generated; any other must be in the folder.`

export function runCommand(): void {
  const command: Command = new Command('generate')
    .description('Write an ensemble, and its step models, into a model repository.')
    .argument('<folder>', 'the repository; made if it is missing', userPath)
    .addOption(new Option('--kind <kind>', 'what it computes').choices(KINDS).default(DEFAULTS.kind))
    .addOption(new Option('--layout <layout>', 'how its steps are wired').choices(LAYOUTS).default(DEFAULTS.layout))
    .option('--steps <file>', 'wire these steps instead (see below)', readSteps)
    .addOption(new Option('--datatype <type>', 'of every tensor').choices(DATA_TYPES).default(DEFAULTS.datatype))
    .option<readonly number[]>('--dims <sizes>', 'without the batch axis, as in 4,-1', integers, DEFAULTS.dims)
    .option('--output-dims <sizes>', 'reshape the outputs to these', integers)
    .option('--max-batch-size <n>', '0 for no batch axis', integer, DEFAULTS.maxBatchSize)
    .addOption(
      new Option('--strategy <name>', "of the accumulator's sequence batcher")
        .choices(STRATEGIES)
        .default(DEFAULTS.strategy),
    )
    .addOption(
      new Option('--sequence-ids <kind>', 'that the accumulator takes')
        .choices(SEQUENCE_IDS)
        .default(DEFAULTS.sequenceIds),
    )
    .option('--version <n>', 'of every model', integer, DEFAULTS.version)
    .option('--name <name>', 'of the ensemble (default: ensemble_KIND)')
    .option('--suffix <text>', 'ends the default name and the names of the step models')
    .option('--force', 'write over other models of the same names')
    .addHelpText('after', STEPS_HELP)
    .parse()
  const folder: string = command.processedArgs[0]
  try {
    const { models } = generateRepository(folder, command.opts<GenerateOptions>())
    console.log(`Wrote ${models.join(', ')} to ${folder}`)
  } catch (error) {
    command.error(`error: ${(error as Error).message}`)
  }
}

/** `npm run` moves to the package's root, but a path means what it did where it was typed. */
function userPath(path: string): string {
  const { npm_lifecycle_event, INIT_CWD = '' } = process.env
  return resolve(npm_lifecycle_event === 'generate' ? INIT_CWD : '', path)
}

function readSteps(path: string): unknown {
  try {
    return JSON.parse(readFileSync(userPath(path), 'utf8'))
  } catch (error) {
    throw new InvalidArgumentError((error as Error).message)
  }
}

function integer(text: string): number {
  if (!/^\s*-?\d+\s*$/.test(text)) throw new InvalidArgumentError(`"${text}" is not an integer.`)
  return Number(text)
}

function integers(text: string): number[] {
  return text.split(',').map(integer)
}
