// Turns a call away by its metadata, before any message is read.
import type { Api } from '../access/apis.ts'
import { denialOf } from '../access/gate.ts'
import type { Call } from './call.ts'
import type { Status } from './status.ts'

export function refusalOf({ context, headers }: Call, api: Api): Status | undefined {
  const { gate } = context.options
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
