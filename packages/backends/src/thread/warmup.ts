import { isFailure } from '@consort/scheduler'
import type { Warmup } from '../pool/runner.ts'
import { Stopwatch } from './instance.ts'
import { OpenRequest } from './requests.ts'
import { runStep, streamStep, type Started } from './step.ts'

export async function warmUp(model: Started, { name, batchSize, count, inputs }: Warmup): Promise<void> {
  const call = { inputs, outputs: [...model.config.outputs.keys()], options: undefined, request: new OpenRequest() }
  const batch = Array.from({ length: batchSize }, () => call)
  for (let round = 0; round < count; round++) {
    const results = model.config.decoupled
      ? await Promise.all(batch.map((call) => streamStep(model, call, new Stopwatch(), () => undefined)))
      : await runStep(model, batch, new Stopwatch())
    const failure = results.filter((result) => result !== undefined).find(isFailure)
    if (failure) throw new Error(`failed to run warmup sample '${name}': ${failure.message}`)
  }
}
