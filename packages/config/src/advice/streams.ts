// A producer that nothing slows to the pace of the steps that read its stream.
import type { Report } from '../report.ts'
import { stepLabel } from '../subject.ts'
import { stepPath, stepsOf, type Compiled } from './compiled.ts'

const SUGGESTED_LIMIT = 8

export function adviseOnStreams(ensemble: Compiled, report: Report): void {
  const limit = ensemble.plan?.maxInflightRequests
  // Decoupled and stateful steps take a request's items one at a time.
  const readers = stepsOf(ensemble).flatMap(({ step, model: { config } }) => {
    if (step.stream === 0 || config.decoupled || config.stateful) return []
    const { defaultQueue, queueByPriority, defaultPriority, preferredSizes } = config.batching ?? {}
    const room = (queueByPriority?.get(defaultPriority!) ?? defaultQueue)?.maxQueueSize ?? 0
    return { step, label: stepLabel(step.number, step.modelName), room, batch: preferredSizes?.[0] ?? 1 }
  })

  const bounded = readers.filter(({ room }) => room > 0)
  for (const { step, label, room } of bounded.filter(({ room }) => limit === 0 || limit! > room)) {
    const allowed = limit ? `'max_inflight_requests' is ${limit}` : `there is no 'max_inflight_requests'`
    const text = `${label} reads a stream and queues at most ${room} requests, but ${allowed}, so one fast stream can overflow the queue and fail`
    const fix = `set max_inflight_requests: ${room}, or less, in the ensemble`
    report.warning('stream-overflows-queue', stepPath(step, 'model_name'), text, { fix })
  }

  // One limit cures them all, so one warning is enough.
  const [first] = readers
  if (limit !== 0 || !first || bounded.length > 0) return
  const text = `${first.label} reads a stream into a queue with no limit, so a fast producer's items pile up ahead of other requests`
  const suggested = Math.max(SUGGESTED_LIMIT, ...readers.map(({ batch }) => batch))
  const fix = `set a limit such as max_inflight_requests: ${suggested} in the ensemble, which pauses the producer`
  report.warning('unbounded-stream', stepPath(first.step, 'model_name'), text, { fix })
}
