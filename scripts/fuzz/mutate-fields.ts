// Mutations for any protobuf message, after which the lengths around the change are right.
import protobuf from 'protobufjs'
import { oneOf, type Pick } from '../chance.ts'

const [VARINT, DELIMITED] = [0, 2]
const INTEGERS = [
  '0',
  '1',
  '2',
  '7',
  '-1',
  '300',
  '2147483648',
  '4294967296',
  '9007199254740993',
  '-9223372036854775808',
]

/** Undefined if `input` is no message. `mutateLeaf` is for a field that holds none, and is all that `onlyLeaf` allows. */
export function mutateFields(
  input: Buffer,
  pick: Pick,
  mutateLeaf: (leaf: Buffer) => Buffer,
  onlyLeaf = false,
): Buffer | undefined {
  const fields = fieldsOf(input)
  if (!fields?.length) return undefined
  const { tag, start, end, content } = oneOf(pick, fields)
  const whole = input.subarray(start, end)
  const writer = protobuf.Writer.create()
  const changed = (): Uint8Array => {
    if ((tag & 7) === VARINT) return writer.uint32(tag).int64(oneOf(pick, INTEGERS)).finish()
    if (!content) return mutateLeaf(whole)
    const integer = () => protobuf.Writer.create().int64(oneOf(pick, INTEGERS)).finish()
    const inner =
      mutateFields(content, pick, mutateLeaf, onlyLeaf) ?? (onlyLeaf || pick(4) ? mutateLeaf(content) : integer())
    return writer.uint32(tag).bytes(inner).finish()
  }
  const put = onlyLeaf
    ? changed()
    : oneOf(pick, [
        changed,
        changed,
        changed,
        changed,
        () => Buffer.of(),
        () => Buffer.alloc(Math.min(whole.length << (1 + pick(pick(10))), 2 ** 14), whole),
        () => Buffer.concat([Buffer.of(((1 + pick(15)) << 3) | (pick(4) ? tag & 7 : pick(8))), whole.subarray(1)]),
      ])()
  return Buffer.concat([input.subarray(0, start), put, input.subarray(end)])
}

function fieldsOf(input: Buffer) {
  const reader = protobuf.Reader.create(input)
  const fields = []
  try {
    while (reader.pos < reader.len) {
      const start = reader.pos
      const tag = reader.uint32()
      const content = (tag & 7) === DELIMITED ? (reader.bytes() as Buffer) : void reader.skipType(tag & 7)
      fields.push({ tag, start, end: reader.pos, content })
    }
    return fields
  } catch {
    return undefined
  }
}
