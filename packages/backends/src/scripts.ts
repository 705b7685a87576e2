// What the backends that run a user's code have in common.
import { readFile } from 'node:fs/promises'
import { Parameters, type ConfigDraft, type ConfigMessage, type Report } from '@consort/config'
import type { ExecutionSettings, ReplicaSpec } from '@consort/workers'
import type { BackendDefinition, ModelLoad } from './definition.ts'
import { formatDevice } from './devices/device.ts'
import type { PlacedInstance } from './devices/placement.ts'

const MAX_CONCURRENCY = 1024

export const SCRIPT = {
  devices: 'any',
  cpuInstances: 1,
  runsCode: true,
  isGuessed: true,
  check(message: ConfigMessage, report: Report): void {
    const parameters = new Parameters(message.parameters)
    readSettings(parameters, false)
    parameters.report(report, 'a script', 'are passed on')
  },
} satisfies Partial<BackendDefinition>

/** A model that `overlaps` by nature has the highest concurrency, unless it names another. */
export function executionSettings(draft: ConfigDraft, overlaps = false): ExecutionSettings {
  return readSettings(new Parameters(draft.source.message.parameters), overlaps)
}

function readSettings(parameters: Parameters, overlaps: boolean): ExecutionSettings {
  return {
    concurrency: parameters.count('max_concurrent_executions', 1, MAX_CONCURRENCY) ?? (overlaps ? MAX_CONCURRENCY : 1),
    timeoutMs: parameters.count('execution_timeout_ms', 0, 2 ** 31) ?? 0,
  }
}

/** An instance in a process of its own, but for how that is started. `source` is what its backend's code is told. */
export function scriptReplica(
  { draft, version, checkUnchanged }: ModelLoad,
  { device }: PlacedInstance,
  source: unknown,
): Omit<ReplicaSpec, 'program' | 'module'> {
  return {
    label: `${draft.name}:${version}`,
    backend: draft.backend!,
    device: formatDevice(device),
    runsOn: 'own process',
    instances: 1,
    source: () => checkUnchanged().then(() => source),
  }
}

/** Empty for a package. */
export function readCode(path: string): Promise<string> {
  return readFile(path, 'utf8').catch((error: NodeJS.ErrnoException) => {
    if (error.code !== 'EISDIR') throw error
    return ''
  })
}
