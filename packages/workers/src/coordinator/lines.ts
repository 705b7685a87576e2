// What a worker prints or logs, taken in at a bounded rate.
import type { Readable } from 'node:stream'

/** The rate at which one source is heard. Its lines then take a few percent of the coordinator's time. */
const LINES_PER_MS = 10
/** A long line costs as much as several. */
const CHARACTERS_PER_LINE = 256
/** A source may be this far ahead of the rate before it has to wait. */
const BURST_MS = 50

/** A leaky bucket. A source that is not read fills its socket, and so a model that floods the log slows only itself. */
export class LineRate {
  /** When the lines so far would have been heard at the steady rate. */
  #dueMs = 0

  /** Counts a line, and gives how long to leave its source unread, which is usually 0. */
  pauseMsAfter(line: string): number {
    const nowMs = performance.now()
    this.#dueMs = Math.max(this.#dueMs, nowMs) + (1 + line.length / CHARACTERS_PER_LINE) / LINES_PER_MS
    const aheadMs = this.#dueMs - nowMs
    return aheadMs > BURST_MS ? aheadMs - BURST_MS / 2 : 0
  }
}

/** Unlike `readline`, it reads only as lines are taken, and gives a line of over `limit` characters in pieces. */
export async function* linesOf(source: Readable, limit: number): AsyncGenerator<string> {
  let held = ''
  for await (const text of source.setEncoding('utf8') as AsyncIterable<string>) {
    held += text
    for (;;) {
      const end = held.slice(0, limit + 1).indexOf('\n')
      if (end === -1 && held.length <= limit) break
      yield held.slice(0, end === -1 ? limit : end)
      held = held.slice(end === -1 ? limit : end + 1)
    }
  }
  yield held
}
