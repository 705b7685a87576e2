import { Option, type Command } from 'commander'
import type { ServeFlags } from '../flags/index.ts'
import type { GraphFlags } from '../graph/run.ts'
import { repositories } from '../values.ts'
import { addReadingFlags, inspectOptions } from './reading-flags.ts'

export function addGraph(program: Command): void {
  const command = program
    .command('graph')
    .description("draw an ensemble with its tensors' types and shapes, without loading any model")
    .argument('<dir>', 'the model repository', (text: string) => repositories(text))
    .argument('<ensemble>', "the ensemble's name")
    .addOption(new Option('--format <format>', 'how to draw it').choices(['text', 'mermaid', 'json']).default('text'))
    .option('--model-repository <dir>', 'another repository that has steps of it; may be repeated', repositories)
  addReadingFlags(command)
    .addHelpText('after', '\nExample:\n  consort graph ./models photo_labels --format mermaid')
    .action(async (directory: string[], name: string, flags: GraphFlags & ServeFlags) => {
      const { graph } = await import('../graph/run.ts')
      const directories = [...directory, ...(flags.modelRepository ?? [])]
      process.exitCode = await graph(inspectOptions(directories, flags), name, flags)
    })
}
