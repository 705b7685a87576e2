import { createHash, timingSafeEqual } from 'node:crypto'

/** Holds only digests, which are of one length, and are harmless in a log or a heap dump. */
export class Secrets {
  readonly #digests: readonly Buffer[]

  constructor(secrets: readonly string[]) {
    this.#digests = secrets.map((secret) => digestOf(Buffer.from(secret)))
  }

  /** Each character of a header is a byte. The time does not depend on which secret it is like, or how much. */
  has(header: string): boolean {
    const digest = digestOf(Buffer.from(header, 'latin1'))
    let matches = 0
    for (const known of this.#digests) matches += Number(timingSafeEqual(known, digest))
    return matches > 0
  }
}

function digestOf(bytes: Buffer): Buffer {
  return createHash('sha256').update(bytes).digest()
}
