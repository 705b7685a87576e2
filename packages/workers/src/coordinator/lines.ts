import type { Readable } from 'node:stream'

/** Calls `onLine` for each line of `source`. Unlike `readline`, it gives a line of over `limit` characters in pieces. */
export function onLines(source: Readable, limit: number, onLine: (line: string) => void): void {
  let held = ''
  source.setEncoding('utf8').on('data', (text: string) => {
    const lines = (held + text).split('\n')
    held = lines.at(-1)!.length > limit ? '' : lines.pop()!
    for (const line of lines) onLine(line)
  })
  source.on('end', () => onLine(held))
}
