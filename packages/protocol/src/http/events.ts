// Server-sent events, of which only the data matters here.
import { contiguous } from './body.ts'

export const EVENT_STREAM = 'text/event-stream'

const LINE_FEED = Buffer.from('\n')
const CARRIAGE_RETURN = 13
const DATA_FIELD = Buffer.from('data:')
/** What a buffer takes besides its bytes. */
const BUFFER_COST_BYTES = 128

/** `json` has no line break. */
export function encodeEvent(json: string | readonly Uint8Array[]): Uint8Array[] {
  return typeof json === 'string'
    ? [Buffer.from(`data: ${json}\n\n`)]
    : [Buffer.from('data: '), ...json, Buffer.from('\n\n')]
}

/** Finds the events in chunks that may end anywhere. Lines end in LF or CRLF; comments and other fields are skipped. */
export class EventReader {
  #line: Buffer[] = []
  #data: Buffer[] = []
  #readBytes = 0

  /** Roughly the memory that an unfinished event holds. Its pieces are views, so the chunks around them count too. */
  get heldBytes(): number {
    return this.#readBytes + (this.#line.length + this.#data.length) * BUFFER_COST_BYTES
  }

  /** Whether it has read part of an event. A stream that ends now has been cut. */
  get isInsideEvent(): boolean {
    return this.#line.length > 0 || this.#data.length > 0
  }

  /** The data of each event that `chunk` completes. The space that may follow `data:` is kept, as JSON allows. */
  read(chunk: Buffer): Buffer[] {
    const events: Buffer[] = []
    let start = 0
    for (let end; (end = chunk.indexOf(LINE_FEED, start)) !== -1; start = end + 1) {
      let line = contiguous([...this.#line.splice(0), chunk.subarray(start, end)])
      if (line.at(-1) === CARRIAGE_RETURN) line = line.subarray(0, -1)
      if (line.length === 0 && this.#data.length > 0) {
        events.push(contiguous(this.#data.splice(0)))
      } else if (DATA_FIELD.equals(line.subarray(0, DATA_FIELD.length))) {
        if (this.#data.length > 0) this.#data.push(LINE_FEED)
        this.#data.push(line.subarray(DATA_FIELD.length))
      }
    }
    if (start < chunk.length) this.#line.push(chunk.subarray(start))
    this.#readBytes = this.isInsideEvent ? chunk.length + (events.length > 0 ? 0 : this.#readBytes) : 0
    return events
  }
}
