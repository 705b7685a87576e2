// A message as it travels: a byte that says whether it is compressed, its length in four, and then its bytes.
import type protobuf from 'protobufjs'
import { protobufjs } from '../schema.ts'

export const FRAME_HEADER_BYTES = 5

/** protobufjs would write half of a surrogate pair as bytes that are not UTF-8, and clients refuse the whole message. */
export function createWriter(): protobuf.Writer {
  const writer = protobufjs().Writer.create()
  const write = writer.string.bind(writer)
  writer.string = (text) => write(text.toWellFormed())
  return writer
}

/** Enums may be given by name, and 64-bit integers as numbers or bigints. */
export function encodeFrame(type: protobuf.Type, fields: object): Buffer {
  // Leaving room for the header saves a copy of the message.
  const writer = createWriter().bool(false).fixed32(0)
  return withLength(type.encode(type.fromObject(fields), writer).finish() as Buffer)
}

/** The caller must fill all that follows the header. */
export function allocateFrame(messageBytes: number): Buffer {
  const frame = Buffer.allocUnsafe(FRAME_HEADER_BYTES + messageBytes)
  frame[0] = 0
  return withLength(frame)
}

export function toCompressedFrame(compressed: Buffer): Buffer {
  return withLength(Buffer.concat([Buffer.of(1, 0, 0, 0, 0), compressed]))
}

function withLength(frame: Buffer): Buffer {
  frame.writeUInt32BE(frame.length - FRAME_HEADER_BYTES, 1)
  return frame
}
