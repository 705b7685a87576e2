// The series that only Consort has.
import type { MetricFamily } from '@consort/protocol'
import { Ensemble, SequenceQueue, type Budget } from '@consort/scheduler'
import type { Arena } from '@consort/tensor'
import type { GpuArenas, Workers } from '@consort/workers'
import type { ModelVersion } from '../model-version.ts'
import { familiesOver, labelsOf } from './table.ts'

export function ensembleFamilies(models: readonly ModelVersion[]): MetricFamily[] {
  const ensembles = models.flatMap((model) => {
    const { servable } = model.loaded
    if (!(servable instanceof Ensemble)) return []
    return { labels: labelsOf(model), ensemble: servable, queue: servable.statistics.totals().inference_stats.queue }
  })
  const steps = ensembles.flatMap(({ labels, ensemble }) =>
    ensemble.stepLoads().map(({ step, ...load }) => {
      return { ...load, labels: { ...labels, step: String(step.number), step_model: step.modelName } }
    }),
  )
  const [each, step] = [familiesOver(ensembles), familiesOver(steps)]
  // prettier-ignore
  return [
    each('gauge', 'consort_entrance_waiting_requests', 'Requests at the entrance', (row) => row.ensemble.statistics.pending),
    each('gauge', 'consort_ensemble_inflight_requests', 'Requests past the entrance', (row) => row.ensemble.entrance.inside.size),
    each('counter', 'consort_entrance_wait_seconds_total', 'Time that answered requests spent at the entrance', ({ queue }) => queue.ns / 1e9),
    step('gauge', 'consort_step_queue_depth', "A step's calls that wait for its permit or its model", (load) => load.waiting),
    step('gauge', 'consort_step_inflight_calls', "A step's calls that its model has taken", (load) => load.running),
    step('counter', 'consort_step_calls_total', "A step's calls that were answered", ({ tally }) => tally.answered),
    step('counter', 'consort_step_wait_seconds_total', "Time that a step's answered calls waited", ({ tally }) => tally.waitUs / 1e6),
  ]
}

export function batchFamilies(models: readonly ModelVersion[]): MetricFamily[] {
  const each = familiesOver(
    models.map((model) => ({ labels: labelsOf(model), count: model.loaded.servable.statistics.retriedBatches })),
  )
  const help = 'Batches that failed, and whose requests ran again one by one'
  return [each('counter', 'consort_batch_retries_total', help, ({ count }) => count || undefined)]
}

export function sequenceFamilies(models: readonly ModelVersion[]): MetricFamily[] {
  const each = familiesOver(
    models.flatMap((model) => {
      const { servable } = model.loaded
      return servable instanceof SequenceQueue ? { labels: labelsOf(model), sequences: servable.sequences } : []
    }),
  )
  return [
    each('gauge', 'consort_sequences_live', 'Sequences that hold a slot', ({ sequences }) => sequences.seated),
    each('gauge', 'consort_sequences_backlog', 'Sequences that wait for a slot', ({ sequences }) => sequences.backlog),
  ]
}

export interface Memory {
  readonly budget: Budget
  readonly arena: Arena
  readonly gpus: GpuArenas | undefined
}

export function memoryFamilies({ budget, arena }: Memory): MetricFamily[] {
  const one = familiesOver([{ labels: {} }])
  return [
    one('gauge', 'consort_memory_budget_bytes', 'The memory budget', () => budget.limitBytes),
    one('gauge', 'consort_memory_used_bytes', 'All that counts against the budget', () => budget.usedBytes),
    one('gauge', 'consort_arena_bytes', 'Tensors in the arena', () => arena.liveBytes),
    one('gauge', 'consort_open_requests', 'Requests that were admitted and have not ended', () => budget.openRequests),
  ]
}

export function gpuFamilies({ gpus }: Memory): MetricFamily[] {
  const usages = Array.from(gpus?.usages.values() ?? [], (usage) => ({
    ...usage,
    labels: { device: `gpu:${usage.gpu}` },
  }))
  const directions = usages.flatMap(({ labels, uploadedBytes, downloadedBytes }) => [
    { labels: { ...labels, direction: 'upload' }, bytes: uploadedBytes },
    { labels: { ...labels, direction: 'download' }, bytes: downloadedBytes },
  ])
  const [each, direction] = [familiesOver(usages), familiesOver(directions)]
  // prettier-ignore
  return [
    each('gauge', 'consort_gpu_memory_budget_bytes', "The GPU's memory budget, once it has been reserved", ({ arena }) => arena?.capacityBytes ?? 0),
    each('gauge', 'consort_gpu_memory_used_bytes', "Tensors that count against the GPU's budget", ({ arena }) => arena?.liveBytes ?? 0),
    direction('counter', 'consort_gpu_copied_bytes_total', 'Bytes copied between host memory and the GPU', ({ bytes }) => bytes),
  ]
}

export function deviceFamilies(workers: Workers): MetricFamily[] {
  const each = familiesOver(workers.devices().map((load) => ({ ...load, labels: { device: load.device } })))
  // prettier-ignore
  return [
    each('gauge', 'consort_device_workers', 'Threads and processes on the device', ({ workers }) => workers),
    each('counter', 'consort_device_busy_seconds_total', 'Time with a job, summed over its workers', ({ busyUs }) => busyUs / 1e6),
    each('counter', 'consort_worker_restarts_total', 'Workers started in place of one that died', ({ restarts }) => restarts),
  ]
}
