// The key and certificates that a remote model's config names. They are read at load, and never become part of it.
import { readFile } from 'node:fs/promises'
import { resolve } from 'node:path'
import { createSecureContext } from 'node:tls'
import type { ClientOptions } from '@consort/client'
import { messageOf } from '@consort/tensor'
import { parameterProblem } from '../problem.ts'
import type { RemoteSettings } from './settings.ts'

const ONE_LINE = /^[ -~]+$/

export interface Access extends Pick<ClientOptions, 'headers' | 'tls'> {
  /** For whatever the far side says, since an error page may repeat the request's headers. */
  conceal(text: string): string
}

export async function readAccess(settings: RemoteSettings, directory: string): Promise<Access> {
  const read = async (parameter: string, path: string | undefined) => {
    try {
      return path === undefined ? undefined : await readFile(resolve(directory, path), 'utf8')
    } catch (error) {
      throw parameterProblem(parameter, `names a file that cannot be read: ${messageOf(error)}`)
    }
  }
  const tls = {
    ca: await read('tls_ca_file', settings.caFile),
    cert: await read('tls_cert_file', settings.certFile),
    key: await read('tls_key_file', settings.certKeyFile),
  }
  checkCertificates(tls)

  const { keyFile, keyVariable, keyHeader } = settings
  if (keyFile === undefined && keyVariable === undefined) return { tls, conceal: (text) => text }
  const key = (keyVariable ? process.env[keyVariable] : await read('api_key_file', keyFile))?.trim() ?? ''
  if (!ONE_LINE.test(key)) {
    const problem = `names ${keyVariable ?? keyFile}, which must hold the key as one line of ASCII`
    throw parameterProblem(keyVariable ? 'api_key_env' : 'api_key_file', key ? problem : `${problem}, and has none`)
  }
  const headers = keyHeader ? { [keyHeader]: key } : { authorization: `Bearer ${key}` }
  return { tls, headers, conceal: (text) => text.replaceAll(key, '[key]') }
}

/** Otherwise they would fail each connection, and the far side would seem to be down. */
function checkCertificates({ ca, cert, key }: Record<'ca' | 'cert' | 'key', string | undefined>): void {
  if (ca?.includes('CERTIFICATE-----') === false) throw parameterProblem('tls_ca_file', 'names no PEM certificate')
  try {
    if (cert !== undefined) createSecureContext({ cert, key })
  } catch (error) {
    throw parameterProblem('tls_cert_file', `cannot be used with 'tls_key_file': ${messageOf(error)}`)
  }
}
