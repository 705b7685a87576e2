import { isSecretHeader } from '../access/gate.ts'
import type { Header } from '../forwarding.ts'
import type { Call } from './call.ts'

/** The metadata that is meant for the server. */
export const FATAL_ERRORS_KEY = 'triton_grpc_error'

/** It, and the headers that belong to the protocol. */
const KEPT_BACK = new Set([
  FATAL_ERRORS_KEY,
  'accept-encoding',
  'content-type',
  'grpc-accept-encoding',
  'grpc-encoding',
  'grpc-timeout',
  'te',
])
const NONE: readonly Header[] = []

export function headersToForward({ context, headers }: Call): readonly Header[] {
  const { forwardsHeader, gate } = context.options
  if (!forwardsHeader) return NONE
  return Object.entries(headers)
    .filter(
      ([name]) => !name.startsWith(':') && !KEPT_BACK.has(name) && forwardsHeader(name) && !isSecretHeader(gate, name),
    )
    .flatMap(([name, value = []]) => valuesOf(name, [value].flat()).map((text): Header => [name, text]))
}

/** A parameter is text, so a binary value stays in base64. It may travel without padding, and several in one header. */
function valuesOf(name: string, texts: string[]): string[] {
  if (!name.endsWith('-bin')) return texts
  return texts.flatMap((text) => text.split(',')).map((text) => Buffer.from(text, 'base64').toString('base64'))
}
