import type { Readable } from 'node:stream'

const NEWLINE = 10

/**
 * Calls `onText` with as many whole lines of `source` as have come, without the last newline. A line that outgrows
 * `limitBytes` comes in pieces, so memory is bounded.
 */
export function onLines(source: Readable, limitBytes: number, onText: (lines: string) => void): void {
  let pieces: Buffer[] = []
  let heldBytes = 0
  const emit = (last: Buffer, end: number): void => {
    const text =
      pieces.length === 0 ? last.toString('utf8', 0, end) : String(Buffer.concat([...pieces, last], heldBytes + end))
    pieces = []
    heldBytes = 0
    onText(text)
  }
  source.on('data', (chunk: Buffer) => {
    const end = chunk[chunk.length - 1] === NEWLINE ? chunk.length - 1 : chunk.lastIndexOf(NEWLINE)
    if (end !== -1) emit(chunk, end)
    if (end + 1 === chunk.length) return
    const rest = chunk.subarray(end + 1)
    if (heldBytes + rest.length > limitBytes) return emit(rest, rest.length)
    pieces.push(rest)
    heldBytes += rest.length
  })
  source.on('end', () => pieces.length > 0 && emit(Buffer.alloc(0), 0))
}
