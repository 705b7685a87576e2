// Text files as editors and shells save them: UTF-8, or UTF-16 with a byte-order mark.

/** Stands for bytes that could not be decoded. */
export const REPLACEMENT_CHARACTER = '\uFFFD'

/** By a file's first two bytes. */
const MARKED_ENCODINGS: Readonly<Record<string, string>> = { fffe: 'utf-16le', feff: 'utf-16be' }

/** The decoder drops the mark. Unless it is `fatal` it never throws, and `undecodedAt` tells whether anything was lost. */
export function decodeText(file: Buffer, fatal = false): string {
  return new TextDecoder(MARKED_ENCODINGS[file.toString('hex', 0, 2)] ?? 'utf-8', { fatal }).decode(file)
}

/** Where `text`, from `decodeText(file)`, first differs from what was written, or -1. */
export function undecodedAt(text: string, file: Buffer): number {
  const at = text.indexOf(REPLACEMENT_CHARACTER)
  try {
    if (at !== -1) decodeText(file, true)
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
