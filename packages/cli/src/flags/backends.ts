import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { findBackend } from '@consort/backends'
import { InvalidArgumentError } from 'commander'
import { integer, nonEmpty } from '../values.ts'
import type { FlagGroup } from './group.ts'

interface Setting {
  /** Undefined for a setting of every backend. */
  readonly backend: string | undefined
  readonly key: string
  readonly value: string
}

export interface BackendFlags {
  readonly backendConfig?: readonly Setting[]
  readonly backendDirectory?: string
}

const BATCH_SIZE = 'default-max-batch-size'
const batchSize = integer(0, 2 ** 31 - 1)

const ONE_POOL = "ONNX models share one pool of threads, unless their configs' parameters ask for their own"
const ONE_ARENA = "Python's tensors are in the arena with all others, within --memory-budget"
/** Why each of Triton's other keys does nothing here. */
const IGNORED_KEYS = new Map(
  Object.entries({
    [BATCH_SIZE]: 'only the configs of ONNX models take it',
    'enable-global-threadpool': ONE_POOL,
    intra_op_thread_count: ONE_POOL,
    inter_op_thread_count: ONE_POOL,
    'shm-default-byte-size': ONE_ARENA,
    'shm-growth-byte-size': ONE_ARENA,
    'shm-region-prefix-name': ONE_ARENA,
    'thread-pool-size': "a Python model's calls to other models need no pool of threads",
    'stub-timeout-seconds': "a Python model's limit is its parameter execution_timeout_ms",
  }),
)

export const backendFlags: FlagGroup<BackendFlags> = {
  title: 'Models',
  declare: (command) =>
    command
      .option('--backend-directory <dir>', 'folder in which each NAME/model.py is a backend', nonEmpty)
      .option('--backend-config <key=value>', `${BATCH_SIZE}=N, for completed configs`, addSetting),
  warnings({ backendConfig = [], backendDirectory }) {
    const warnings = backendConfig
      .filter((setting) => !isBatchSize(setting))
      .map((setting) => `--backend-config=${nameOf(setting)} has no effect: ${whyIgnored(setting, backendDirectory)}`)
    if (backendDirectory !== undefined && !existsSync(backendDirectory)) {
      warnings.push(`--backend-directory has no effect: ${backendDirectory} does not exist`)
    }
    return [...new Set(warnings)]
  },
  runtime({ backendConfig = [], backendDirectory }) {
    const sizes = backendConfig.filter(isBatchSize)
    const chosen = sizes.findLast(({ backend }) => backend !== undefined) ?? sizes.at(-1)
    return { backendDirectory, defaultMaxBatchSize: chosen && Number(chosen.value) }
  },
}

function addSetting(text: string, earlier: readonly Setting[] = []): Setting[] {
  const [, backend, key, value] = /^(?:([^,=]+),)?([^,=]+)=(.*)$/.exec(text) ?? []
  if (key === undefined || value === undefined) throw new InvalidArgumentError('Use KEY=VALUE or BACKEND,KEY=VALUE.')
  if (key === BATCH_SIZE) batchSize(value)
  return [...earlier, { backend, key, value }]
}

function isBatchSize({ backend = 'onnxruntime', key }: Setting): boolean {
  return backend === 'onnxruntime' && key === BATCH_SIZE
}

function nameOf({ backend, key }: Setting): string {
  return backend === undefined ? key : `${backend},${key}`
}

function whyIgnored({ backend, key }: Setting, directory: string | undefined): string {
  const exists = (name: string) => findBackend(name) || (directory && existsSync(join(directory, name, 'model.py')))
  if (backend !== undefined && !exists(backend)) return `there is no backend '${backend}'`
  return IGNORED_KEYS.get(key) ?? 'no backend has that setting'
}
