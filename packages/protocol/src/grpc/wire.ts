// Protobuf's encoding, for the messages that are written field by field.
const VARINT = 0
const FIXED64 = 1
export const LENGTH_DELIMITED = 2

export const varintTag = (field: number): number => (field << 3) | VARINT
export const doubleTag = (field: number): number => (field << 3) | FIXED64
/** For text, bytes, a message or packed numbers. */
export const delimitedTag = (field: number): number => (field << 3) | LENGTH_DELIMITED

/** The size of a delimited field, with its tag of one byte and its length. */
export function delimitedBytes(contentBytes: number): number {
  return 1 + Math.ceil((32 - Math.clz32(contentBytes | 1)) / 7) + contentBytes
}

/** Writes the tag and length of such a field, and gives the offset of its content. */
export function openDelimited(target: Uint8Array, offset: number, tag: number, contentBytes: number): number {
  target[offset++] = tag
  for (; contentBytes > 0x7f; contentBytes >>>= 7) target[offset++] = contentBytes | 0x80
  target[offset++] = contentBytes
  return offset
}
