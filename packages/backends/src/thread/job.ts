import { checkInputs, isFailure, rowsOf, type ComputeTimes } from '@consort/scheduler'
import type { Allocator } from '@consort/tensor'
import type { JobMessage, Report } from '../pool/messages.ts'
import { store, viewInputs } from './blocks.ts'
import { Stopwatch, type InstanceCall } from './instance.ts'
import type { Merger } from './merger.ts'
import type { OpenRequest } from './requests.ts'
import { runStep, type Started } from './step.ts'

export interface JobContext {
  readonly allocator: Allocator
  readonly claims: Int32Array
  readonly models: ReadonlyMap<number, Started>
  readonly merger: Merger | undefined
}

/**
 * Runs a job's first step and goes on along its chain, whose inner tensors never touch the arena. At anything unusual
 * it stops early, and the coordinator takes the next step the ordinary way, with the ordinary errors. A chain
 * that has been merged runs as one, and step by step only if that fails, so that the error names the right step.
 */
export async function runJob(
  job: JobMessage,
  { allocator, claims, models, merger }: JobContext,
  requests?: readonly OpenRequest[],
): Promise<Report> {
  const { slot } = job
  const stepCount = 1 + job.onward.length
  const chain = job.mayMerge ? merger?.chainOf(job) : undefined
  // A merged run cannot stop halfway, so it claims all of its steps or none.
  const isMerged =
    chain?.isMergedFor(job.calls[0]!.inputs) && Atomics.compareExchange(claims, slot, stepCount, 0) === stepCount
  const claimStep = (): boolean => isMerged || Atomics.sub(claims, slot, 1) > 0
  if (!claimStep()) return { slot, steps: [], outcomes: [] }

  const steps: ComputeTimes[] = []
  let stopwatch = new Stopwatch()
  let model = models.get(job.model)!
  const calls = job.calls.map(({ inputs, outputs, options }, at): InstanceCall => {
    return { inputs: viewInputs(model.config, inputs, allocator), outputs, options, request: requests?.[at] }
  })
  if (chain && isMerged) {
    const result = chain.run(calls[0]!.inputs, stopwatch)
    if (!isFailure(result)) {
      const outcomes = [store(models.get(job.onward.at(-1)!.model)!.config, result, allocator)]
      return { slot, steps: chain.shareOut(stopwatch.stop()), outcomes }
    }
    stopwatch = new Stopwatch()
  }

  const rows = rowsOf(model.config, calls[0]!.inputs)
  let running = runStep(model, calls, stopwatch)
  let results = running instanceof Promise ? await running : running

  for (const link of job.onward) {
    const result = results[0]!
    if (isFailure(result)) break
    const next = models.get(link.model)!
    const inputs = link.sources.map((source) => result[source])
    if (checkInputs(next.config, inputs) || rowsOf(next.config, inputs) !== rows || !claimStep()) break
    steps.push(stopwatch.stop())
    stopwatch = new Stopwatch()
    model = next
    running = runStep(model, [{ inputs, outputs: link.outputs, options: calls[0]!.options }], stopwatch)
    results = running instanceof Promise ? await running : running
  }

  const outcomes = results.map((result) => (isFailure(result) ? result : store(model.config, result, allocator)))
  steps.push(stopwatch.stop())
  if (chain && !isMerged && steps.length === stepCount && !isFailure(results[0]!)) {
    const learning = chain.learn(calls[0]!.inputs, results[0]!, steps)
    if (learning) await learning
  }
  return { slot, steps, outcomes }
}
