import { addTimes, lossOf, NO_COMPUTE, type ComputeTimes, type Outcome } from '@consort/scheduler'
import type { JobResult, Work } from '../coordinator/contracts.ts'
import type { PooledModel } from './model.ts'

/** Runs each call of work that a death has interrupted by itself, and finishes the work with their outcomes. */
export async function rerun(work: Work, model: PooledModel): Promise<void> {
  const results: JobResult[] = []
  for (const call of work.calls) results.push(await runAlone(work, call, model))
  const outcomes = results.map(({ outcomes }) => outcomes[0] as Outcome)
  const total = (): ComputeTimes => results.map(({ steps }) => steps[0]!).reduce(addTimes, NO_COMPUTE)
  work.finish(outcomes, results.length === 1 ? results[0]!.steps : [total()])
}

/** A host reads tensors on a GPU only from its own arena, so those have died with it. */
function runAlone(origin: Work, call: Work['calls'][number], model: PooledModel): Promise<JobResult> {
  const lost = call.inputs.find((input) => input?.block.isOnHost === false)
  if (lost) return Promise.resolve({ outcomes: [lossOf(lost.block.gpuMemory!)], steps: [NO_COMPUTE] })
  return new Promise((resolve) => {
    const work: Work = {
      origin,
      calls: [call],
      mixesClients: false,
      onward: origin.onward,
      turnUs: origin.turnUs,
      get abandoned() {
        return origin.abandoned
      },
      windowOf: (at) => origin.windowOf(at),
      open() {
        throw new Error('a stateless model gives one response')
      },
      finish: (outcomes, steps) => resolve({ outcomes, steps }),
      giveBack: () => model.submit(work),
    }
    model.submit(work)
  })
}
