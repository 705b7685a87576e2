// The binary form of a BYTES tensor: for each element, a 4-byte little-endian length and then its bytes.
import { copyBytes } from './copy.ts'
import { invalidArgument } from './errors.ts'

const PREFIX_BYTES = 4

/** Strings are written as UTF-8. */
export function encodeStrings(elements: readonly (string | Uint8Array)[]): Buffer {
  let byteLength = 0
  for (const element of elements) byteLength += PREFIX_BYTES + Buffer.byteLength(element)
  const encoded = Buffer.allocUnsafe(byteLength)
  let offset = 0
  for (const element of elements) {
    const start = offset + PREFIX_BYTES
    let length = element.length
    if (typeof element === 'string') length = encoded.write(element, start)
    else copyBytes(encoded, start, element)
    encoded.writeUInt32LE(length, offset)
    offset = start + length
  }
  return encoded
}

/** The elements are views of `encoded`. */
export function decodeStrings(encoded: Uint8Array): Buffer[] {
  const bytes = Buffer.from(encoded.buffer, encoded.byteOffset, encoded.length)
  const elements: Buffer[] = []
  for (let offset = 0; offset < bytes.length;) {
    const end = elementEnd(bytes, offset)
    if (end === undefined) throw invalidArgument(`BYTES element ${elements.length} runs past the end of the tensor`)
    elements.push(bytes.subarray(offset + PREFIX_BYTES, end))
    offset = end
  }
  return elements
}

/** How many elements `encoded` holds, or undefined if the last one is cut short. */
export function countStrings(encoded: Buffer): number | undefined {
  let count = 0
  for (let offset: number | undefined = 0; offset !== encoded.length; count++) {
    offset = elementEnd(encoded, offset)
    if (offset === undefined) return undefined
  }
  return count
}

/** Where each of `rows` runs of `perRow` elements starts, and then where the last one ends. */
export function stringOffsets(encoded: Buffer, rows: number, perRow: number): Uint32Array {
  const offsets = new Uint32Array(rows + 1)
  for (let element = 0, offset: number | undefined = 0; element < rows * perRow; element++) {
    offset = elementEnd(encoded, offset)
    if (offset === undefined) throw invalidArgument(`BYTES element ${element} runs past the end of the tensor`)
    offsets[Math.floor(element / perRow) + 1] = offset
  }
  return offsets
}

function elementEnd(encoded: Buffer, offset: number): number | undefined {
  if (offset + PREFIX_BYTES > encoded.length) return undefined
  const end = offset + PREFIX_BYTES + encoded.readUInt32LE(offset)
  return end <= encoded.length ? end : undefined
}
