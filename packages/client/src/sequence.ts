import { createHash } from 'node:crypto'
import type { Sequence } from '@consort/protocol'

/** Names a sequence to a proxy, which keeps it on one replica and does not read bodies. Servers ignore these. */
export function sequenceHeaders({ id, start }: Sequence): string[] {
  // A string may be of any length, and hold what a header cannot.
  const name = typeof id === 'string' ? createHash('sha256').update(id).digest('base64url') : String(id)
  return start ? ['sequence-id', name, 'sequence-start', 'true'] : ['sequence-id', name]
}
