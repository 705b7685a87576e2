// Requests and tensors to and from their form on the channel.
import type { Parameters, RequestOptions } from '@consort/protocol'
import { ConsortError, elementBytes, elementCount, isDataType, isErrorCode, isShape, releaseAll } from '@consort/tensor'
import type { Failure, Lease, TensorRef } from '@consort/tensor'
import type { Environment, NamedRef } from '../pool/runner.ts'
import type { WireFailure, WireRequest, WireTensor } from './protocol.ts'

const SEQUENCE_START = 1
const SEQUENCE_END = 2

/** Gives a new reference to the tensor in the region, copying it there unless it is there already. Throws if there is no room. */
export function inRegion(tensor: TensorRef, { region, budget }: Environment): TensorRef {
  if (tensor.block.store === region) {
    tensor.block.retain()
    return tensor
  }
  const overflow = budget.overflow(tensor.block.byteLength)
  if (overflow) throw new ConsortError(overflow.code, overflow.message)
  return { datatype: tensor.datatype, shape: tensor.shape, block: region.write(tensor.block.bytes()) }
}

export function toWireTensor(name: string, { datatype, shape, block }: TensorRef): WireTensor {
  return [name, datatype, shape, block.offset, block.byteLength]
}

/** Takes over all the tensors that the process wrote, or throws and takes none. */
export function adoptTensors(tensors: readonly WireTensor[], lease: Lease): NamedRef[] {
  const adopted: NamedRef[] = []
  try {
    for (const [name, datatype, shape, offset, byteLength] of tensors) {
      const isSound = typeof name === 'string' && isDataType(datatype) && isShape(shape)
      if (!isSound || (datatype !== 'BYTES' && byteLength !== elementCount(shape) * elementBytes(datatype))) {
        throw new Error(`tensor '${name}' is malformed`)
      }
      adopted.push({ name, datatype, shape, block: lease.adopt(offset, byteLength) })
    }
    return adopted
  } catch (error) {
    releaseAll(adopted)
    throw error
  }
}

export function toWireRequest(
  inputs: readonly WireTensor[],
  outputs: readonly string[],
  options: RequestOptions,
  trace: string | undefined,
): WireRequest {
  const { id, parameters, timeoutUs, sequence } = options
  const request: { -readonly [Field in keyof WireRequest]: WireRequest[Field] } = { inputs, outputs }
  if (id) request.id = id
  if (trace) request.trace = trace
  if (timeoutUs) request.timeout = timeoutUs
  if (Object.keys(parameters).length > 0) request.parameters = parameters
  if (sequence) {
    request.correlation_id = sequence.id
    request.flags = (sequence.start ? SEQUENCE_START : 0) | (sequence.end ? SEQUENCE_END : 0)
  }
  return request
}

export function optionsOf({
  id = '',
  parameters = {},
  timeout = 0,
  correlation_id = 0,
  flags = 0,
}: WireRequest): RequestOptions {
  const sequence = { id: correlation_id, start: Boolean(flags & SEQUENCE_START), end: Boolean(flags & SEQUENCE_END) }
  return {
    id,
    parameters: parameters as Parameters,
    priority: 0,
    timeoutUs: Number(timeout),
    sequence: correlation_id || flags ? sequence : undefined,
  }
}

export function fromWireFailure({ code, message }: WireFailure): Failure {
  return { code: isErrorCode(code) ? code : 'UNKNOWN', message: String(message) }
}
