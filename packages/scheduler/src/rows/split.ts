// A step that is given no rows, or more than its model takes at once.
import { Rows, toFailure } from '@consort/tensor'
import type { Call, Servable, Submitted } from '../call.ts'
import type { SchedulerContext } from '../context.ts'
import { checkInputs, rowsOf } from '../validate.ts'
import type { Cut } from './cut.ts'
import { Fan } from './fan.ts'
import { refuse, skip } from './skip.ts'

export function submitSplit(model: Servable, call: Call, context: SchedulerContext): Submitted {
  const { config } = model
  if (call.inputs.every((input) => !input || input.shape[0] === 0)) return skip(config, call, [0])
  const refusal = checkInputs({ ...config, maxBatchSize: Infinity }, call.inputs)
  if (refusal) return refuse(call, refusal)
  let cut: Cut
  try {
    cut = cutRows(call, rowsOf(config, call.inputs))
  } catch (error) {
    return refuse(call, toFailure(error))
  }
  return new Fan(model, call, cut, context).start()
}

function cutRows({ inputs }: Call, count: number): Cut {
  const sources = inputs.map((input) => input && new Rows(input, count))
  return {
    count,
    leading: [count],
    blamesOne: false,
    inputsFor: (from, to) => sources.map((rows) => rows?.view(from, to, rows.tensor.shape.with(0, to - from))),
    describe: (from, to) => (to - from === 1 ? `row ${from}` : `rows ${from} to ${to - 1}`),
  }
}
