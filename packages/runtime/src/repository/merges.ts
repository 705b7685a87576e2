// What an ensemble that sets `merge_steps` asks of the backends, and what it is told when it cannot have it.
import type { Backends, Merge } from '@consort/backends'
import type { ModelConfig, Plan } from '@consort/config'
import type { Ensemble } from '@consort/scheduler'
import type { Logger } from '@consort/tensor'

type Warn = (reason: string) => void

/** Logs only the first reason, however many versions and chains the ensemble has. */
export function mergeWarning(name: string, log: Logger): Warn {
  let hasWarned = false
  return (reason) => {
    if (!hasWarned) log.warn({ model: name }, `ensemble '${name}' sets merge_steps, but ${reason}`)
    hasWarned = true
  }
}

/** Each is to be released when the ensemble is freed. */
export function requestMerges(ensemble: Ensemble, plan: Plan, backends: Backends, warn: Warn): Merge[] {
  if (!plan.mergeSteps || !backends.mayMerge) return []
  const merges = ensemble.chains().flatMap(({ model, onward }) => backends.merge(model, onward, warn))
  const configs = ensemble.stepModels().map((model) => model!.config)
  if (merges.length === 0) warn(whyNoChain(plan, configs))
  return merges
}

/** Explains the first pair of ONNX steps of which one reads the other. */
function whyNoChain({ steps, slots }: Plan, configs: readonly ModelConfig[]): string {
  const isOnnx = (at: number): boolean => configs[at]?.platform.startsWith('onnxruntime') ?? false
  for (const [at, { inputs }] of steps.entries()) {
    const before = inputs.map(({ slot }) => slots[slot]!.writer).find(isOnnx)
    if (before === undefined || !isOnnx(at)) continue
    const [first, second] = [configs[before]!, configs[at]!]
    const reason =
      schedulerOf(first) ??
      schedulerOf(second) ??
      'the second must alone read all that the first gives, and nothing else, on the same device and rows'
    return `it cannot merge ${first.name}, ${second.name}: ${reason}`
  }
  return 'none of its ONNX steps reads from another'
}

function schedulerOf({ name, batching, sequence, cached }: ModelConfig): string | undefined {
  const field = sequence ? 'sequence_batching' : batching ? 'dynamic_batching' : cached && 'response_cache'
  return field ? `model '${name}' has ${field}` : undefined
}
