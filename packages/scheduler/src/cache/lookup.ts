// A call to a model that has the response cache in front of it.
import { releaseAll, totalLength, type TensorList } from '@consort/tensor'
import { CANCELLED, overheard, type Call, type Caller, type Response, type Servable, type Submitted } from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import { NO_WAIT } from '../deadlock.ts'
import { submitForHost } from '../gpu/delivery.ts'
import { areOnHost } from '../gpu/transfers.ts'
import { DeferredCall } from '../offload.ts'
import { storeAll } from '../sequence/controls.ts'
import { NO_COMPUTE } from '../statistics.ts'
import { digestOf, keyParts } from './key.ts'
import type { CachedResponse } from './response-cache.ts'

/** Answers from the context's cache, or else passes the call to `run` and keeps what comes of it. */
export function submitCached(
  model: Servable,
  call: Call,
  context: SchedulerContext,
  run: (call: Call) => Submitted,
): Submitted {
  const { clock, offload, transfers } = context
  if (!areOnHost(call.inputs)) {
    const deferred = new DeferredCall(call)
    transfers!.download(call.inputs, { span: call.span, specs: model.config.inputs }, (failure) =>
      deferred.resume(failure, () => submitCached(model, call, context, run)),
    )
    return deferred
  }
  const arrivalUs = clock.nowUs()
  const loads = context.cache!.loadsOf(model)
  const parts = keyParts(loads, call)
  const withKey = (key: string): Submitted => lookUp(model, call, context, run, { key, loads, arrivalUs })
  if (!offload || totalLength(parts) < offload.minBytes) return withKey(digestOf(parts))
  const deferred = new DeferredCall(call)
  offload.digest(parts, (key) =>
    deferred.resume(typeof key === 'string' ? undefined : key, () => withKey(key as string)),
  )
  return deferred
}

function lookUp(
  model: Servable,
  call: Call,
  context: SchedulerContext,
  run: (call: Call) => Submitted,
  { key, loads, arrivalUs }: { key: string; loads: string; arrivalUs: number },
): Submitted {
  const { clock } = context
  const cache = context.cache!
  const found = cache.get(key)
  const outputs = found && restore(found, context)
  const lookupUs = clock.nowUs() - arrivalUs

  if (outputs) {
    releaseAll(call.inputs)
    call.span?.spared?.('cached')
    const parameters = found.parameters && { ...found.parameters }
    const response = { outputs, final: true, parameters, stepsAhead: 0, compute: NO_COMPUTE, isCached: true }
    return answerSoon(model, call.caller, response, { arrivalUs, lookupUs }, context)
  }
  const keep = (response: Response): void => {
    if (!response.final || response.error || response.flagsOnly) return
    const startUs = clock.nowUs()
    // After a reload there is no telling which load has answered.
    if (cache.loadsOf(model) === loads) cache.put(key, response)
    model.statistics.recordCacheMiss(lookupUs + clock.nowUs() - startUs)
  }
  const kept = { ...call, caller: overheard(call.caller, { respond: keep }) }
  return submitForHost({ config: model.config, submit: run }, kept, context, [])
}

/** While memory is short a call goes the ordinary way, on which it can be made to wait. */
function restore({ outputs }: CachedResponse, { arena, budget }: SchedulerContext): TensorList | undefined {
  if (budget.isShort) return undefined
  try {
    return storeAll(outputs, arena)
  } catch {
    return undefined
  }
}

/** A loop of hits must not keep the event loop from turning. */
function answerSoon(
  { statistics }: Servable,
  caller: Caller,
  response: Response,
  { arrivalUs, lookupUs }: { arrivalUs: number; lookupUs: number },
  { clock, budget }: SchedulerContext,
): Submitted {
  let isOver = false
  const end = (tell: () => void): void => {
    if (isOver) return
    isOver = true
    timer.cancel()
    tell()
    caller.end()
    budget.recheck()
  }
  const timer = clock.at(arrivalUs, () =>
    end(() => {
      statistics.recordCacheHit(arrivalUs, clock.nowUs(), lookupUs)
      caller.respond(response)
    }),
  )
  const cancel = (): void =>
    end(() => {
      releaseAll(response.outputs)
      statistics.recordFailure(arrivalUs, clock.nowUs(), 'CANCELED')
      caller.fail(CANCELLED)
    })
  return { cancel, waitsFor: () => NO_WAIT }
}
