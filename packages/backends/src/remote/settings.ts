// What a remote model's config says of the far side, and all that can be checked without asking it.
import { Parameters, withDefaults } from '@consort/config'
import type { ConfigDraft, ConfigMessage, Report, SequenceMessage } from '@consort/config'

const DAY_MS = 86_400_000
const HEADER_NAME = /^[\w-]+$/
const VARIABLE_NAME = /^[A-Za-z_]\w*$/
const LABEL = `backend 'remote'`

export interface RemoteSettings {
  /** URLs, each with its scheme and with no slash at its end. */
  readonly addresses: readonly string[]
  readonly model: string
  /** Undefined leaves it to the far side. */
  readonly version: number | undefined
  readonly timeoutMs: number
  readonly connectTimeoutMs: number
  readonly healthIntervalMs: number
  /** For each address. */
  readonly connections: number
  readonly retries: number
  readonly isIdempotent: boolean
  readonly encoding: 'auto' | 'binary' | 'json'
  readonly keyFile: string | undefined
  readonly keyVariable: string | undefined
  readonly keyHeader: string | undefined
  readonly caFile: string | undefined
  readonly certFile: string | undefined
  readonly certKeyFile: string | undefined
}

/** The checked parameters of a draft whose backend is remote. */
export function remoteSettings({ source: { message } }: ConfigDraft): RemoteSettings {
  return read(new Parameters(message.parameters), message.name)
}

function read(parameters: Parameters, name: string): RemoteSettings {
  return {
    addresses: readAddresses(parameters),
    model: parameters.text('model') || name,
    version: parameters.count('model_version', 0, Number.MAX_SAFE_INTEGER),
    timeoutMs: parameters.count('timeout_ms', 1, DAY_MS) ?? 60_000,
    connectTimeoutMs: parameters.count('connect_timeout_ms', 1, DAY_MS) ?? 5000,
    healthIntervalMs: parameters.count('health_interval_ms', 10, DAY_MS) ?? 1000,
    connections: parameters.count('connections', 1, 4096) ?? 32,
    retries: parameters.count('retries', 0, 10) ?? 2,
    isIdempotent: parameters.flag('idempotent') ?? false,
    encoding: parameters.choice('encoding', ['auto', 'binary', 'json']) ?? 'auto',
    keyFile: parameters.text('api_key_file'),
    keyVariable: parameters.text('api_key_env'),
    keyHeader: parameters.text('api_key_header'),
    caFile: parameters.text('tls_ca_file'),
    certFile: parameters.text('tls_cert_file'),
    certKeyFile: parameters.text('tls_key_file'),
  }
}

/** An error gives an address's place and not its text, which may hold a password. */
function readAddresses(parameters: Parameters): string[] {
  const written = (parameters.text('addresses') ?? '').split(/[\s,]+/).filter(Boolean)
  if (written.length === 0) parameters.refuse('addresses', `must name a server, such as 'http://10.0.0.5:8000'`)
  const addresses = written.flatMap((text, index) => {
    const refuse = (problem: string) => (parameters.refuse('addresses', `has ${problem} as address ${index + 1}`), [])
    const whole = text.includes('://') ? text : `http://${text}`
    if (!/^https?:/i.test(whole) || !URL.canParse(whole)) return refuse('something that is no http or https URL')
    const { origin, pathname, username, password, search, hash } = new URL(whole)
    if (username || password || search || hash) return refuse('a URL with a user, a query or a fragment')
    return origin + pathname.replace(/\/$/, '')
  })
  return [...new Set(addresses)]
}

export function checkRemote(message: ConfigMessage, report: Report): void {
  const parameters = new Parameters(message.parameters)
  checkAccess(read(parameters, message.name), parameters)
  parameters.report(report, LABEL, 'are errors')

  const { sequence_batching: sequence, model_transaction_policy: policy } = message
  if (policy?.decoupled)
    report.error(['model_transaction_policy'], `${LABEL} gives one response, so it cannot be decoupled`)
  if (message.default_model_filename !== '') {
    report.error(['default_model_filename'], `${LABEL} has no model file to name in 'default_model_filename'`)
  }
  if (sequence && (sequence.direct || sequence.control_input.length > 0 || sequence.state.length > 0)) {
    const text = `${LABEL} leaves 'direct', 'control_input' and 'state' to the far side`
    report.error(['sequence_batching'], text, { fix: 'remove them' })
  }
  if (sequence?.iterative_sequence) {
    const text = `${LABEL} leaves 'iterative_sequence' to the far side`
    report.error(['sequence_batching', 'iterative_sequence'], text, { fix: `remove 'sequence_batching'` })
  }
  for (const field of ['instance_group', 'model_warmup'] as const) {
    if (message[field].length === 0) continue
    report.warning('no-effect', [field, 0], `'${field}' has no effect on ${LABEL}`, { fix: 'set it on the far side' })
  }
}

function checkAccess(settings: RemoteSettings, parameters: Parameters): void {
  const { keyFile, keyVariable, keyHeader, caFile, certFile, certKeyFile, addresses } = settings
  if (keyVariable !== undefined && keyFile !== undefined)
    parameters.refuse('api_key_env', `cannot go with 'api_key_file'`)
  if (keyVariable !== undefined && !VARIABLE_NAME.test(keyVariable)) {
    parameters.refuse('api_key_env', 'must be the name of an environment variable, and not the key')
  }
  if (keyHeader !== undefined && !(HEADER_NAME.test(keyHeader) && (keyFile ?? keyVariable))) {
    parameters.refuse('api_key_header', `must be a header's name, and needs 'api_key_file' or 'api_key_env'`)
  }
  if (certFile !== undefined && certKeyFile === undefined) parameters.refuse('tls_cert_file', `needs 'tls_key_file'`)
  if (certFile === undefined && certKeyFile !== undefined) parameters.refuse('tls_key_file', `needs 'tls_cert_file'`)
  const plain = addresses.find((address) => !address.startsWith('https:'))
  if (plain && (caFile ?? certFile) !== undefined) {
    parameters.refuse('addresses', `has ${plain}, which must be https, since a certificate is given`)
  }
}

/**
 * The far side makes the batches of a stateful model, so here a sequence needs only a place at an address. There are as
 * many as connections: with more, the STARTs that wait over there could hold every one.
 */
export function withRemoteSlots(message: ConfigMessage): ConfigMessage {
  const { sequence_batching: sequence } = message
  if (!sequence || sequence.direct || sequence.oldest) return message
  const { connections } = read(new Parameters(message.parameters), message.name)
  const oldest = withDefaults('ModelSequenceBatching.StrategyOldest', { max_candidate_sequences: connections })
  return { ...message, sequence_batching: { ...sequence, oldest: oldest as NonNullable<SequenceMessage['oldest']> } }
}
