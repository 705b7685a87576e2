// Batches that will never form. A request is taken to bring one row, since that is what a batcher is for.
import type { TensorSpec } from '../model.ts'
import type { Plan, PlanStep } from '../plan.ts'
import { quoteAll, type Report } from '../report.ts'
import { stepsOf, type Compiled } from './compiled.ts'

export function adviseOnBatcher({ config }: Compiled, report: Report): void {
  const { maxBatchSize, batching, sequence, decoupled } = config
  if (maxBatchSize <= 1 || batching || sequence || decoupled) return
  const text = `it takes batches of ${maxBatchSize}, but has no batcher, so each request runs alone and its queue has no limit`
  report.warning('no-batcher', ['max_batch_size'], text, { fix: 'add dynamic_batching {}, which adds no delay' })
}

export function adviseOnFreeSizes({ config }: Compiled, report: Report): void {
  const { maxBatchSize, batching, padding, ragged, inputs, outputs, rules } = config
  if (maxBatchSize <= 1 || !batching || padding) return
  const isFree = ({ dims }: TensorSpec) => dims.includes(-1)
  const names = inputs.filter((input, index) => isFree(input) && !ragged?.inputs[index]).map(({ name }) => name)
  if (names.length === 0) return
  const text = `only requests of equal shapes share a batch, and a size of ${quoteAll(names)} is free, so requests of mixed lengths hardly batch`
  const fields = [
    ...names.map((name) => `pad { input: "${name}" }`),
    ...outputs.filter(isFree).map(({ name }) => `trim { output: "${name}" like: "${names[0]}" }`),
  ]
  const cure = rules?.joinsBatches
    ? `if the model ignores padding, as by a mask, write dynamic_batching { ${fields.join(' ')} }`
    : `if its code takes requests of different shapes in one call, add allow_ragged_batch: true to ${quoteAll(names)}`
  const fix = `${cure}; if a size never varies, declare it in 'dims'`
  report.warning('unequal-shapes', ['dynamic_batching'], text, { tensor: names[0], fix })
}

export function adviseOnQueue({ config: { batching, sequence } }: Compiled, report: Report): void {
  const warn = (path: string[], limit: number, size: number) => {
    if (limit === 0 || limit >= size) return
    const field = path.at(-1)!
    const text = `'${field}' is ${limit}, so requests of one row never fill the preferred batch of ${size}`
    const fix = `raise '${field}' to ${size} or more, or add ${limit} to 'preferred_batch_size'`
    report.warning('batch-cannot-fill', path, text, { fix })
  }
  // Each priority level has a queue of its own, and a batch draws on them all.
  if (batching && batching.priorityLevels <= 1 && batching.queueByPriority.size === 0) {
    const path = ['dynamic_batching', 'default_queue_policy', 'max_queue_size']
    warn(path, batching.defaultQueue.maxQueueSize, batching.preferredSizes[0]!)
  }
  if (sequence?.strategy.kind === 'oldest') {
    const path = ['sequence_batching', 'oldest', 'max_candidate_sequences']
    warn(path, sequence.slots, sequence.strategy.batching.preferredSizes[0]!)
  }
}

export function adviseOnInflightLimit(ensemble: Compiled, report: Report): void {
  const limit = ensemble.plan?.maxInflightRequests
  if (!limit) return
  for (const [{ config }, calls] of callsBelow(ensemble)) {
    if (!config.batching) continue
    const [size = 1] = config.batching.preferredSizes
    const most = limit * calls
    if (most >= size) continue
    const { maxQueueDelayUs: delayUs } = config.batching
    const cost = delayUs > 0 ? `, and each batch waits out its ${delayUs} µs` : ''
    const text = `'max_inflight_requests' is ${limit}, so requests of one row never fill the preferred batch of ${size} of model '${config.name}'${cost}`
    const fix = `raise it to ${Math.ceil(size / calls)} or more, or add ${most} to that model's 'preferred_batch_size'`
    report.warning('batch-cannot-fill', ['ensemble_scheduling', 'max_inflight_requests'], text, { fix })
  }
}

/** How many rows each model, at any depth, may have from one request of one row. */
function callsBelow(ensemble: Compiled): Map<Compiled, number> {
  const calls = new Map<Compiled, number>()
  const { plan } = ensemble
  for (const { step, model } of stepsOf(ensemble)) {
    // The limit counts a nested ensemble's calls, and not the items of a stream inside it.
    const isOpen = hasManyRows(plan!, step, model) || (model.plan && model.config.decoupled)
    for (const [leaf, count] of model.plan ? callsBelow(model) : [[model, 1] as const]) {
      calls.set(leaf, (calls.get(leaf) ?? 0) + (isOpen ? Infinity : count))
    }
  }
  return calls
}

/** Whether the data decides how many rows a call has, as with the boxes of a detector. */
function hasManyRows({ slots }: Plan, { forEach, inputs }: PlanStep, { config }: Compiled): boolean {
  return (
    forEach ||
    inputs.some(({ name, slot }) => {
      const { batches, dims } = slots[slot]!
      const taken = config.inputs.find((input) => input.name === name)!.dims
      return !batches && dims.length > taken.length && dims[0] !== 1
    })
  )
}
