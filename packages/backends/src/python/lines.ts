import type { Readable } from 'node:stream'

const NEWLINE = 10

/** Calls `onLine` with each line of `source`. One that outgrows `limitBytes` comes in pieces, so memory is bounded. */
export function onLines(source: Readable, limitBytes: number, onLine: (line: Buffer) => void): void {
  let pieces: Buffer[] = []
  let heldBytes = 0
  const emit = (last: Buffer): void => {
    const line = pieces.length === 0 ? last : Buffer.concat([...pieces, last])
    pieces = []
    heldBytes = 0
    onLine(line)
  }
  source.on('data', (chunk: Buffer) => {
    let start = 0
    for (let end; (end = chunk.indexOf(NEWLINE, start)) !== -1; start = end + 1) emit(chunk.subarray(start, end))
    if (start === chunk.length) return
    heldBytes += chunk.length - start
    if (heldBytes > limitBytes) emit(chunk.subarray(start))
    else pieces.push(chunk.subarray(start))
  })
  source.on('end', () => pieces.length > 0 && emit(Buffer.alloc(0)))
}
