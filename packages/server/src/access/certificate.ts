// What a port needs for TLS.
import { createPrivateKey, X509Certificate } from 'node:crypto'
import { createSecureContext } from 'node:tls'
import { invalidArgument, messageOf, type Logger } from '@consort/tensor'
import { follow, type Followed, type SecretFile } from './files.ts'

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g

export interface TlsFiles {
  readonly cert: SecretFile
  readonly key: SecretFile
  /** With it, every client must show a certificate that it has signed. */
  readonly clientCa?: SecretFile | undefined
}

export type Tls = Followed<{
  readonly cert: Buffer
  readonly key: Buffer
  readonly ca: Buffer | undefined
  /** Whether the server's certificate is for this DNS name. */
  hasName(name: string): boolean
}>

export function openTls(files: TlsFiles, log: Logger): Tls {
  const parse = (contents: Buffer[]) => {
    const [cert, key, ca] = contents as [Buffer, Buffer, Buffer?]
    const [own] = certificatesIn(cert, files.cert)
    if (!own!.checkPrivateKey(keyIn(key, files.key))) {
      throw invalidArgument(`the key of ${files.key.flag} is not that of the first certificate in ${files.cert.flag}`)
    }
    // OpenSSL would pass over what it cannot read, and then refuse every client.
    if (ca) certificatesIn(ca, files.clientCa!)
    try {
      createSecureContext({ cert, key, ca })
    } catch (error) {
      throw invalidArgument(`the certificate of ${files.cert.flag} cannot be used: ${messageOf(error)}`)
    }
    if (Date.parse(own!.validTo) < Date.now()) {
      log.warn({}, `the certificate of ${files.cert.flag} expired on ${own!.validTo}`)
    }
    // `checkHost` throws on a NUL.
    const hasName = (name: string) => !name.includes('\0') && own!.checkHost(name) !== undefined
    return { cert, key, ca, hasName }
  }
  return follow([files.cert, files.key, ...(files.clientCa ? [files.clientCa] : [])], parse, log)
}

function certificatesIn(pem: Buffer, { flag }: SecretFile): X509Certificate[] {
  const blocks = pem.toString().match(CERTIFICATE)
  if (!blocks) throw invalidArgument(`the file of ${flag} holds no certificate in PEM form`)
  return blocks.map((block, at) => {
    try {
      return new X509Certificate(block)
    } catch {
      throw invalidArgument(`certificate ${at + 1} in the file of ${flag} is damaged`)
    }
  })
}

function keyIn(pem: Buffer, { flag }: SecretFile) {
  if (pem.includes('ENCRYPTED')) throw invalidArgument(`the key of ${flag} has a passphrase: 'openssl pkey' removes it`)
  try {
    return createPrivateKey(pem)
  } catch {
    throw invalidArgument(`the file of ${flag} holds no private key in PEM form`)
  }
}
