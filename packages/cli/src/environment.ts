// The keys in the environment.
const NAMES = ['CONSORT_API_KEYS', 'CONSORT_ADMIN_KEYS', 'CONSORT_API_KEY'] as const

export type SecretName = (typeof NAMES)[number]

const secrets = new Map<SecretName, string | undefined>()

/** Takes them out of it, so that no process or worker inherits them. */
export function takeSecrets(): void {
  for (const name of NAMES) {
    secrets.set(name, process.env[name])
    Reflect.deleteProperty(process.env, name)
  }
}

export function secretVariable(name: SecretName): string | undefined {
  return secrets.get(name)
}
