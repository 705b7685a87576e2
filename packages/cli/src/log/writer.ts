// The log's queue, and its writes. pino's own destination, sonic-boom, holds on to what a full disk refused, goes
// silent for good after EPIPE, and at exit retries a full pipe for ever.
import { write } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { promisify } from 'node:util'

/** What one source may have waiting, so that a model which floods the log drops only its own lines. */
const MAX_SOURCE_CHARACTERS = 2 * 2 ** 20
/** What all the workers together may have waiting. The server's own lines come on top. */
const MAX_QUEUED_CHARACTERS = 8 * 2 ** 20
const BATCH_CHARACTERS = 64 * 1024
/** A descriptor that was full is tried again after a pause that doubles within this range. */
const RETRY_MS = { first: 1, longest: 250 }
const REPORT_INTERVAL_MS = 1000
/** At exit the whole queue gets this long, and then its last lines get as long again. */
const FLUSH_MS = 2000
const BLOCKED_MS = 500
const NEWLINE = 0x0a

/** A disk or a terminal that blocks then holds up one thread of libuv's pool, and not the event loop. */
const writeOnThread = promisify(write)

interface Line {
  readonly text: string
  readonly source: string | undefined
}

export class LogWriter {
  droppedLines = 0
  readonly #fd: number
  readonly #describeDrops: (count: number) => string
  readonly #queue: Line[] = []
  readonly #charactersBySource = new Map<string | undefined, number>()
  #characters = 0
  #reportedLines = 0
  #reportTimer: NodeJS.Timeout | undefined
  #isReportDue = false
  /** A failed write has left half a line, which must not spoil the next one. */
  #isMidLine = false
  #writing: Promise<void> | undefined
  #writeStartedMs: number | undefined

  /** `describeDrops` gives the line that reports so many dropped ones. */
  constructor(fd: number, describeDrops: (count: number) => string) {
    this.#fd = fd
    this.#describeDrops = describeDrops
  }

  /** Whether a thread is stuck in a write, as on a disk that does not answer or a terminal that is paused. */
  get isBlocked(): boolean {
    return this.#writeStartedMs !== undefined && performance.now() - this.#writeStartedMs > BLOCKED_MS
  }

  /** Never waits or throws. `text` ends with a newline. `source` names a worker, and is undefined for the server. */
  add(text: string, source?: string): void {
    const isFull =
      (this.#charactersBySource.get(source) ?? 0) + text.length > MAX_SOURCE_CHARACTERS ||
      (source !== undefined && this.#characters + text.length > MAX_QUEUED_CHARACTERS)
    if (isFull) return this.countDropped(1)
    this.#queue.push({ text, source })
    this.#account(source, text.length)
    this.#writing ??= this.#writeQueue()
  }

  countDropped(lines: number): void {
    this.droppedLines += lines
    this.#reportTimer ??= setTimeout(() => this.#report(), REPORT_INTERVAL_MS).unref()
  }

  /** For an exit. It gives up on a reader that does not take the last lines in time. */
  async flush(): Promise<void> {
    if (await this.#emptiesInTime()) return
    // The last lines say why the server ended, so a slow reader gets them in place of the rest.
    this.countDropped(this.#take(this.#characters - BATCH_CHARACTERS).length)
    await this.#emptiesInTime()
  }

  #emptiesInTime(): Promise<boolean> {
    this.#report()
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, FLUSH_MS, false)
      void Promise.resolve(this.#writing).then(() => (clearTimeout(timer), resolve(true)))
    })
  }

  #report(): void {
    clearTimeout(this.#reportTimer)
    this.#reportTimer = undefined
    this.#isReportDue = this.droppedLines > this.#reportedLines
    if (this.#isReportDue) this.#writing ??= this.#writeQueue()
  }

  async #writeQueue(): Promise<void> {
    do {
      await (this.#isReportDue ? this.#writeReport() : this.#writeBatch())
    } while (this.#isReportDue || this.#queue.length > 0)
    this.#writing = undefined
  }

  async #writeReport(): Promise<void> {
    this.#isReportDue = false
    const count = this.droppedLines - this.#reportedLines
    if (count === 0) return
    if ((await this.#write([this.#describeDrops(count)])) === 0) this.#reportedLines += count
    else this.countDropped(0)
  }

  async #writeBatch(): Promise<void> {
    const lost = await this.#write(this.#take(BATCH_CHARACTERS))
    if (lost > 0) this.countDropped(lost)
  }

  /** Gives how many of the lines were not written whole. */
  async #write(lines: readonly string[]): Promise<number> {
    const lead = this.#isMidLine ? '\n' : ''
    const bytes = Buffer.from(lead + lines.join(''))
    let written = 0
    for (let pauseMs = RETRY_MS.first; written < bytes.length;) {
      this.#writeStartedMs = performance.now()
      const outcome = await writeOnThread(this.#fd, bytes, written).catch((error: NodeJS.ErrnoException) => error)
      this.#writeStartedMs = undefined
      if (!(outcome instanceof Error)) {
        written += outcome.bytesWritten
        pauseMs = RETRY_MS.first
      } else if (outcome.code === 'EAGAIN') {
        await sleep(pauseMs, undefined, { ref: false })
        pauseMs = Math.min(2 * pauseMs, RETRY_MS.longest)
      } else {
        break
      }
    }
    if (written > 0) this.#isMidLine = bytes[written - 1] !== NEWLINE
    if (written === bytes.length) return 0
    let end = lead.length
    return lines.filter((line) => (end += Buffer.byteLength(line)) > written).length
  }

  /** Removes the oldest lines, up to the one that reaches `wanted` characters. */
  #take(wanted: number): string[] {
    let count = 0
    for (let characters = 0; count < this.#queue.length && characters < wanted; count++) {
      characters += this.#queue[count]!.text.length
    }
    return this.#queue.splice(0, count).map(({ text, source }) => {
      this.#account(source, -text.length)
      return text
    })
  }

  #account(source: string | undefined, characters: number): void {
    const total = (this.#charactersBySource.get(source) ?? 0) + characters
    if (total > 0) this.#charactersBySource.set(source, total)
    else this.#charactersBySource.delete(source)
    this.#characters += characters
  }
}
