// The calls SystemSharedMemory... and CudaSharedMemory...
import { fromLong, type Long } from '@consort/protocol'
import { CUDA, SYSTEM, type RegionCalls } from '../shared-memory/calls.ts'
import type { Query } from './unary.ts'

interface Named {
  readonly name: string
}

/** CUDA's message has other fields, which are never read. */
interface Registration extends Named {
  readonly key?: string
  readonly offset?: Long
  readonly byte_size: Long
}

function queries(kind: string, calls: RegionCalls): Record<string, Query<never>> {
  return {
    [`${kind}SharedMemoryStatus`]: (context, { name }: Named) => ({
      regions: Object.fromEntries(calls.status(context, name).map((region) => [region.name, region])),
    }),
    [`${kind}SharedMemoryRegister`]: (context, { name, key, offset, byte_size }: Registration) => {
      calls.register(context, name, { key, offset: offset && fromLong(offset), byte_size: fromLong(byte_size) })
      return {}
    },
    [`${kind}SharedMemoryUnregister`]: (context, { name }: Named) => {
      calls.unregister(context, name)
      return {}
    },
  }
}

export const SHARED_MEMORY_QUERIES = { ...queries('System', SYSTEM), ...queries('Cuda', CUDA) }
