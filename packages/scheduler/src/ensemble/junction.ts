// What the coordinator works out by itself between steps: the rows of a scope, and merges.
import type { Merge, Scope } from '@consort/config'
import { releaseAll, toFailure, type Failure, type TensorList, type TensorRef } from '@consort/tensor'
import { areOnHost } from '../gpu/transfers.ts'
import { Copies } from '../offload.ts'
import { mergeRows } from '../rows/merge.ts'
import { select } from '../rows/selection.ts'
import type { Wire } from '../rows/wire.ts'
import type { Frame } from './frame.ts'
import type { Run } from './run.ts'

export type Junction = {
  readonly inputs: readonly Wire[]
  /** The scope that it finds, or that of the slot that it writes. */
  readonly scope: number
  /** Whether the ensemble does. */
  readonly batches: boolean
} & ({ readonly condition: Scope } | { readonly merge: Merge; readonly name: string })

type Done = (failure?: Failure) => void

/** For when all that it waits for is in `frame`. `done` comes at once, or after a copy if `run` is not over by then. */
export function resolve(junction: Junction, frame: Frame, run: Run, done: Done): void {
  const inputs = frame.read(junction.inputs)
  if ('merge' in junction || areOnHost(inputs)) return resolveWith(inputs, junction, frame, run, done)
  run.context.transfers!.download(inputs, { span: run.call.span, specs: junction.inputs }, (failure) => {
    if (!failure && !run.isOver) return resolveWith(inputs, junction, frame, run, done)
    releaseAll(inputs)
    if (!run.isOver) done(failure)
  })
}

function resolveWith(inputs: TensorList, junction: Junction, frame: Frame, run: Run, done: Done): void {
  const { inputs: wires, scope, batches } = junction
  const copies = new Copies(run.context, run.call.span)
  let merged: TensorRef | undefined
  try {
    if ('condition' in junction) {
      const { name, scope: held } = wires[0]!
      const { value, parent } = junction.condition
      frame.select(
        scope,
        select({ name, value, batches }, inputs[0], frame.selectionOf(held), frame.selectionOf(parent)),
      )
    } else {
      const sides = wires.map((wire, at) => {
        const [held, offered] = [frame.selectionOf(wire.scope), frame.selectionOf(junction.merge.sources[at]!.scope)]
        return { wire, tensor: inputs[at], held, offered }
      })
      merged = mergeRows(sides, frame.selectionOf(scope), batches, copies)
    }
  } catch (error) {
    releaseAll(inputs)
    const { code, message } = toFailure(error)
    return done({ code, message: 'merge' in junction ? `merging tensor '${junction.name}': ${message}` : message })
  }
  copies.whenFilled(inputs, (failure) => {
    if (failure || run.isOver) releaseAll([merged])
    else if ('merge' in junction) frame.write(junction.merge.output, merged, frame.sequenceOn(wires))
    if (!run.isOver) done(failure)
  })
}
