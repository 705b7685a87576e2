// Puts one port on several addresses.
import { once } from 'node:events'
import type { AddressInfo, Server } from 'node:net'
import { ConsortError, messageOf, type Logger } from '@consort/tensor'

export interface Address {
  readonly host: string
  readonly port: number
}

const MAX_ATTEMPTS = 16
/** The kernel cuts this to its own limit. With Node's 511, the rest of a burst of connections tries again seconds later. */
const BACKLOG = 65_535
const LOOPBACK_AND_WILDCARD = ['127.0.0.1', '0.0.0.0', '::1', '::']

/** Gives a listening server for each usable host, or else leaves none open. */
export async function listenOnAll<S extends Server>(
  create: () => S,
  hosts: readonly string[],
  port: number,
  log: Logger,
  reusePort = false,
): Promise<S[]> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await listenOnce(create, hosts, port, log, reusePort)
    } catch (error) {
      // The free port that the first host got may be taken on another.
      if (port !== 0 || attempt === MAX_ATTEMPTS || !isPortTaken(error)) throw error
    }
  }
}

/** For what `listenOnAll` throws. */
export function isPortTaken(error: unknown): boolean {
  return codeOf((error as Error).cause) === 'EADDRINUSE'
}

export function addressOf(server: Server): Address {
  const { address, port } = server.address() as AddressInfo
  return { host: address, port }
}

async function listenOnce<S extends Server>(
  create: () => S,
  hosts: readonly string[],
  port: number,
  log: Logger,
  reusePort: boolean,
) {
  const servers: S[] = []
  for (const host of new Set(hosts)) {
    const server = create()
    try {
      // On its own `::` takes IPv4 too, which would collide with an IPv4 host beside it.
      await once(server.listen({ host, port, reusePort, backlog: BACKLOG, ipv6Only: hosts.length > 1 }), 'listening')
      server.on('error', (err) => log.error({ err }, 'failed to accept a connection'))
      servers.push(server)
      port = addressOf(server).port
    } catch (cause) {
      if (hosts.length > 1 && lacksFamily(host, cause)) {
        log.debug({ host, reason: messageOf(cause) }, 'skipped an address that this machine does not have')
        continue
      }
      await Promise.all(servers.map((open) => once(open.close(), 'close')))
      const reason = codeOf(cause) === 'EADDRINUSE' ? 'the port is in use' : messageOf(cause)
      throw new ConsortError('UNAVAILABLE', `cannot listen on port ${port} of ${host}: ${reason}`, { cause })
    }
  }
  if (servers.length > 0) return servers
  throw new ConsortError('UNAVAILABLE', `cannot listen: this machine has none of the addresses [${hosts.join(', ')}]`)
}

/** Where IPv6 is switched off rather than left out, its own addresses are "not available", like a mistyped one. */
function lacksFamily(host: string, error: unknown): boolean {
  const code = codeOf(error)
  return code === 'EAFNOSUPPORT' || (code === 'EADDRNOTAVAIL' && LOOPBACK_AND_WILDCARD.includes(host))
}

function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code
}
