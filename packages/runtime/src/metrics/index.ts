import type { Backends } from '@consort/backends'
import type { MetricFamily } from '@consort/protocol'
import type { ModelVersion } from '../model-version.ts'
import {
  batchFamilies,
  deviceFamilies,
  ensembleFamilies,
  gpuFamilies,
  memoryFamilies,
  sequenceFamilies,
  type Memory,
} from './consort.ts'
import type { LatencySettings } from './latencies.ts'
import { tritonFamilies } from './triton.ts'

/** Read from what is loaded now, so a version's series come and go with it, and nothing has to be registered. */
export function readMetrics(
  models: readonly ModelVersion[],
  backends: Backends,
  memory: Memory,
  latencies: LatencySettings,
): MetricFamily[] {
  return [
    ...tritonFamilies(models, latencies),
    ...ensembleFamilies(models),
    ...batchFamilies(models),
    ...sequenceFamilies(models),
    ...memoryFamilies(memory),
    ...gpuFamilies(memory),
    ...deviceFamilies(backends.workers),
    ...backends.metrics(),
  ]
}
