// The calls SystemSharedMemory... and CudaSharedMemory...
import { fromLong, type Long } from '@consort/protocol'
import { regionStatus, registerRegion, unregisterRegion } from '../shared-memory/calls.ts'
import type { RegionKind } from '../shared-memory/region.ts'
import type { Query } from './unary.ts'

interface Named {
  readonly name: string
}

/** `key` and `offset` are of a system region, and `raw_handle` and `device_id` of a CUDA one. */
interface Registration extends Named {
  readonly key?: string
  readonly offset?: Long
  readonly raw_handle?: Uint8Array
  readonly device_id?: Long
  readonly byte_size: Long
}

/** As the body of the HTTP route has them. */
function fieldsOf({ key, offset, raw_handle, device_id, byte_size }: Registration): object {
  return {
    key,
    offset: offset && fromLong(offset),
    raw_handle: raw_handle && { b64: Buffer.from(raw_handle).toString('base64') },
    device_id: device_id && fromLong(device_id),
    byte_size: fromLong(byte_size),
  }
}

function queries(prefix: string, kind: RegionKind): Record<string, Query<never>> {
  return {
    [`${prefix}SharedMemoryStatus`]: (context, { name }: Named) => ({
      regions: Object.fromEntries(regionStatus(context, kind, name).map((region) => [region.name, region])),
    }),
    [`${prefix}SharedMemoryRegister`]: (context, request: Registration) =>
      registerRegion(context, kind, request.name, fieldsOf(request)).then(() => ({})),
    [`${prefix}SharedMemoryUnregister`]: (context, { name }: Named) =>
      unregisterRegion(context, kind, name).then(() => ({})),
  }
}

export const SHARED_MEMORY_QUERIES = { ...queries('System', 'system'), ...queries('Cuda', 'cuda') }
