// The direct strategy: each sequence keeps one row of its instance's batches, and rows that are idle get fillers.
import type { ModelConfig, SequencePolicy } from '@consort/config'
import { NO_OPTIONS } from '@consort/protocol'
import { releaseAll, toFailure } from '@consort/tensor'
import { discard, type Call, type Caller } from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import { canShareBatch, type Batcher } from '../queue/batch.ts'
import type { Entry } from '../queue/entry.ts'
import { controlsFor, storeAll, zerosLike } from './controls.ts'

export interface SeatedCall extends Call {
  readonly row: number
}

const NOBODY: Caller = { respond: discard, fail() {}, end() {} }

export function directBatcher(
  config: ModelConfig,
  { maxQueueDelayUs, minimumSlotUtilization }: SequencePolicy['strategy'] & { kind: 'direct' },
  { arena, clock }: SchedulerContext,
): Batcher<Entry, Entry | Call> {
  const controls = controlsFor(config, undefined)

  /** Of the same shapes as `model`, with none of its data. */
  const filler = (model: Call): Call => {
    const inputs = Array.from(model.inputs, (input) => input && zerosLike(input))
    inputs.splice(config.inputs.length, controls.length, ...controls)
    return { ...model, options: NO_OPTIONS, inputs: storeAll(inputs, arena), caller: NOBODY }
  }

  return (waiting, nowUs) => {
    const [oldest, ...others] = waiting
    if (!oldest) return { kind: 'idle' }
    const active = [oldest, ...others.filter(({ inputs }) => canShareBatch(oldest.inputs, inputs, config.ragged))]
    const dueUs = Math.min(...active.map(({ arrivalUs }) => arrivalUs)) + maxQueueDelayUs
    const isSparse = Math.fround(active.length / config.sequence!.slots) < Math.fround(minimumSlotUtilization)
    if (isSparse && nowUs < dueUs) return { kind: 'wait', untilUs: dueUs }

    const members: (Entry | Call)[] = []
    for (const entry of active) members[(entry.call as SeatedCall).row] = entry
    if (members.length === active.length) return { kind: 'run', members }
    try {
      const blank = filler(oldest.call)
      for (let row = 0; row < members.length; row++)
        members[row] ??= { ...blank, inputs: storeAll(blank.inputs, arena) }
      releaseAll(blank.inputs)
      return { kind: 'run', members }
    } catch (error) {
      // Callers must not hear from within the backend's own call.
      clock.at(nowUs, () => oldest.forfeit(toFailure(error)))
      return { kind: 'idle' }
    }
  }
}
