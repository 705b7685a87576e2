// How every backend that takes whole batches gets them.
import { CANCELLED, isFailure } from '@consort/scheduler'
import { toFailure } from '@consort/tensor'
import type { InstanceCall, Results, ThreadContext, Values } from '../host/instance.ts'
import type { StepRun } from '../host/step-run.ts'
import type { ModelSpec } from '../protocol/operations.ts'
import { joinInputs } from './join.ts'
import { splitOutputs } from './split.ts'

/** A model that keeps no state, and runs one tensor for each input. */
export interface BatchRunner extends Pick<ThreadContext, 'log'> {
  readonly spec: ModelSpec
  /** `inputs` are in the order of the config, followed by its batch inputs. Gives the `outputs`, each at its index. */
  compute(inputs: Values, outputs: readonly number[], step: StepRun): Values
}

/** How many of each model's batches have failed on this thread. */
const failedBatches = new WeakMap<BatchRunner, number>()

/** If a batch fails, its requests go again one by one, so that a bad input fails only its own. */
export function runBatch(runner: BatchRunner, calls: readonly InstanceCall[], step: StepRun): Results {
  const { spec } = runner
  try {
    const inputs = joinInputs(spec, calls, step)
    const wanted = calls.length === 1 ? calls[0]!.outputs : [...new Set(calls.flatMap(({ outputs }) => outputs))]
    return splitOutputs(spec, calls, inputs, runner.compute(inputs, wanted, step))
  } catch (error) {
    if (step.isAbandoned) return calls.map(() => CANCELLED)
    const { code, message } = toFailure(error)
    if (calls.length === 1) return [{ code, message: `model '${spec.name}' failed: ${message}` }]
    step.free()
    step.wasRetried = true
    const results = calls.flatMap((call) => runBatch(runner, [call], step))
    if (!results.some(isFailure)) warnOfBatch(runner, message)
    return results
  }
}

/** No request was at fault, so the model cannot batch as its config says. The warning comes ever more rarely. */
function warnOfBatch(runner: BatchRunner, cause: string): void {
  const count = (failedBatches.get(runner) ?? 0) + 1
  failedBatches.set(runner, count)
  if (!/^10*$/.test(String(count))) return
  const fix = `if that keeps happening, remove its 'dynamic_batching'`
  runner.log(
    'warn',
    `a batch of model '${runner.spec.name}' failed, but its requests succeeded one by one (${cause}); ${fix}`,
  )
}
