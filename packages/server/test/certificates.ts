// Certificates that are made for one test run.
import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'

/** Writes NAME.crt and NAME.key: an authority, or with `signer` a certificate for this machine. */
export function certify(folder, name, signer?) {
  const [certPath, keyPath] = [join(folder, `${name}.crt`), join(folder, `${name}.key`)]
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name}`.split(' ')
  const extensions = ['subjectAltName=DNS:localhost,IP:127.0.0.1', 'basicConstraints=CA:FALSE']
  const signing = signer
    ? ['-CA', signer.certPath, '-CAkey', signer.keyPath, ...extensions.flatMap((text) => ['-addext', text])]
    : []
  execFileSync('openssl', [...request, ...signing, '-out', certPath, '-keyout', keyPath], { stdio: 'pipe' })
  return { certPath, keyPath, cert: readFileSync(certPath), key: readFileSync(keyPath) }
}
