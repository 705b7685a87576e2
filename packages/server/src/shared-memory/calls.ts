// The three calls for each kind of shared memory, as both fronts answer them.
import { readCudaAllocation, readRegionExtent } from '@consort/protocol'
import { ConsortError } from '@consort/tensor'
import type { FrontContext } from '../front.ts'
import type { RegionKind } from './region.ts'
import type { RegionStatus, SharedMemory } from './registry.ts'

export function allowedMemory({ options }: FrontContext): SharedMemory {
  if (options.sharedMemory) return options.sharedMemory
  throw new ConsortError('UNSUPPORTED', 'Client shared memory is disabled: it needs --allow-client-shm=true')
}

export function regionStatus({ options }: FrontContext, kind: RegionKind, name: string): RegionStatus[] {
  const regions = options.sharedMemory?.status(name, kind) ?? []
  if (name === '' || regions.length > 0) return regions
  throw new ConsortError('NOT_FOUND', `Unable to find ${kind} shared memory region: '${name}'`)
}

export async function registerRegion(
  context: FrontContext,
  kind: RegionKind,
  name: string,
  fields: unknown,
): Promise<void> {
  const memory = allowedMemory(context)
  if (kind === 'system') memory.register(name, readRegionExtent(fields))
  else await memory.registerCuda(name, readCudaAllocation(fields), context.service.gpuRegions)
}

export function unregisterRegion(context: FrontContext, kind: RegionKind, name: string): Promise<void> {
  return allowedMemory(context).unregister(name, kind)
}
