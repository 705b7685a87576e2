import { address, boolean } from '../values.ts'
import type { FlagGroup } from './group.ts'

export interface ServerFlags {
  readonly host?: string
  readonly strictReadiness: boolean
  readonly id: string
  readonly debugTensors?: boolean
  readonly debugErrors?: boolean
}

export const serverFlags: FlagGroup<ServerFlags> = {
  title: 'Server',
  declare: (command) =>
    command
      .option('--host <address>', 'address for every port (default: 127.0.0.1 and ::1)', address)
      .option('--strict-readiness <bool>', 'ready only while every model is', boolean, true)
      .option('--id <name>', "the server's name in its metadata", 'consort')
      .option('--debug-tensors', "let clients ask for ensembles' inner tensors and for explain")
      .option('--debug-errors', "send clients the server's paths and tracebacks in errors"),
  runtime: ({ debugTensors, debugErrors }) => ({ debugTensors, redactsErrors: !debugErrors }),
}
