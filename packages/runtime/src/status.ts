// What the loaded versions are doing, for the console and `consort bench`.
import { backendNameOf } from '@consort/config'
import type { LoadedStatus, StepStatus } from '@consort/protocol'
import { Ensemble, type Servable } from '@consort/scheduler'

const loadIds = new WeakMap<Servable, number>()
let lastLoadId = 0

export function statusOf(servable: Servable): LoadedStatus {
  const { config, statistics } = servable
  const { success, fail, queue } = statistics.totals().inference_stats
  if (!loadIds.has(servable)) loadIds.set(servable, ++lastLoadId)
  return {
    backend: backendNameOf(config),
    decoupled: config.decoupled,
    stateful: servable.statefulFor(config.outputs.map((_, index) => index)).length > 0,
    load_id: loadIds.get(servable)!,
    waiting: statistics.pending,
    succeeded: success.count,
    failed: fail.count,
    queue_us: Math.round(queue.ns / 1000),
    total_us: Math.round(success.ns / 1000),
    ...(servable instanceof Ensemble && { steps: stepsOf(servable) }),
  }
}

function stepsOf(ensemble: Ensemble): StepStatus[] {
  return ensemble.stepLoads().map(({ step, waiting, running, tally }) => ({
    number: step.number,
    waiting,
    running,
    succeeded: tally.answered,
    failed: tally.failed,
    queue_us: Math.round(tally.waitUs),
    total_us: Math.round(tally.totalUs),
  }))
}
