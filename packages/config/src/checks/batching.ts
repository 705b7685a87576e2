import type { ConfigMessage, Int64, QueueMessage } from '../message.ts'
import type { Report } from '../report.ts'
import type { Path } from '../text/places.ts'

const at = (...path: Path): Path => ['dynamic_batching', ...path]

export function checkPreferredSizes(message: ConfigMessage, report: Report): void {
  const { dynamic_batching: dynamic, sequence_batching: sequence, max_batch_size: max } = message
  const [batcher, path] = dynamic ? [dynamic, at()] : [sequence?.oldest, ['sequence_batching', 'oldest']]
  batcher?.preferred_batch_size.forEach((size, index) => {
    if (size >= 1 && size <= max) return
    const text = `'preferred_batch_size' must be from 1 to 'max_batch_size', which is ${max}, but has ${size}`
    report.error([...path, 'preferred_batch_size', index], text)
  })
}

export function checkPriorities({ dynamic_batching: batching }: ConfigMessage, report: Report): void {
  if (batching === undefined || !report.places.intact(at('priority_levels'))) return
  const { priority_levels: levels, default_priority_level: defaultLevel } = batching
  const queues = Object.entries(batching.priority_queue_policy)

  const checkLevel = (path: Path, subject: string, level: Int64) => {
    if (!report.places.intact(path.slice(0, 2))) return
    if (levels === 0) {
      report.warning('no-effect', path, `${subject} is ignored, since there are no 'priority_levels'`)
    } else if (level < 1 || level > levels) {
      report.error(path, `${subject} must be from 1 to 'priority_levels', which is ${levels}, but is ${level}`)
    }
  }
  if (levels > 0 || defaultLevel > 0) checkLevel(at('default_priority_level'), `'default_priority_level'`, defaultLevel)
  for (const [key] of queues)
    checkLevel(at('priority_queue_policy', key), `a key of 'priority_queue_policy'`, BigInt(key))

  if (!batching.preserve_ordering) return
  if (levels > 1) {
    report.error(at('preserve_ordering'), `'preserve_ordering' allows one priority level, but there are ${levels}`)
  }
  const checkDelay = (path: Path, queue: QueueMessage | undefined) => {
    if (queue?.timeout_action !== 'DELAY' || queue.default_timeout_microseconds === 0) return
    report.error(
      [...path, 'timeout_action'],
      `a timeout that ends in DELAY reorders requests, which 'preserve_ordering' forbids`,
    )
  }
  checkDelay(at('default_queue_policy'), batching.default_queue_policy)
  for (const [key, queue] of queues) checkDelay(at('priority_queue_policy', key), queue)
}
