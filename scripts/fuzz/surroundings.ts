// What a parser's answer must not depend on: where the chunks end, what lies beside them, and what fresh memory holds.
import assert from 'node:assert'
import { crc32 } from 'node:zlib'
import { seeded } from '../chance.ts'

/** Gives bytes as a socket might. */
export type Cut = (bytes: Buffer) => Buffer[]

const MARGIN_BYTES = 9

/** Has every `Buffer.allocUnsafe` of this thread give memory full of `filling`, until the result is called. */
export function dirtyFreshMemory(filling: number | Buffer): () => void {
  const { allocUnsafe, allocUnsafeSlow } = Buffer
  Buffer.allocUnsafe = (size) => allocUnsafe(size).fill(filling)
  Buffer.allocUnsafeSlow = (size) => allocUnsafeSlow(size).fill(filling)
  return () => void Object.assign(Buffer, { allocUnsafe, allocUnsafeSlow })
}

/** Runs `parse` on whole bytes in clean memory, and then on chunks in dirty memory. Both must give the same. */
export function regardless<Value>(parse: (cut: Cut) => Value): Value {
  const clean = within(0, () => parse((bytes) => [among(0, bytes)]))
  const dirty = within(0xa5, () => parse((bytes) => chunksOf(bytes).map((chunk) => among(0xa5, chunk))))
  assert.deepStrictEqual(dirty, clean)
  return clean
}

/** The cuts follow from the bytes, so that a find can be run again. */
export function chunksOf(bytes: Buffer): Buffer[] {
  const pick = seeded(crc32(bytes))
  const chunks: Buffer[] = []
  let at = 0
  do chunks.push(bytes.subarray(at, (at += 1 + pick(pick(2) ? 6 : bytes.length))))
  while (at < bytes.length)
  return chunks
}

function within<Value>(filling: number, run: () => Value): Value {
  const restore = dirtyFreshMemory(filling)
  try {
    return run()
  } finally {
    restore()
  }
}

function among(filling: number, bytes: Buffer): Buffer {
  const whole = Buffer.allocUnsafe(bytes.length + 2 * MARGIN_BYTES).fill(filling)
  return whole.subarray(MARGIN_BYTES, MARGIN_BYTES + bytes.copy(whole, MARGIN_BYTES))
}
