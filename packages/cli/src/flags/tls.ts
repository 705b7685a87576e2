import type { TlsFiles } from '@consort/server'
import { boolean, nonEmpty } from '../values.ts'
import type { FlagGroup } from './group.ts'

export interface TlsFlags {
  readonly tlsCert?: string
  readonly tlsKey?: string
  readonly tlsClientCa?: string
  readonly grpcUseSsl: boolean
  readonly grpcUseSslMutual: boolean
  readonly grpcServerCert?: string
  readonly grpcServerKey?: string
  readonly grpcRootCert?: string
}

export const tlsFlags: FlagGroup<TlsFlags> = {
  title: 'TLS',
  declare: (command) =>
    command
      .option('--tls-cert <file>', 'certificate and its chain, for HTTP and gRPC', nonEmpty)
      .option('--tls-key <file>', 'its private key', nonEmpty)
      .option('--tls-client-ca <file>', 'admit only clients with a certificate from these authorities', nonEmpty)
      .option('--grpc-use-ssl <bool>', 'TLS for gRPC, with the next two files', boolean, false)
      .option('--grpc-server-cert <file>', 'certificate for gRPC alone')
      .option('--grpc-server-key <file>', 'its private key')
      .option('--grpc-use-ssl-mutual <bool>', "check gRPC clients' certificates too", boolean, false)
      .option('--grpc-root-cert <file>', 'the authorities for that'),
  warnings: (flags) => [
    ...((flags.grpcServerCert || flags.grpcServerKey) && !hasOwnTls(flags)
      ? ['--grpc-server-cert and --grpc-server-key have no effect without --grpc-use-ssl=true']
      : []),
    ...(flags.grpcRootCert && !flags.grpcUseSslMutual
      ? ['--grpc-root-cert has no effect without --grpc-use-ssl-mutual=true']
      : []),
  ],
}

export function hasOwnTls({ grpcUseSsl, grpcUseSslMutual }: TlsFlags): boolean {
  return grpcUseSsl || grpcUseSslMutual
}

/** Throws for half of what TLS needs. */
export function tlsFiles({ tlsCert, tlsKey, tlsClientCa }: TlsFlags): TlsFiles | undefined {
  const [cert, key] = [fileOf('--tls-cert', tlsCert), fileOf('--tls-key', tlsKey)]
  const clientCa = fileOf('--tls-client-ca', tlsClientCa)
  if (cert && key) return { cert, key, clientCa }
  const given = cert ?? key ?? clientCa
  if (given) throw new Error(`${given.flag} is given, but TLS needs both --tls-cert and --tls-key`)
  return undefined
}

/** What Triton's flags leave out comes from those for both ports, so that they never make gRPC the weaker one. */
export function grpcTlsFiles(flags: TlsFlags): TlsFiles {
  const both = tlsFiles(flags)
  const cert = fileOf('--grpc-server-cert', flags.grpcServerCert) ?? both?.cert
  const key = fileOf('--grpc-server-key', flags.grpcServerKey) ?? both?.key
  if (!cert || !key) throw new Error('TLS for gRPC needs --grpc-server-cert and --grpc-server-key')
  if (!flags.grpcUseSslMutual) return { cert, key, clientCa: both?.clientCa }
  const clientCa = fileOf('--grpc-root-cert', flags.grpcRootCert) ?? both?.clientCa
  if (!clientCa) throw new Error('--grpc-use-ssl-mutual needs --grpc-root-cert')
  return { cert, key, clientCa }
}

export function fileOf(flag: string, path: string | undefined): TlsFiles['cert'] | undefined {
  return path ? { flag, path } : undefined
}
