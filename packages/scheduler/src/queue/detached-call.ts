import { releaseAll, type Failure } from '@consort/tensor'
import type { ScriptCall, ScriptListener } from '../backend.ts'
import { REQUEST_COST_BYTES } from '../budget.ts'
import type { Servable, Submitted } from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import { NO_WAIT } from '../deadlock.ts'
import { NOT_NESTED } from '../limits.ts'
import { List } from '../list.ts'
import { Subcall } from './subcall.ts'

/** No execution reads the call's stream, so the stream is cancelled if its reader stalls. */
const NO_SCRIPT = { isOver: true, waitsFor: () => NO_WAIT }

/** A script's call that serves no request, as from a background thread or a warm-up. It counts as a request itself. */
export function callDetached(
  model: Servable,
  call: ScriptCall,
  listener: ScriptListener,
  context: SchedulerContext,
): Pick<Submitted, 'cancel'> {
  const { budget } = context
  const refusal = budget.overflow(REQUEST_COST_BYTES)
  if (refusal) return refuseCall(call, listener, refusal)
  const request: Submitted = { cancel: () => subcall.cancel(), waitsFor: () => subcall.waitsFor() }
  const ticket = budget.open(request, budget.addGroup(), 0)
  const subcall = new Subcall(ticket, listener, NO_SCRIPT, new List(), context)
  subcall.start(model, call, call.options, NOT_NESTED, undefined)
  budget.release(ticket)
  return subcall
}

export function refuseCall(call: ScriptCall, listener: ScriptListener, refusal: Failure): Pick<Submitted, 'cancel'> {
  releaseAll(call.inputs)
  listener.fail(refusal)
  listener.end?.()
  return { cancel() {} }
}
