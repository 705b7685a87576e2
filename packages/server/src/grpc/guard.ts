// Turns a call away by its metadata.
import type { IncomingHttpHeaders } from 'node:http2'
import type { Api } from '../access/apis.ts'
import { denialOf } from '../access/gate.ts'
import { hostRefusal } from '../access/sites.ts'
import type { GrpcOptions } from './options.ts'
import type { Status } from './status.ts'

export function authorityRefusal(options: GrpcOptions, headers: IncomingHttpHeaders): Status | undefined {
  // For a target that lists addresses, gRPC's C library sends the whole list.
  const message = hostRefusal(options, (headers[':authority'] ?? headers.host)?.split(',').at(-1))
  return message === undefined ? undefined : { code: 'PERMISSION_DENIED', message }
}

/** The answer changes when a key is revoked, so a call asks again for each of its messages. */
export function keyRefusal({ gate }: GrpcOptions, headers: IncomingHttpHeaders, api: Api): Status | undefined {
  const denial = gate && denialOf(gate, api, (name) => headers[name]?.toString())
  switch (denial?.kind) {
    case undefined:
      return undefined
    case 'unauthenticated':
      return { code: 'UNAUTHENTICATED', message: denial.message }
    case 'forbidden':
      return { code: 'PERMISSION_DENIED', message: denial.message }
    case 'restricted':
      return { code: 'UNAVAILABLE', message: `This protocol is restricted, expecting header '${denial.header}'` }
  }
}
