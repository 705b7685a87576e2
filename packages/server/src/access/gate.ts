// Whether a call's headers entitle it to what it asks for. Each front puts the answer in its own terms.
import { APIS, type Api, type Group, type Role } from './apis.ts'
import type { Followed } from './files.ts'
import type { Secrets } from './secrets.ts'

export interface Keys {
  /** Without them, inference is open. */
  readonly inference?: Followed<Secrets> | undefined
  /** They are good for inference too. Without them, administration is closed. */
  readonly admin?: Followed<Secrets> | undefined
}

/** A header that the calls of a group must carry, as in Triton. */
export interface Restriction {
  readonly header: string
  readonly value: Secrets
}

export type Restrictions = Readonly<Partial<Record<Group, Restriction>>>

export interface Gate {
  /** Undefined if there are none of either kind. */
  readonly keys?: Keys | undefined
  readonly restrictions?: Restrictions | undefined
}

export type Denial =
  | { readonly kind: 'unauthenticated' | 'forbidden'; readonly message: string }
  | { readonly kind: 'restricted'; readonly header: string }

/** Takes a name in lower case. */
type HeaderReader = (name: string) => string | undefined

export function denialOf({ keys, restrictions }: Gate, api: Api, header: HeaderReader): Denial | undefined {
  const { role, groups } = APIS[api]
  const denial = keys && checkKey(keys, role, header)
  if (denial || !restrictions) return denial
  for (const group of groups) {
    const wanted = restrictions[group]
    if (wanted && !wanted.value.has(header(wanted.header.toLowerCase()) ?? '')) {
      return { kind: 'restricted', header: wanted.header }
    }
  }
  return undefined
}

function checkKey({ inference, admin }: Keys, role: Role, header: HeaderReader): Denial | undefined {
  if (role === 'anyone' || (role === 'inference' && !inference)) return undefined
  const key = /^Bearer +(\S+)$/i.exec(header('authorization') ?? '')?.[1]
  if (key === undefined) {
    const wanted = role === 'admin' ? 'an administration key' : 'an API key'
    return { kind: 'unauthenticated', message: `this call needs ${wanted}, sent as 'Authorization: Bearer KEY'` }
  }
  const mayInfer = inference?.current.has(key)
  if ((mayInfer && role === 'inference') || admin?.current.has(key)) return undefined
  if (!mayInfer) return { kind: 'unauthenticated', message: 'the API key is not valid' }
  const message = 'this call needs an administration key, from --admin-keys-file or CONSORT_ADMIN_KEYS'
  return { kind: 'forbidden', message: admin ? message : `${message}, and the server has none` }
}

/** Whether the gate reads it, so that it must not reach a model. */
export function isSecretHeader(gate: Gate | undefined, name: string): boolean {
  if (!gate) return false
  const lower = name.toLowerCase()
  if (gate.keys && lower === 'authorization') return true
  return Object.values(gate.restrictions ?? {}).some(({ header }) => header.toLowerCase() === lower)
}
