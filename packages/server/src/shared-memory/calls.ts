// The three calls for each kind of shared memory, as both fronts answer them.
import { readRegionExtent } from '@consort/protocol'
import { ConsortError, invalidArgument } from '@consort/tensor'
import type { FrontContext } from '../front.ts'
import { unknownRegion, type RegionStatus, type SharedMemory } from './registry.ts'

export interface RegionCalls {
  status(context: FrontContext, name: string): RegionStatus[]
  register(context: FrontContext, name: string, fields: unknown): void
  unregister(context: FrontContext, name: string): void
}

export function allowedMemory({ options }: FrontContext): SharedMemory {
  if (options.sharedMemory) return options.sharedMemory
  throw new ConsortError('UNSUPPORTED', 'Client shared memory is disabled: it needs --allow-client-shm=true')
}

export const SYSTEM: RegionCalls = {
  status: ({ options }, name) => options.sharedMemory?.status(name) ?? noRegions('system', name),
  register: (context, name, fields) => allowedMemory(context).register(name, readRegionExtent(fields)),
  unregister: (context, name) => allowedMemory(context).unregister(name),
}

/** There never is a CUDA region, but tools such as perf_analyzer clear both kinds before they use either. */
export const CUDA: RegionCalls = {
  status: (_, name) => noRegions('cuda', name),
  register(context) {
    allowedMemory(context)
    throw invalidArgument('failed to register shared memory region: Consort has system shared memory, but not CUDA')
  },
  unregister: (context) => void allowedMemory(context),
}

function noRegions(kind: string, name: string): [] {
  if (name !== '') throw unknownRegion(kind, name)
  return []
}
