// The words that every format uses.
import type { GraphStep } from '@consort/protocol'

export function traitsOf({ backend, version, decoupled, stateful, for_each }: GraphStep): string[] {
  const traits = { [`version ${version}`]: version !== -1, decoupled, stateful, for_each }
  return [backend, ...Object.entries(traits).flatMap(([name, holds]) => (holds ? name : []))]
}
