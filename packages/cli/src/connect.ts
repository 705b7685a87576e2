// How `infer` and `bench` reach a server that checks who is calling.
import { readFileSync } from 'node:fs'
import { Client } from '@consort/client'
import { invalidArgument, messageOf } from '@consort/tensor'
import type { ConnectionFlags } from './commands/connection-flags.ts'
import { secretVariable } from './environment.ts'
import { headersOf } from './infer/options.ts'

/** A header that is given wins over CONSORT_API_KEY. A certificate makes https of a URL that has no scheme. */
export function connect(url: string, flags: ConnectionFlags): Client {
  const key = secretVariable('CONSORT_API_KEY')?.trim()
  if (key && !/^[!-~]+$/.test(key)) throw invalidArgument('CONSORT_API_KEY must be printable ASCII with no space')
  const headers = { ...(key && { authorization: `Bearer ${key}` }), ...headersOf(flags) }
  const tls = {
    ca: read('--tls-ca', flags.tlsCa),
    cert: read('--tls-cert', flags.tlsCert),
    key: read('--tls-key', flags.tlsKey),
  }
  const isSecure = (tls.ca ?? tls.cert) !== undefined && !url.includes('://')
  return new Client(isSecure ? `https://${url}` : url, { headers, tls })
}

function read(flag: string, path: string | undefined): Buffer | undefined {
  try {
    return path === undefined ? undefined : readFileSync(path)
  } catch (error) {
    throw invalidArgument(`the file of ${flag} cannot be read: ${messageOf(error)}`)
  }
}
