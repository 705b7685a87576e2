// What a remote model's config says of the far side, and all that can be checked without asking it.
import { Parameters, withDefaults } from '@consort/config'
import type { ConfigDraft, ConfigMessage, Places, Report, SequenceMessage } from '@consort/config'
import { checkOpenAiModel, completeOpenAiModel, OPENAI_PROTOCOLS } from '../openai/signature.ts'
import { readPrompts, type PromptSettings } from '../tokenizer/prompts.ts'

const DAY_MS = 86_400_000
const HEADER_NAME = /^[\w-]+$/
const VARIABLE_NAME = /^[A-Za-z_]\w*$/
const LABEL = `backend 'remote'`
const PROTOCOLS = ['kserve', ...OPENAI_PROTOCOLS] as const

export interface RemoteSettings {
  readonly protocol: (typeof PROTOCOLS)[number]
  /** URLs, each with its scheme and with no slash at its end. */
  readonly addresses: readonly string[]
  /** The gRPC port of each address, or empty. */
  readonly grpcAddresses: readonly string[]
  /** Undefined leaves it to the protocol. */
  readonly model: string | undefined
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
  readonly prompts: PromptSettings | undefined
}

/** The checked parameters of a draft whose backend is remote. */
export function remoteSettings({ source: { message } }: ConfigDraft): RemoteSettings {
  return read(new Parameters(message.parameters))
}

/** A parameter that the protocol has no use for is not read, and so is an error. */
function read(parameters: Parameters): RemoteSettings {
  const protocol = parameters.choice('protocol', PROTOCOLS) ?? 'kserve'
  const kserve = protocol === 'kserve' ? parameters : undefined
  return {
    protocol,
    addresses: readAddresses(parameters, 'addresses'),
    grpcAddresses: kserve?.text('grpc_addresses') === undefined ? [] : readAddresses(kserve, 'grpc_addresses'),
    model: parameters.text('model') || undefined,
    version: kserve?.count('model_version', 0, Number.MAX_SAFE_INTEGER),
    timeoutMs: parameters.count('timeout_ms', 1, DAY_MS) ?? 60_000,
    connectTimeoutMs: parameters.count('connect_timeout_ms', 1, DAY_MS) ?? 5000,
    healthIntervalMs: parameters.count('health_interval_ms', 10, DAY_MS) ?? 1000,
    connections: parameters.count('connections', 1, 4096) ?? 32,
    retries: parameters.count('retries', 0, 10) ?? 2,
    isIdempotent: parameters.flag('idempotent') ?? false,
    encoding: kserve?.choice('encoding', ['auto', 'binary', 'json']) ?? 'auto',
    keyFile: parameters.text('api_key_file'),
    keyVariable: parameters.text('api_key_env'),
    keyHeader: parameters.text('api_key_header'),
    caFile: parameters.text('tls_ca_file'),
    certFile: parameters.text('tls_cert_file'),
    certKeyFile: parameters.text('tls_key_file'),
    prompts: protocol === 'openai_embeddings' ? readPrompts(parameters) : undefined,
  }
}

/** An error gives an address's place and not its text, which may hold a password. */
function readAddresses(parameters: Parameters, name: string): string[] {
  const written = (parameters.text(name) ?? '').split(/[\s,]+/).filter(Boolean)
  if (written.length === 0) parameters.refuse(name, `must name a server, such as 'http://10.0.0.5:8000'`)
  const addresses = written.flatMap((text, index) => {
    const refuse = (problem: string) => (parameters.refuse(name, `has ${problem} as address ${index + 1}`), [])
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
  const settings = read(parameters)
  const { protocol } = settings
  checkAccess(settings, parameters)
  checkGrpcAddresses(settings, parameters)
  const label = protocol === 'kserve' ? LABEL : `${LABEL} with protocol '${protocol}'`
  parameters.report(report, label, 'are errors')
  if (protocol !== 'kserve') checkOpenAiModel(message, protocol, label, report)

  const { sequence_batching: sequence } = message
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
  const { keyFile, keyVariable, keyHeader, caFile, certFile, certKeyFile, addresses, grpcAddresses } = settings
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
  if ((caFile ?? certFile) === undefined) return
  for (const [name, urls] of Object.entries({ addresses, grpc_addresses: grpcAddresses })) {
    const plain = urls.find((url) => !url.startsWith('https:'))
    if (plain) parameters.refuse(name, `has ${plain}, which must be https, since a certificate is given`)
  }
}

function checkGrpcAddresses({ addresses, grpcAddresses }: RemoteSettings, parameters: Parameters): void {
  if (grpcAddresses.length > 0 && grpcAddresses.length !== addresses.length) {
    parameters.refuse('grpc_addresses', `must have one address for each of 'addresses', in the same order`)
  }
  if (grpcAddresses.some((url) => new URL(url).origin !== url))
    parameters.refuse('grpc_addresses', 'cannot have a path')
}

export function completeRemote(message: ConfigMessage, places: Places): ConfigMessage {
  const { protocol, connections } = read(new Parameters(message.parameters))
  return protocol === 'kserve' ? withSlots(message, connections) : completeOpenAiModel(message, protocol, places)
}

/**
 * The far side makes the batches of a stateful model, so here a sequence needs only a place at an address. There are as
 * many as connections: with more, the STARTs that wait over there could hold every one.
 */
function withSlots(message: ConfigMessage, connections: number): ConfigMessage {
  const { sequence_batching: sequence } = message
  if (!sequence || sequence.direct || sequence.oldest) return message
  const oldest = withDefaults('ModelSequenceBatching.StrategyOldest', { max_candidate_sequences: connections })
  return { ...message, sequence_batching: { ...sequence, oldest: oldest as NonNullable<SequenceMessage['oldest']> } }
}
