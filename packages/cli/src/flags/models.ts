import { Option } from 'commander'
import { boolean, nonEmpty, repeated, repositories } from '../values.ts'
import type { FlagGroup } from './group.ts'

export interface ModelFlags {
  readonly model?: string[]
  readonly modelRepository?: string[]
  readonly modelStore?: string[]
  readonly exitOnError: boolean
  readonly disableAutoCompleteConfig?: boolean
  readonly strictModelConfig?: boolean
  readonly python?: string
}

export const modelFlags: FlagGroup<ModelFlags> = {
  title: 'Models',
  declare: (command) =>
    command
      .option('--model <source>', 'hub id, downloaded hub folder or GGUF file; may be repeated', repeated)
      .option('--model-repository <dir>', 'folder with a subfolder for each model; may be repeated', repositories)
      .addOption(new Option('--model-store <dir>').argParser(repositories).hideHelp())
      .option('--exit-on-error <bool>', 'stop if any model fails to load', boolean, true)
      .option('--disable-auto-complete-config', 'do not complete configs from ONNX files')
      .addOption(new Option('--strict-model-config <bool>').argParser(boolean).hideHelp())
      .option('--python <path>', 'interpreter or virtual environment for Python models (default: python3)', nonEmpty),
  runtime: (flags) => ({
    exitOnError: flags.exitOnError,
    python: flags.python,
    autoCompleteConfig: !flags.disableAutoCompleteConfig && !flags.strictModelConfig,
  }),
}
