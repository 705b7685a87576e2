import { GROUPS, Secrets, type Restrictions } from '@consort/server'
import { InvalidArgumentError, type Command } from 'commander'
import { nonEmpty } from '../values.ts'
import type { FlagGroup } from './group.ts'

export interface AccessFlags {
  readonly apiKeysFile?: string
  readonly adminKeysFile?: string
  readonly httpRestrictedApi?: Restrictions
  readonly grpcRestrictedProtocol?: Restrictions
  readonly allowedHosts?: readonly string[]
  readonly corsOrigin?: readonly string[]
}

export const accessFlags: FlagGroup<AccessFlags> = {
  title: 'Access',
  declare: (command) =>
    command
      .option('--api-keys-file <file>', 'keys for inference, one a line (or CONSORT_API_KEYS)', nonEmpty)
      .option('--admin-keys-file <file>', 'keys for administration too (or CONSORT_ADMIN_KEYS)', nonEmpty)
      .option(
        '--http-restricted-api <groups:header=value>',
        'a header that these calls need; may be repeated',
        restriction(command, '--http-restricted-api', ''),
      )
      .option(
        '--grpc-restricted-protocol <groups:key=value>',
        'the same for gRPC',
        restriction(command, '--grpc-restricted-protocol', 'triton-grpc-protocol-'),
      )
      .option('--allowed-hosts <names>', 'DNS names that the server answers to, such as *.example.com', list(hostName))
      .option('--cors-origin <origins>', 'web pages that may call it, such as https://example.com', list(origin)),
  front: ({ allowedHosts }) => ({ allowedHosts }),
  http: ({ corsOrigin }) => ({ corsOrigins: corsOrigin }),
}

function restriction(command: Command, flag: string, prefix: string) {
  // Not an InvalidArgumentError, whose message would repeat the secret.
  const fail = (problem: string) => command.error(`error: ${flag} ${problem}.`)
  return (text: string, earlier: Restrictions = {}): Restrictions => {
    const [, names, key, value] = /^([^:]+):([\w!#$%&'*+.^`|~-]+)=(.+)$/.exec(text) ?? fail('takes GROUPS:KEY=VALUE')
    const restrictions = { ...earlier }
    for (const name of names!.split(',')) {
      const group = GROUPS.find((known) => known === name) ?? fail(`takes only the groups ${GROUPS.join(', ')}`)
      if (restrictions[group]) fail(`names the group '${group}' twice`)
      restrictions[group] = { header: prefix + key!, value: new Secrets([value!]) }
    }
    return restrictions
  }
}

function list(parse: (text: string) => string) {
  return (text: string, earlier: readonly string[] = []) => [
    ...earlier,
    ...text.split(',').map((item) => parse(item.trim())),
  ]
}

function hostName(text: string): string {
  if (/^(\*|(\*\.)?[\w-]+(\.[\w-]+)*\.?)$/.test(text)) return text.toLowerCase().replace(/\.$/, '')
  throw new InvalidArgumentError('Use names with no scheme or port, such as models.example.com or *.example.com, or *.')
}

/** As a browser would write it. */
function origin(text: string): string {
  if (text === '*') return text
  if (/^[a-z][\w+.-]*:\/\/[^/?#@*]+\/?$/i.test(text) && URL.canParse(text)) {
    const { protocol, host } = new URL(text)
    return `${protocol}//${host}`
  }
  throw new InvalidArgumentError(
    'Use origins with no path, such as https://example.com or http://localhost:3000, or *.',
  )
}
