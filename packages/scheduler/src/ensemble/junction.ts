// What the coordinator works out by itself between steps: the rows of a scope, and merges.
import type { Merge, Scope } from '@consort/config'
import { releaseAll, toFailure, type Arena, type Failure } from '@consort/tensor'
import { mergeRows } from '../rows/merge.ts'
import { select } from '../rows/selection.ts'
import type { Wire } from '../rows/wire.ts'
import type { Frame } from './frame.ts'

export type Junction = {
  readonly inputs: readonly Wire[]
  /** The scope that it finds, or that of the slot that it writes. */
  readonly scope: number
  /** Whether the ensemble does. */
  readonly batches: boolean
} & ({ readonly condition: Scope } | { readonly merge: Merge; readonly name: string })

/** For when all that it waits for is in `frame`. */
export function resolve(junction: Junction, frame: Frame, arena: Pick<Arena, 'write'>): Failure | undefined {
  const { inputs: wires, scope, batches } = junction
  const inputs = frame.read(wires)
  try {
    if ('condition' in junction) {
      const { name, scope: held } = wires[0]!
      const { value, parent } = junction.condition
      frame.select(
        scope,
        select({ name, value, batches }, inputs[0], frame.selectionOf(held), frame.selectionOf(parent)),
      )
    } else {
      const { sources, output } = junction.merge
      const sides = wires.map((wire, at) => {
        const [held, offered] = [frame.selectionOf(wire.scope), frame.selectionOf(sources[at]!.scope)]
        return { wire, tensor: inputs[at], held, offered }
      })
      frame.write(output, mergeRows(sides, frame.selectionOf(scope), batches, arena), frame.sequenceOn(wires))
    }
    return undefined
  } catch (error) {
    const { code, message } = toFailure(error)
    return { code, message: 'merge' in junction ? `merging tensor '${junction.name}': ${message}` : message }
  } finally {
    releaseAll(inputs)
  }
}
