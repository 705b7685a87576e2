// Keeps web pages from using the browser that shows them to reach the server.
import { isIP } from 'node:net'
import { hostname } from 'node:os'
import type { FrontOptions } from '../front.ts'
import { isLoopback } from './exposure.ts'

/** Containers reach their host as `host.docker.internal`. Nobody can register a name under any of these. */
const PRIVATE_NAME = /\.(localhost|localdomain|internal)$/
/** It leads to loopback on many machines, as `NAME.local` does on a Mac. */
const OWN_NAME = hostname().toLowerCase()

type SitePolicy = Pick<FrontOptions, 'hosts' | 'allowedHosts'>

/** What a browser says of a request, and no page can change. Other clients send only the host. */
export interface Provenance {
  readonly host: string | undefined
  readonly origin: string | undefined
  /** Sent only to https and to localhost. */
  readonly fetchSite: string | undefined
  readonly fetchMode: string | undefined
}

/** Why a request for this host is refused, whoever sends it. Beyond loopback, ordinary clients use any name. */
export function hostRefusal(policy: SitePolicy, host: string | undefined): string | undefined {
  return policy.hosts.every(isLoopback) ? rebindingRefusal(policy, host) : undefined
}

/** Why a request is refused that does not come from the server's own pages. */
export function pageRefusal(policy: SitePolicy, request: Provenance): string | undefined {
  const { host, origin, fetchSite, fetchMode } = request
  if (origin === undefined) {
    // A link may lead here, but an image or a script may not.
    const isEmbedded = (fetchSite === 'cross-site' || fetchSite === 'same-site') && fetchMode !== 'navigate'
    return isEmbedded ? 'a page on another origin may call this server only by CORS, with --cors-origin' : undefined
  }
  // The browser's own word holds behind a proxy that has changed the host.
  const isOwn = fetchSite === undefined ? isOriginOf(origin, host) : fetchSite === 'same-origin' && origin !== 'null'
  if (!isOwn) return `a page on the origin '${origin}' may not call this server, unless --cors-origin names it`
  // A page that has rebound its name is of this origin too, but it has no certificate that this server would show.
  return origin.startsWith('https:') ? undefined : rebindingRefusal(policy, host)
}

function isOriginOf(origin: string, host: string | undefined): boolean {
  const [, scheme, authority] = /^(https?):\/\/(.+)$/.exec(origin) ?? []
  const given = host?.toLowerCase()
  return authority !== undefined && (given === authority || given === `${authority}:${scheme === 'http' ? 80 : 443}`)
}

/** Whoever owns a name in public DNS can point it at any address. */
function rebindingRefusal({ allowedHosts = [] }: SitePolicy, host = ''): string | undefined {
  const name = host.toLowerCase().replace(/\.?(:\d*)?$/, '')
  const matches = (allowed: string) => (allowed.startsWith('*') ? name.endsWith(allowed.slice(1)) : name === allowed)
  const isSafe = !name.includes('.') || isIP(name.replace(/^\[(.*)\]$/, '$1')) !== 0 || PRIVATE_NAME.test(name)
  if (isSafe || name === OWN_NAME || allowedHosts.some(matches)) return undefined
  return `this server does not answer to the host '${name}', unless --allowed-hosts names it`
}
