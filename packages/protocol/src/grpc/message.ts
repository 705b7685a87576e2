// Any message of the gRPC schema, from its bytes.
import { ConsortError, invalidArgument, messageOf } from '@consort/tensor'
import type protobuf from 'protobufjs'
import { protobufjs } from '../schema.ts'
import { LENGTH_DELIMITED } from './wire.ts'

/** A 64-bit integer as protobufjs decodes it. */
export interface Long {
  toNumber(): number
  toBigInt(): bigint
}

/** One byte on the wire can become an object, so a message that the budget admits could still fill the heap. */
export const MOST_DECODED_BYTES = 256 * 2 ** 20
const OBJECT_BYTES = 256
const LONG_BYTES = 64
const NUMBER_BYTES = 8

/** Fields of bytes are views of `bytes`. Throws INVALID_ARG. */
export function decodeMessage<Message>(type: protobuf.Type, bytes: Buffer, limitBytes = MOST_DECODED_BYTES): Message {
  try {
    if (bytes.length * OBJECT_BYTES > limitBytes && decodedBytes(type, bytes, limitBytes) > limitBytes) {
      throw invalidArgument(`the ${type.name} has too many values to decode; send large tensors in raw_input_contents`)
    }
    return type.decode(bytes) as Message
  } catch (error) {
    throw error instanceof ConsortError ? error : invalidArgument(`the ${type.name} is malformed: ${messageOf(error)}`)
  }
}

/** A number if a double holds it exactly. */
export function fromLong(long: Long): number | bigint {
  const number = long.toNumber()
  return Number.isSafeInteger(number) ? number : long.toBigInt()
}

/** Roughly what decoding would allocate. It stops counting once that is too much. */
function decodedBytes(type: protobuf.Type, bytes: Uint8Array, limitBytes: number): number {
  const { Reader, Type, types } = protobufjs()
  const reader = Reader.create(bytes)
  let total = 0
  while (reader.pos < reader.len && total <= limitBytes) {
    const tag = reader.uint32()
    const field = type.fieldsById[tag >>> 3]
    const elementBytes = field && field.type in types.long ? LONG_BYTES : NUMBER_BYTES
    if (!field || (tag & 7) !== LENGTH_DELIMITED) {
      reader.skipType(tag & 7)
      total += field ? elementBytes : OBJECT_BYTES
      continue
    }
    const content = reader.bytes()
    total += OBJECT_BYTES
    if (field.resolvedType instanceof Type && !field.map) total += decodedBytes(field.resolvedType, content, limitBytes)
    else if (field.type in types.packed) total += mostElements(field.type, content.length) * elementBytes
  }
  return total
}

function mostElements(type: string, packedBytes: number): number {
  return packedBytes / (type === 'double' ? 8 : type === 'float' ? 4 : 1)
}
