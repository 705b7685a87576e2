// A warm-up is an ordinary job whose responses are dropped.
import type { ModelConfig } from '@consort/config'
import { NO_OPTIONS } from '@consort/protocol'
import { isFailure, type Outcome } from '@consort/scheduler'
import { releaseAll, type Arena, type EncodedTensor, type Failure, type TensorRef } from '@consort/tensor'
import type { Work } from '../coordinator/contracts.ts'
import type { PoolContext } from './context.ts'
import { ONE_AT_A_TIME, PooledModel } from './model.ts'
import type { Replica } from './replica.ts'

/** One row of warm-up data, sent `batchSize` times in each of `count` executions. */
export interface Warmup {
  readonly name: string
  readonly batchSize: number
  readonly count: number
  readonly inputs: readonly (EncodedTensor | undefined)[]
}

export async function warmUp(
  replica: Replica,
  config: ModelConfig,
  warmups: readonly Warmup[],
  arena: Pick<Arena, 'write'>,
  context: PoolContext,
): Promise<void> {
  const model = new PooledModel(config, [[replica, 1]], ONE_AT_A_TIME, context, 'warming')
  const inputs: (TensorRef | undefined)[] = []
  const call = { inputs, outputs: [...config.outputs.keys()], options: NO_OPTIONS, isFromScript: false }
  try {
    for (const { name, batchSize, count, inputs: rows } of warmups) {
      releaseAll(inputs.splice(0))
      for (const row of rows)
        inputs.push(row && { datatype: row.datatype, shape: row.shape, block: arena.write([row.bytes]) })
      for (let round = 0; round < count; round++) {
        const failure = await run(model, new Array<typeof call>(batchSize).fill(call))
        if (failure) throw new Error(`failed to run warmup sample '${name}': ${failure.message}`)
      }
    }
  } finally {
    releaseAll(inputs)
    replica.users.delete(model)
    replica.pool.forget(model)
  }
}

/** Gives the first error, once the job and all its streams have ended. */
function run(model: PooledModel, calls: Work['calls']): Promise<Failure | undefined> {
  return new Promise((resolve) => {
    let firstFailure: Failure | undefined
    const unfinished = new Set<unknown>()
    const drop = (outcome: Outcome | undefined): void => {
      if (outcome && isFailure(outcome)) firstFailure ??= outcome
      else if (outcome) releaseAll(outcome)
    }
    const end = (part: unknown, outcome?: Outcome): void => {
      drop(outcome)
      if (unfinished.delete(part) && unfinished.size === 0) resolve(firstFailure)
    }
    const work: Work = {
      calls,
      onward: [],
      abandoned: false,
      mixesClients: false,
      turnUs: 0,
      windowOf: () => ({ items: 1, bytes: 0 }),
      open(call, producer) {
        unfinished.add(call)
        const send = (outcome: Outcome, final: boolean): void => {
          if (final) return end(call, outcome)
          drop(outcome)
          producer.credit()
        }
        return { send, close: () => end(call), fail: (failure) => end(call, failure) }
      },
      finish(outcomes) {
        outcomes.forEach(drop)
        end(work)
      },
      giveBack: () => model.submit(work),
    }
    unfinished.add(work)
    model.submit(work)
  })
}
