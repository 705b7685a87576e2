// What a client says of its shared memory, in the same words on both protocols.
import { invalidArgument } from '@consort/tensor'
import type { RegionPlace, RequestedOutput } from './infer.ts'
import { checkCount, isRecord, mistyped } from './values.ts'

type Fields = Readonly<Record<string, unknown>>

const CUDA_HANDLE_BYTES = 64

/** The part of a shared memory object that a region stands for. */
export interface RegionExtent {
  readonly key: string
  readonly offset: number
  readonly byteSize: number
}

/** From the body or message of a register call. */
export function readRegionExtent(fields: unknown): RegionExtent {
  if (!isRecord(fields)) throw mistyped('the body', 'a JSON object', fields)
  if (typeof fields.key !== 'string') throw mistyped('key', 'a string', fields.key)
  const offset = checkCount('offset', fields.offset ?? 0)
  return { key: fields.key, offset, byteSize: checkCount('byte_size', fields.byte_size) }
}

/** A client's memory on a GPU. */
export interface CudaAllocation {
  readonly gpu: number
  /** CUDA's IPC handle, in base64. */
  readonly handle: string
  readonly byteSize: number
}

/** From the body of a register call. */
export function readCudaAllocation(fields: unknown): CudaAllocation {
  if (!isRecord(fields)) throw mistyped('the body', 'a JSON object', fields)
  const { raw_handle: raw } = fields
  if (!isRecord(raw)) throw mistyped('raw_handle', 'a JSON object', raw)
  if (typeof raw.b64 !== 'string') throw mistyped('b64 of raw_handle', 'a string', raw.b64)
  const handle = Buffer.from(raw.b64, 'base64')
  if (handle.length !== CUDA_HANDLE_BYTES) {
    throw invalidArgument(
      `raw_handle must be the ${CUDA_HANDLE_BYTES} bytes of a CUDA IPC handle, and has ${handle.length}`,
    )
  }
  const gpu = checkCount('device_id', fields.device_id)
  return { gpu, handle: handle.toString('base64'), byteSize: checkCount('byte_size', fields.byte_size) }
}

/** Where a tensor's parameters put it, if that is in a region. */
export function readPlace(subject: string, parameters: Fields): RegionPlace | undefined {
  const { shared_memory_region: region, shared_memory_offset: offset, shared_memory_byte_size: size } = parameters
  if ((region ?? offset ?? size ?? undefined) === undefined) return undefined
  if (typeof region !== 'string') throw mistyped(`shared_memory_region of ${subject}`, 'a string', region)
  return {
    region,
    offset: checkCount(`shared_memory_offset of ${subject}`, offset ?? 0),
    byteSize: checkCount(`shared_memory_byte_size of ${subject}`, size),
  }
}

export function readRequestedOutput(name: string, parameters: Fields): RequestedOutput {
  const subject = `output '${name}'`
  const classification = checkCount(`classification of ${subject}`, parameters.classification ?? 0)
  const place = readPlace(subject, parameters)
  if (!place) return { name, classification }
  if (classification > 0) throw invalidArgument(`${subject} cannot have both a shared_memory_region and classification`)
  return { name, classification, place }
}
