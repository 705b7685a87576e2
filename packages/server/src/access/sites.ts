// Keeps web pages from using the browser that shows them to reach the server.
import { isIP } from 'node:net'
import { hostname } from 'node:os'
import type { FrontOptions } from '../front.ts'
import { isLoopback, wantsCredentials } from './exposure.ts'

/** Nobody can register a name under these. Containers use `host.docker.internal`, and Kubernetes the last two. */
const PRIVATE_DOMAINS = ['*.localhost', '*.localdomain', '*.internal', '*.svc', '*.cluster.local']
/** The longest name in DNS, with a final dot and a port. */
const MAX_HOST_CHARACTERS = 260
/** It leads to loopback on many machines, as `NAME.local` does on a Mac. */
const OWN_NAME = hostname().toLowerCase()

type SitePolicy = Pick<FrontOptions, 'hosts' | 'allowedHosts' | 'gate' | 'tls'>

/** What a browser says of a request, and no page can change. Other clients send only the host. */
export interface Provenance {
  readonly host: string | undefined
  readonly origin: string | undefined
  /** Sent only to https and to localhost. */
  readonly fetchSite: string | undefined
  readonly fetchMode: string | undefined
}

/** Why a request for this host is refused, whoever sends it. Beyond loopback, a port with keys answers to any name. */
export function hostRefusal(policy: SitePolicy, host: string | undefined): string | undefined {
  return wantsCredentials(policy) && !policy.hosts.every(isLoopback) ? undefined : rebindingRefusal(policy, host)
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
  const given = host?.toLowerCase()
  const isOver = (scheme: string, port: number) => [origin, `${origin}:${port}`].includes(`${scheme}://${given}`)
  return given !== undefined && (isOver('http', 80) || isOver('https', 443))
}

/** Whoever owns a name in public DNS can point it at any address. */
function rebindingRefusal({ hosts, allowedHosts = [], tls }: SitePolicy, host = ''): string | undefined {
  if (host.length > MAX_HOST_CHARACTERS) return 'this server does not answer to a host that is too long for DNS'
  const name = host.toLowerCase().replace(/\.?(:\d*)?$/, '')
  if (!name.includes('.') || isIP(name.replace(/^\[(.*)\]$/, '$1')) !== 0) return undefined
  const matches = (own: string) => (own.startsWith('*') ? name.endsWith(own.slice(1)) : name === own.toLowerCase())
  if ([OWN_NAME, ...PRIVATE_DOMAINS, ...hosts, ...allowedHosts].some(matches)) return undefined
  if (tls?.current.hasName(name)) return undefined
  return `this server does not answer to the host '${name}', unless --allowed-hosts names it`
}
