import { Option } from 'commander'
import { boolean, byteSize, integer, nonEmpty } from '../values.ts'
import type { FlagGroup } from './group.ts'

export interface HttpFlags {
  readonly allowHttp: boolean
  readonly httpAddress?: string
  readonly httpPort: number
  readonly httpMaxInputSize: number
}

export const httpFlags: FlagGroup<HttpFlags> = {
  title: 'HTTP',
  declare: (command) =>
    command
      .option('--allow-http <bool>', 'serve HTTP', boolean, true)
      .option('--http-address <address>', 'address for HTTP alone', nonEmpty)
      .option('--http-port <port>', '0 picks a free one', integer(0, 65535), 8000)
      .addOption(
        new Option('--http-max-input-size <size>', 'limit on JSON, raw and inflated bodies')
          .argParser(byteSize(1))
          .default(64 * 2 ** 20, '64MiB'),
      ),
}
