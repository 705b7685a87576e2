// The flags of the commands that call a server.
import { Option, type Command } from 'commander'
import { nonEmpty } from '../values.ts'

export interface ConnectionFlags {
  readonly header?: readonly (readonly [string, string])[]
  readonly tlsCa?: string
  readonly tlsCert?: string
  readonly tlsKey?: string
}

export const CONNECTION_HELP = 'For a guarded server: CONSORT_API_KEY, and --tls-ca, --tls-cert, --tls-key <file>.'

/** That one line of help stands for them. */
export function addTlsFlags(command: Command): void {
  for (const name of ['ca', 'cert', 'key']) {
    command.addOption(new Option(`--tls-${name} <file>`).argParser(nonEmpty).conflicts('modelRepository').hideHelp())
  }
}
