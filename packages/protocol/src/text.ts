// Text as editors and shells save it: UTF-8 or UTF-16, with or without a byte-order mark.
import { isUtf8 } from 'node:buffer'

const BYTE_ORDER_MARK = '\uFEFF'
/** Stands for bytes that could not be decoded. */
export const REPLACEMENT_CHARACTER = '\uFFFD'

/** Never throws; `undecodedAt` tells whether anything was lost. */
export function decodeText(bytes: Buffer): string {
  const encoding = utf16Of(bytes)
  if (encoding) return new TextDecoder(encoding).decode(bytes)
  const text = bytes.toString()
  return text.startsWith(BYTE_ORDER_MARK) ? text.slice(1) : text
}

/** Where `text`, from `decodeText(bytes)`, first differs from what was written, or -1. */
export function undecodedAt(text: string, bytes: Buffer): number {
  const at = text.indexOf(REPLACEMENT_CHARACTER)
  if (at === -1) return at
  const encoding = utf16Of(bytes)
  if (!encoding) return isUtf8(bytes) ? -1 : at
  try {
    new TextDecoder(encoding, { fatal: true }).decode(bytes)
    return -1
  } catch {
    return at
  }
}

/** Both count from 1. */
export function lineAndColumn(text: string, offset: number): string {
  let line = 1
  let lineStart = 0
  for (let at = 0; at < offset; at++) {
    if (text[at] !== '\n' && (text[at] !== '\r' || text[at + 1] === '\n')) continue
    line++
    lineStart = at + 1
  }
  return `line ${line}, column ${offset - lineStart + 1}`
}

/** With no mark, it shows in the zero half of a first character that is Latin. */
function utf16Of(bytes: Buffer): 'utf-16le' | 'utf-16be' | undefined {
  const first = bytes[0]
  const second = bytes[1]
  if (second === 0 || (first === 0xff && second === 0xfe)) return 'utf-16le'
  if (first === 0 || (first === 0xfe && second === 0xff)) return 'utf-16be'
  return undefined
}
