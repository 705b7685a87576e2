import type { FrontOptions } from '../front.ts'
import type { Address } from '../listen.ts'

export function isLoopback(host: string): boolean {
  return /^((::ffff:)?127(\.\d+){1,3}|[0:]*:0*1|localhost)$/i.test(host)
}

type Guards = Pick<FrontOptions, 'gate' | 'tls'>

/** Whether a client needs a key or a certificate for anything but health. */
export function wantsCredentials({ gate, tls }: Guards): boolean {
  return gate?.keys?.inference !== undefined || tls?.current.ca !== undefined
}

/** For a port that other machines can use without saying who they are. */
export function exposureWarning(name: string, addresses: readonly Address[], guards: Guards): string | undefined {
  const open = addresses.find(({ host }) => !isLoopback(host))
  if (!open || wantsCredentials(guards)) return undefined
  const reach = guards.gate ? 'every call that is not guarded otherwise' : 'every call, administration included'
  return (
    `${name} listens on ${open.host} with no API key, so whoever reaches port ${open.port} can make ${reach}: ` +
    'set --api-keys-file or CONSORT_API_KEYS'
  )
}
