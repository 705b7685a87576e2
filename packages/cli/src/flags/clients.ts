import { compileHeaderFilter, SharedMemory, type HeaderFilter } from '@consort/server'
import { messageOf } from '@consort/tensor'
import { InvalidArgumentError } from 'commander'
import { boolean } from '../values.ts'
import type { FlagGroup } from './group.ts'

export interface ClientFlags {
  readonly allowClientShm: boolean
  readonly httpHeaderForwardPattern?: HeaderFilter
  readonly grpcHeaderForwardPattern?: HeaderFilter
}

/** Both fronts see the same regions. */
const sharedMemory = new SharedMemory()

export const clientFlags: FlagGroup<ClientFlags> = {
  title: 'What clients may pass',
  declare: (command) =>
    command
      .option('--allow-client-shm <bool>', 'let clients pass tensors in system or CUDA shared memory', boolean, false)
      .option('--http-header-forward-pattern <re2>', 'headers that become request parameters', headerFilter)
      .option('--grpc-header-forward-pattern <re2>', 'the same for gRPC metadata', headerFilter),
  front: ({ allowClientShm }) => (allowClientShm ? { sharedMemory } : {}),
  http: (flags) => ({ forwardsHeader: flags.httpHeaderForwardPattern }),
  grpc: (flags) => ({ forwardsHeader: flags.grpcHeaderForwardPattern }),
}

function headerFilter(pattern: string): HeaderFilter {
  try {
    return compileHeaderFilter(pattern)
  } catch (error) {
    throw new InvalidArgumentError(`Use an RE2 pattern (${messageOf(error)}).`)
  }
}
