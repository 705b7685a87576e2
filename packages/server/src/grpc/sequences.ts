import { createHash } from 'node:crypto'
import type { Sequence } from '@consort/protocol'

/** A sequence that is abandoned never says so. */
const MOST_REMEMBERED = 4096

/**
 * Follows the sequences of one stream, to tell when it must be read however full it is: a START may be waiting for a
 * slot, and a sequence that has one frees it only with an END that has not been read.
 */
export class SequenceWatch {
  /** Oldest first. */
  readonly #unansweredStarts = new Set<{ readonly key: string }>()
  /** Sequences whose END has not been read, before their START is answered and after. */
  readonly #starting = new Set<string>()
  readonly #holding = new Set<string>()

  get needsReading(): boolean {
    const [oldest, next] = this.#unansweredStarts
    if (!oldest) return false
    // The oldest may have its slot, and yet be answered only at END.
    return this.#holding.size > 0 || (next !== undefined && this.#starting.has(oldest.key))
  }

  /** For a START, gives what to call, once, when it is first answered. */
  note(model: string, { id, start, end }: Sequence): (() => void) | undefined {
    if (!start && !end) return undefined
    // A string id may be of any length.
    const key = `${model}/${typeof id === 'string' ? createHash('sha256').update(id).digest('base64') : id}`
    if (end) {
      this.#starting.delete(key)
      this.#holding.delete(key)
    } else {
      this.#starting.add(key)
    }
    if (!start) return undefined
    const unanswered = { key }
    this.#unansweredStarts.add(unanswered)
    return () => {
      this.#unansweredStarts.delete(unanswered)
      if (this.#starting.delete(key)) this.#holding.add(key)
      if (this.#holding.size > MOST_REMEMBERED) this.#holding.delete(this.#holding.values().next().value!)
    }
  }
}
