import { fileURLToPath } from 'node:url'
import { Option } from 'commander'
import { address, boolean, byteSize, integer, portReuse } from '../values.ts'
import type { FlagGroup } from './group.ts'

// This file runs from the bundle, in dist/lib.
const CONSOLE_FOLDER = fileURLToPath(new URL('../console', import.meta.url))

export const DEFAULT_HTTP_PORT = 8000

export interface HttpFlags {
  readonly allowHttp: boolean
  readonly allowConsole: boolean
  readonly httpAddress?: string
  readonly httpPort: number
  readonly reuseHttpPort: boolean
  readonly httpMaxInputSize: number
}

export const httpFlags: FlagGroup<HttpFlags> = {
  title: 'HTTP',
  declare: (command) =>
    command
      .option('--allow-http <bool>', 'serve HTTP', boolean, true)
      .option('--allow-console <bool>', 'serve the web console at /', boolean, true)
      .option('--http-address <address>', 'address for HTTP alone', address)
      .option('--http-port <port>', '0 picks a free one', integer(0, 65535), DEFAULT_HTTP_PORT)
      .option('--reuse-http-port <bool>', 'share the port with other servers', portReuse, false)
      .addOption(
        new Option('--http-max-input-size <size>', 'limit on JSON, raw and inflated bodies')
          .argParser(byteSize(1))
          .default(64 * 2 ** 20, '64MiB'),
      ),
  http: (flags) => ({ reusePort: flags.reuseHttpPort, consoleFolder: flags.allowConsole ? CONSOLE_FOLDER : undefined }),
}
