import type { Command } from 'commander'
import type { AddFlags } from '../add/run.ts'
import { nonEmpty } from '../values.ts'

const AFTER_HELP = `
It takes embedders, cross-encoders, text classifiers, image classifiers and chat models.

Example:
  consort add sentence-transformers/all-MiniLM-L6-v2 --model-repository ./models --as embedder`

export function addAdd(program: Command): void {
  program
    .command('add')
    .description("write a Hugging Face model's folders into a model repository")
    .argument('<source>', 'OWNER/NAME[:QUANTISATION][@REVISION] on the hub, a downloaded folder, or a GGUF file')
    .requiredOption('--model-repository <dir>', 'folder that gets the model; it is made if need be', nonEmpty)
    .option('--as <name>', "the model's name (default: the last part of the source)", nonEmpty)
    .option('--python <path>', 'interpreter or virtual environment for an export (default: python3)', nonEmpty)
    .addHelpText('after', AFTER_HELP)
    .action(async (source: string, flags: AddFlags) => {
      const { add } = await import('../add/run.ts')
      process.exitCode = await add(source, flags)
    })
}
