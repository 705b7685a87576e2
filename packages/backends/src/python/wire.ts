// Requests and tensors to and from their form on the channel.
import { isEmpty, type Parameters, type RequestOptions } from '@consort/protocol'
import type { Window } from '@consort/scheduler'
import { ConsortError, elementBytes, elementCount, isDataType, isErrorCode, isShape, releaseAll } from '@consort/tensor'
import type { DataType, Failure, Lease, TensorRef } from '@consort/tensor'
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
    for (const tensor of tensors) {
      // By index, since destructuring an array goes through its iterator until V8 has optimised it.
      const { 0: name, 1: datatype, 2: shape, 3: offset, 4: byteLength } = tensor
      const isSound = typeof name === 'string' && isDataType(datatype) && isShape(shape)
      if (!isSound || !canHold(byteLength, datatype, elementCount(shape))) {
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

/** Strings are not read here. Each has at least its length, and whoever takes them apart counts them. */
function canHold(byteLength: number, datatype: DataType, count: number): boolean {
  if (datatype !== 'BYTES') return byteLength === count * elementBytes(datatype)
  return count === 0 ? byteLength === 0 : byteLength >= 4 * count
}

/** Undefined if all are at their defaults. */
export function toWireOptions(
  { id, parameters, timeoutUs, sequence }: RequestOptions,
  trace: string | undefined,
  window: Window | undefined,
): Partial<WireRequest> | undefined {
  const hasParameters = !isEmpty(parameters)
  if (!(id || hasParameters || timeoutUs || sequence || trace || window)) return undefined
  const wire: { -readonly [Field in keyof WireRequest]?: WireRequest[Field] } = {}
  if (id) wire.id = id
  if (trace) wire.trace = trace
  if (timeoutUs) wire.timeout = timeoutUs
  if (hasParameters) wire.parameters = parameters
  if (window) wire.window = [window.items, window.bytes]
  if (sequence) {
    wire.correlation_id = sequence.id
    wire.flags = (sequence.start ? SEQUENCE_START : 0) | (sequence.end ? SEQUENCE_END : 0)
  }
  return wire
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
