const FILL_FROM_BYTES = 512

/** Bytes that copy themselves to where they are wanted. */
export interface ByteSource {
  readonly byteLength: number
  /** Writes all of `target`, or throws. */
  fill(target: Uint8Array): void
}

/**
 * Copies `source` into `target`. With shared memory on either side, `set` and `copy` fall back to a byte loop when the
 * two are not aligned alike, while `fill` is always one memcpy; below a few hundred bytes its call costs more.
 */
export function copyBytes(target: Buffer, offset: number, source: Uint8Array): void {
  if (source.length < FILL_FROM_BYTES) target.set(source, offset)
  else target.fill(source, offset, offset + source.length)
}

export function totalLength(parts: readonly { readonly length: number }[]): number {
  let length = 0
  for (const part of parts) length += part.length
  return length
}

/** Copies `parts` end to end into `target`, from `offset` on. */
export function copyParts(target: Buffer, parts: readonly Uint8Array[], offset = 0): void {
  for (const part of parts) {
    copyBytes(target, offset, part)
    offset += part.length
  }
}

/** A copy of `parts` that shares its memory with nothing, not even Node's pool of small buffers. */
export function privateCopy(parts: readonly Uint8Array[]): Buffer {
  const copy = Buffer.allocUnsafeSlow(totalLength(parts))
  copyParts(copy, parts)
  return copy
}
