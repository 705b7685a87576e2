import { InvalidArgumentError, Option } from 'commander'
import { boolean, integer, nonEmpty, repeated } from '../values.ts'
import type { FlagGroup } from './group.ts'

export interface ModelFlags {
  readonly modelRepository?: string[]
  readonly modelStore?: string[]
  readonly exitOnError: boolean
  readonly disableAutoCompleteConfig?: boolean
  readonly strictModelConfig?: boolean
  readonly backendConfig?: BackendConfig
  readonly python?: string
}

interface BackendConfig {
  readonly defaultMaxBatchSize?: number
  readonly ignored: readonly string[]
}

export const modelFlags: FlagGroup<ModelFlags> = {
  title: 'Models',
  declare: (command) =>
    command
      .option('--model-repository <dir>', 'folder with a subfolder for each model; may be repeated', repeated)
      .addOption(new Option('--model-store <dir>').argParser(repeated).hideHelp())
      .option('--exit-on-error <bool>', 'stop if any model fails to load', boolean, true)
      .option('--disable-auto-complete-config', 'do not complete configs from ONNX files')
      .addOption(new Option('--strict-model-config <bool>').argParser(boolean).hideHelp())
      .option('--backend-config <key=value>', 'default-max-batch-size=N, for completed configs', backendConfig)
      .option('--python <path>', 'interpreter or virtual environment for Python models (default: python3)', nonEmpty),
  warnings: (flags) =>
    (flags.backendConfig?.ignored ?? []).map((setting) => `--backend-config=${setting} has no effect`),
  runtime: (flags) => ({
    exitOnError: flags.exitOnError,
    python: flags.python,
    autoCompleteConfig: !flags.disableAutoCompleteConfig && !flags.strictModelConfig,
    defaultMaxBatchSize: flags.backendConfig?.defaultMaxBatchSize,
  }),
}

function backendConfig(text: string, earlier: BackendConfig = { ignored: [] }): BackendConfig {
  const [, backend = 'onnxruntime', key, value] = /^(?:([^,=]+),)?([^,=]+)=(.*)$/.exec(text) ?? []
  if (value === undefined) throw new InvalidArgumentError('Use KEY=VALUE or BACKEND,KEY=VALUE.')
  if (backend !== 'onnxruntime' || key !== 'default-max-batch-size')
    return { ...earlier, ignored: [...earlier.ignored, text] }
  return { ...earlier, defaultMaxBatchSize: integer(0, 2 ** 31 - 1)(value) }
}
