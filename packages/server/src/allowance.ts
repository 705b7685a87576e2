import type { Socket } from 'node:net'

const CONNECTION_SHARE = 1 / 2
const SPARE_SHARE = 1 / 20

/** The descriptors that all ports may use together. With none left, no probe could be accepted and no model restarted. */
export class DescriptorAllowance {
  /** Of connections that are served. */
  readonly limit: number
  readonly #maxDescriptors: number
  #taken = 0

  constructor(maxDescriptors: number) {
    this.#maxDescriptors = maxDescriptors
    this.limit = Math.floor(maxDescriptors * CONNECTION_SHARE)
  }

  get isSpent(): boolean {
    return this.#taken >= this.limit
  }

  take(socket: Socket): void {
    this.#taken++
    socket.once('close', () => this.#taken--)
  }

  /** How many of `wanted` a port may have of another kind of connection: handshakes, scrapes, or those past the limit. */
  spare(wanted: number): number {
    return Math.min(wanted, Math.ceil(this.#maxDescriptors * SPARE_SHARE))
  }
}
