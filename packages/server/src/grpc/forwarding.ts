import type { Metadata } from '@grpc/grpc-js'
import type { Header } from '../forwarding.ts'
import type { Context } from './options.ts'

/** The metadata that is meant for the server. */
export const FATAL_ERRORS_KEY = 'triton_grpc_error'

const NONE: readonly Header[] = []

/** A parameter is text, so a binary value stays in the base64 in which it travelled. */
export function headersToForward({ options: { forwardsHeader } }: Context, metadata: Metadata): readonly Header[] {
  if (!forwardsHeader) return NONE
  return Object.entries(metadata.toJSON())
    .filter(([name]) => name !== FATAL_ERRORS_KEY && forwardsHeader(name))
    .flatMap(([name, values]) =>
      values.map((value): Header => [name, typeof value === 'string' ? value : value.toString('base64')]),
    )
}
