import { InvalidArgumentError, Option } from 'commander'
import { byteSize } from '../values.ts'
import type { FlagGroup } from './group.ts'

export interface CacheFlags {
  /** The size, which is the local cache's only setting. */
  readonly cacheConfig?: number
  readonly responseCacheByteSize?: number
}

export const cacheFlags: FlagGroup<CacheFlags> = {
  title: 'Response cache',
  declare: (command) =>
    command
      .option('--cache-config <local,size=N>', 'room for the answers of models that enable response_cache', localSize)
      .addOption(
        new Option('--response-cache-byte-size <size>').argParser(byteSize(0)).conflicts('cacheConfig').hideHelp(),
      ),
  runtime: (flags) => ({ responseCacheSize: flags.cacheConfig ?? flags.responseCacheByteSize }),
}

function localSize(text: string): number {
  if (text.startsWith('redis,')) {
    throw new InvalidArgumentError(
      'There is no Redis cache, since answers belong to one load in one server. Use local,size=N.',
    )
  }
  const size = /^local,size=(.*)$/.exec(text)?.[1]
  if (size === undefined) throw new InvalidArgumentError('Use local,size=N, such as local,size=64MiB.')
  return byteSize(0)(size)
}
