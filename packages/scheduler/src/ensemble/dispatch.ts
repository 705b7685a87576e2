// How a step reaches its model when that takes more than one plain call: first its rows are chosen, then cut.
import { ConsortError, releaseAll, toFailure, type TensorList, type TensorRef } from '@consort/tensor'
import type { Call, Submitted } from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import { Copies } from '../offload.ts'
import type { Cut, NumberOf } from '../rows/cut.ts'
import { Slices } from '../rows/each.ts'
import { Fan } from '../rows/fan.ts'
import { gather } from '../rows/selection.ts'
import { refuse, skip } from '../rows/skip.ts'
import { splitRows } from '../rows/split.ts'
import { checkInputs, rowsOf } from '../validate.ts'
import type { Frame } from './frame.ts'
import type { WiredStep } from './wiring.ts'

/** `call` has the step's inputs as they are in `frame`. */
export function dispatch(wired: WiredStep, frame: Frame, call: Call, context: SchedulerContext): Submitted {
  const chosen = frame.selectionOf(wired.step.scope)
  if (chosen?.rows.length === 0) return skip(wired.model.config, call, [0])
  if (!wired.choosesRows) return submitRows(wired, call, (row) => row, context)

  const copies = new Copies(context, call.span)
  let narrowed: Call
  try {
    narrowed = { ...call, inputs: narrow(wired, frame, call.inputs, copies) }
  } catch (error) {
    return refuse(call, toFailure(error))
  }
  return copies.submit(narrowed, call.inputs, (call) => submitRows(wired, call, (row) => chosen!.rows[row]!, context))
}

function submitRows(wired: WiredStep, call: Call, numberOf: NumberOf, context: SchedulerContext): Submitted {
  const { step, model } = wired
  const { config } = model
  let cut: Cut | undefined
  try {
    cut = step.forEach ? new Slices(config, wired.inputs, call.inputs, numberOf) : splitIfLarge(wired, call, numberOf)
  } catch (error) {
    return refuse(call, toFailure(error))
  }
  if (cut) return cut.count === 0 ? skip(config, call, cut.leading) : new Fan(model, call, cut, context).start()
  return hasNoRows(wired, call) ? skip(config, call, [0]) : model.submit(call)
}

function splitIfLarge({ model, mostRows }: WiredStep, { inputs }: Call, numberOf: NumberOf): Cut | undefined {
  const rows = rowsOf(model.config, inputs)
  if (rows <= mostRows) return undefined
  const refusal = checkInputs(model.config, inputs, Infinity)
  if (refusal) throw new ConsortError(refusal.code, refusal.message)
  return splitRows(inputs, rows, numberOf)
}

/** A stateful model has to hear of every request of its sequence, and refuses such a one. */
function hasNoRows({ model, stateful }: WiredStep, { inputs }: Call): boolean {
  const given = inputs.filter((input) => input !== undefined)
  const mayBeSkipped = model.config.maxBatchSize > 0 && stateful.length === 0
  return mayBeSkipped && given.length > 0 && given.every(({ shape }) => shape[0] === 0)
}

/** New references to the step's own rows of `whole`. */
function narrow({ step, inputs: wires }: WiredStep, frame: Frame, whole: TensorList, copies: Copies): TensorList {
  const chosen = frame.selectionOf(step.scope)!
  const inputs: (TensorRef | undefined)[] = []
  try {
    for (const wire of wires) {
      const tensor = whole[wire.index]
      inputs[wire.index] = tensor && gather(tensor, wire, frame.selectionOf(wire.scope), chosen, copies)
    }
  } catch (error) {
    releaseAll(inputs)
    throw error
  }
  return inputs
}
