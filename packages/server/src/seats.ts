import type { Socket } from 'node:net'
import type { Failure } from '@consort/tensor'
import { DescriptorAllowance } from './allowance.ts'
import type { FrontOptions } from './front.ts'
import { DEFAULT_MAX_CONNECTIONS } from './limits.ts'

/** How many connections past the limit may wait to be heard. */
export const MOST_STANDING = 256
const WARN_EVERY_MS = 60_000

/**
 * The limit on the connections of one port. One that finds no seat stands: it may ask one question of health, and
 * anything else is refused. The one that has stood longest makes way for the next, so a probe always gets in.
 */
export class Seats {
  readonly #allowance: DescriptorAllowance
  readonly #limit: number
  readonly #log: FrontOptions['log']
  readonly #standing = new Set<Socket>()
  #taken = 0
  #warnedMs = -Infinity

  constructor({
    maxConnections = DEFAULT_MAX_CONNECTIONS,
    allowance = new DescriptorAllowance(Infinity),
    log,
  }: FrontOptions) {
    this.#allowance = allowance
    this.#limit = maxConnections
    this.#log = log
  }

  /** For what a standing connection asks. */
  get refusal(): Failure {
    const message = this.#allowance.isSpent
      ? `the server has its limit of ${this.#allowance.limit} connections, which is half of ulimit -n`
      : `this port has its limit of ${this.#limit} connections (--max-connections)`
    return { code: 'UNAVAILABLE', message }
  }

  get isFull(): boolean {
    return this.#taken >= this.#limit || this.#allowance.isSpent
  }

  /** False if it has to stand. Either way it leaves by closing. */
  take(socket: Socket): boolean {
    if (this.isFull) {
      this.#stand(socket)
      return false
    }
    this.#taken++
    socket.once('close', () => this.#taken--)
    this.#allowance.take(socket)
    return true
  }

  /** For one that stands and has asked something: a seat may have come free meanwhile. */
  retake(socket: Socket): boolean {
    return !this.isFull && this.#standing.delete(socket) && this.take(socket)
  }

  #stand(socket: Socket): void {
    const standing = this.#standing
    standing.add(socket.once('close', () => standing.delete(socket)))
    if (standing.size > this.#allowance.spare(MOST_STANDING)) {
      const [oldest] = standing
      standing.delete(oldest!.destroy())
    }
    if (performance.now() - this.#warnedMs < WARN_EVERY_MS) return
    this.#warnedMs = performance.now()
    this.#log.warn({ port: socket.localPort }, this.refusal.message)
  }
}
