// Which address gets a call.
import { createHash } from 'node:crypto'
import type { Sequence } from '@consort/protocol'
import type { Address } from './address.ts'

/** Those that are to get new calls. One that drains does so only while no other is ready. */
export function inService(addresses: readonly Address[]): readonly Address[] {
  const staying = addresses.filter(({ isReady, isDraining }) => isReady && !isDraining)
  return staying.length > 0 ? staying : addresses.filter(({ isReady }) => isReady)
}

/** The least loaded of those that are ready. Among equals it goes by `turn`, so that light traffic is shared too. */
export function leastLoaded(addresses: readonly Address[], turn: number): Address | undefined {
  let best: Address | undefined
  for (let step = 0; step < addresses.length; step++) {
    const address = addresses[(turn + step) % addresses.length]!
    if (address.isReady && (!best || address.load < best.load)) best = address
  }
  return best
}

/** For a sequence that has no slot here, since the config has no `sequence_batching`. Its id decides. */
export function homeOf(addresses: readonly Address[], { id }: Sequence): Address | undefined {
  if (addresses.length === 1) return leastLoaded(addresses, 0)
  const first = createHash('sha256').update(String(id)).digest().readUInt32LE() % addresses.length
  return [...addresses.slice(first), ...addresses].find(({ isReady }) => isReady)
}
