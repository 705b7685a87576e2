// How a backend in a Node host gets whole batches.
import { CANCELLED, isFailure } from '@consort/scheduler'
import { toFailure } from '@consort/tensor'
import type { Bytes, GpuWorkspace } from '../host/gpu-memory.ts'
import type { InstanceCall, Results, ThreadContext, Values } from '../host/instance.ts'
import type { StepRun } from '../host/step-run.ts'
import type { ModelSpec } from '../protocol/operations.ts'
import { warningOfBatch } from './failures.ts'
import { joinInputs } from './join.ts'
import { placeOutputs } from './place.ts'
import { splitOutputs, wantedBy } from './split.ts'
import { ThreadAssembler } from './thread-assembler.ts'

/** A model that keeps no state, and runs one tensor for each input. */
export interface BatchRunner<B extends Bytes = Uint8Array> extends Pick<ThreadContext, 'log'> {
  readonly spec: ModelSpec
  /** Set if it runs on a GPU. Each of its inputs and outputs may then be in either memory. */
  readonly gpu?: GpuWorkspace
  /** `inputs` are in the order of the config, followed by its batch inputs. Gives the `outputs`, each at its index. */
  compute(inputs: Values<B>, outputs: readonly number[], step: StepRun, calls: readonly InstanceCall<B>[]): Values<B>
}

/** If a batch fails, its requests go again one by one, so that a bad input fails only its own. */
export function runBatch<B extends Bytes>(
  runner: BatchRunner<B>,
  calls: readonly InstanceCall<B>[],
  step: StepRun,
): Results<B> {
  const { spec } = runner
  try {
    return runTogether(runner, calls, step) as Results<B>
  } catch (error) {
    if (step.isAbandoned) return calls.map(() => CANCELLED)
    const { code, message } = toFailure(error)
    if (calls.length === 1) return [{ code, message: `model '${spec.name}' failed: ${message}` }]
    step.free()
    step.wasRetried = true
    const results = calls.flatMap((call) => runBatch(runner, [call], step))
    const warning = code !== 'UNAVAILABLE' && !results.some(isFailure) && warningOfBatch(spec, message)
    if (warning) runner.log('warn', warning)
    return results
  }
}

function runTogether(
  runner: BatchRunner<Bytes>,
  calls: readonly InstanceCall<Bytes>[],
  step: StepRun,
): Values<Bytes>[] {
  const { spec, gpu } = runner
  try {
    const assembler = new ThreadAssembler(step, gpu)
    const inputs = joinInputs(spec, calls, assembler)
    const results = splitOutputs(spec, calls, inputs, runner.compute(inputs, wantedBy(calls), step, calls), assembler)
    if (!gpu) return results
    const placed = results.map((outputs, at) => placeOutputs(spec, outputs, calls[at]!, step, gpu))
    gpu.finish()
    return placed
  } finally {
    gpu?.release()
  }
}
