// Reads the keys and certificates that the flags and the environment name.
import { openKeys, openTls, type FrontOptions, type Restrictions } from '@consort/server'
import type { Logger } from '@consort/tensor'
import { secretVariable, type SecretName } from './environment.ts'
import type { ServeFlags } from './flags/index.ts'
import { fileOf, grpcTlsFiles, hasOwnTls, tlsFiles } from './flags/tls.ts'

export type Access = Readonly<Record<'http' | 'grpc', Pick<FrontOptions, 'gate' | 'tls'>>>

/** Throws if any will not do. */
export function openAccess(flags: ServeFlags, log: Logger): Access {
  const keysOf = (flag: string, path: string | undefined, name: SecretName) => {
    const value = secretVariable(name)
    return openKeys({ file: fileOf(flag, path), variable: value === undefined ? undefined : { name, value } }, log)
  }
  const inference = keysOf('--api-keys-file', flags.apiKeysFile, 'CONSORT_API_KEYS')
  const admin = keysOf('--admin-keys-file', flags.adminKeysFile, 'CONSORT_ADMIN_KEYS')
  const keys = (inference ?? admin) && { inference, admin }
  const gateOf = (restrictions: Restrictions | undefined) => (keys ?? restrictions) && { keys, restrictions }

  const files = tlsFiles(flags)
  const tls = files && openTls(files, log)
  return {
    http: { gate: gateOf(flags.httpRestrictedApi), tls },
    grpc: {
      gate: gateOf(flags.grpcRestrictedProtocol),
      tls: hasOwnTls(flags) ? openTls(grpcTlsFiles(flags), log) : tls,
    },
  }
}
