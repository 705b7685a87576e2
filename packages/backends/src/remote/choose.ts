// Which address gets a call.
import { createHash } from 'node:crypto'
import type { Sequence } from '@consort/protocol'
import type { Address } from './address.ts'

/** A sequence may never send END, so past this many the one that has been idle longest is forgotten. */
const MAX_MOVED_SEQUENCES = 65_536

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

/**
 * Keeps each sequence on one address where the config has no `sequence_batching`, and so no slots. The id decides, and
 * only a sequence that had to start elsewhere is remembered.
 */
export class SequenceRouter {
  readonly #addresses: readonly Address[]
  readonly #moved = new Map<string, Address>()

  constructor(addresses: readonly Address[]) {
    this.#addresses = addresses
  }

  choose({ id, start, end }: Sequence): Address | undefined {
    const addresses = this.#addresses
    if (addresses.length === 1) return leastLoaded(addresses, 0)
    const hash = createHash('sha256').update(String(id)).digest()
    const first = hash.readUInt32LE() % addresses.length
    const inOrder = [...addresses.slice(first), ...addresses]
    // A string id may be long, so the map holds its hash.
    const key = (typeof id === 'string' ? 'string ' : '') + hash.toString('base64')
    const chosen = start ? inService(inOrder)[0] : [this.#moved.get(key), ...inOrder].find((one) => one?.isReady)
    this.#moved.delete(key)
    if (chosen && chosen !== inOrder[0] && !end) this.#moved.set(key, chosen)
    if (this.#moved.size > MAX_MOVED_SEQUENCES) this.#moved.delete(this.#moved.keys().next().value!)
    return chosen
  }
}
