import { Rows, type TensorList } from '@consort/tensor'
import type { Cut, NumberOf } from './cut.ts'

/** For a step that is given more rows than its model takes at once. It holds no reference to the inputs. */
export function splitRows(inputs: TensorList, count: number, numberOf: NumberOf): Cut {
  const sources = inputs.map((input) => input && new Rows(input, count))
  return {
    count,
    leading: [count],
    blamesOne: false,
    inputsFor: (from, to) => sources.map((rows) => rows?.view(from, to, rows.tensor.shape.with(0, to - from))),
    describe: (from, to) =>
      to - from === 1 ? `row ${numberOf(from)}` : `rows ${numberOf(from)} to ${numberOf(to - 1)}`,
  }
}
