import type { ModelConfig } from '@consort/config'
import { toInnerForm } from '@consort/scheduler'
import { aligned, ConsortError, Lease, releaseAll, type TensorRef } from '@consort/tensor'
import type { Environment, NamedRef } from '../pool/runner.ts'
import type { Work } from './order.ts'
import type { WireLease, WireTensor } from './protocol.ts'
import type { RequestText } from './request-text.ts'
import { adoptTensors, inRegion } from './wire.ts'

const SMALLEST_LEASE_BYTES = 4096
/** A lease is a guess that counts against the budget. Beyond this share, a round trip is nothing beside the copy. */
const LARGEST_GUESS_SHARE = 1 / 32
/** Guesses must never be why a request is refused, which starts at half. */
const GUESS_BELOW_SHARE = 1 / 8

/** A stream may be long and slow, so it is leased only a stretch at a time: this much, or a few of its items. */
const STRETCH_BYTES = 64 * 1024
const STRETCH_ITEMS = 8

/** The memory of one execution in a Python process: its inputs in the region, and the lease for what it sends. */
export class PythonJob {
  /** As JSON. */
  readonly requests: string
  readonly #environment: Environment
  readonly #inputs: TensorRef[] = []
  readonly #isDecoupled: boolean
  #lease: Lease
  #usedBytes = 0

  /** Throws if there is no room for the inputs. */
  constructor(config: ModelConfig, text: RequestText, work: Work, expectedBytes: number, environment: Environment) {
    this.#environment = environment
    this.#isDecoupled = config.decoupled
    try {
      let requests = this.#share(config, text, work, 0)
      for (let at = 1; at < work.calls.length; at++) requests += `,${this.#share(config, text, work, at)}`
      this.requests = requests
    } catch (error) {
      releaseAll(this.#inputs)
      throw error
    }
    this.#lease = this.#guess(expectedBytes + Math.ceil(expectedBytes / 4)) ?? new Lease(environment.region, 0)
  }

  get lease(): WireLease {
    return [this.#lease.offset, this.#lease.byteLength]
  }

  /** A guess of what the next job will send, from what this one has sent. */
  get expectedBytes(): number {
    return this.#isDecoupled ? Math.min(this.#usedBytes, STRETCH_BYTES) : this.#usedBytes
  }

  /** Swaps the lease for one of at least `byteLength`. Throws if there is no room. */
  grow(byteLength: number): void {
    if (!(byteLength > 0)) throw new TypeError('a lease must have a size')
    this.#lease.end()
    const mostBytes = this.#isDecoupled ? Math.max(STRETCH_BYTES, STRETCH_ITEMS * byteLength) : Infinity
    const ample = this.#guess(Math.min(2 * this.#usedBytes + byteLength, mostBytes))
    if (ample && ample.byteLength >= byteLength) return void (this.#lease = ample)
    ample?.end()
    const overflow = this.#environment.budget.overflow(byteLength)
    if (overflow) throw new ConsortError(overflow.code, `${byteLength} bytes of tensors: ${overflow.message}`)
    this.#lease = new Lease(this.#environment.region, byteLength)
  }

  adopt(tensors: readonly WireTensor[]): NamedRef[] {
    const adopted = adoptTensors(tensors, this.#lease)
    for (const { block } of adopted) this.#usedBytes += aligned(block.byteLength)
    return adopted
  }

  /** For when `execute` has returned. The process has its own copies. */
  releaseInputs(): void {
    for (let input; (input = this.#inputs.pop());) input.block.release()
  }

  /** Only once the process is done with it, or dead. */
  end(): void {
    this.releaseInputs()
    this.#lease.end()
  }

  #share(config: ModelConfig, text: RequestText, work: Work, call: number): string {
    const { inputs, outputs, options, span } = work.calls[call]!
    let tensors = ''
    for (let index = 0; index < config.inputs.length; index++) {
      const input = inputs[index]
      if (!input) continue
      const shared = inRegion(toInnerForm(config, config.inputs[index]!, input), this.#environment)
      this.#inputs.push(shared)
      tensors = text.withInput(tensors, index, shared)
    }
    return text.request(tensors, outputs, options, span?.carrier, config.decoupled ? work.windowOf(call) : undefined)
  }

  #guess(byteLength: number): Lease | undefined {
    const { budget, region } = this.#environment
    const isRoomy = budget.usedBytes < budget.limitBytes * GUESS_BELOW_SHARE
    const size = SMALLEST_LEASE_BYTES + (isRoomy ? Math.min(byteLength, budget.limitBytes * LARGEST_GUESS_SHARE) : 0)
    try {
      return budget.overflow(size) ? undefined : new Lease(region, size)
    } catch {
      // The region is too broken up. The process will ask for just what it needs.
      return undefined
    }
  }
}
