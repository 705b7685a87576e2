import type { FrontOptions } from '../front.ts'
import type { Address } from '../listen.ts'

export function isLoopback(host: string): boolean {
  return /^((::ffff:)?127(\.\d+){1,3}|[0:]*:0*1|localhost)$/i.test(host)
}

/** For a port that other machines can use without saying who they are. */
export function exposureWarning(
  name: string,
  addresses: readonly Address[],
  { gate, tls }: Pick<FrontOptions, 'gate' | 'tls'>,
): string | undefined {
  const open = addresses.find(({ host }) => !isLoopback(host))
  if (!open || gate?.keys?.inference || tls?.current.ca) return undefined
  const reach = gate ? 'every call that is not guarded otherwise' : 'every call, administration included'
  return (
    `${name} listens on ${open.host} with no API key, so whoever reaches port ${open.port} can make ${reach}: ` +
    'set --api-keys-file or CONSORT_API_KEYS'
  )
}
