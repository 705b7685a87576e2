// Continuous batching. Each step decodes one batch: a token of every answer, and a bounded part of the new prompts.
import { invalidArgument } from '@consort/tensor'
import type { AddonContext, AddonSampler } from './library.ts'
import { chooseSlot, sharedLength, type SlotView } from './slots.ts'

/** The widest gap between busy slots that is cheaper to fill with dummy tokens than to pay a second pass for. */
const MAX_FILLED_GAP = 2
/** Only a grammar with very many ways to match takes this long, and it tends to get worse with each token. */
const MAX_SAMPLING_MS = 5000
const NO_LOGITS = new Uint32Array()

/** A request as the batcher sees it. */
export interface Sequence {
  /** The prompt, which is shorter than the context. The batcher adds each new token. */
  readonly tokens: number[]
  readonly sampler: AddonSampler
  readonly isCancelled: boolean
  /** Whether a grammar limits its next token. */
  readonly isConstrained: boolean
  /** Hears of each new token, and says whether to go on. It must end the answer before the context is full. */
  accept(token: number): boolean
}

export interface BatcherOptions {
  readonly slots: number
  readonly contextSize: number
  /** The most tokens of prompts in one step. */
  readonly chunkSize: number
  /** Whether a slot can drop its last tokens, which a recurrent model's cannot. */
  readonly canRewind: boolean
}

interface Job {
  readonly sequence: Sequence
  readonly onPrefilled: (cachedTokens: number) => void
  readonly resolve: () => void
  readonly reject: (error: unknown) => void
  state: 'prefilling' | 'generating'
  /** How many tokens of the prompt were not decoded for this request. */
  cachedTokens: number
}

interface Slot extends SlotView {
  /** While it has a job, these are the first of that job's tokens. */
  tokens: number[]
  job: Job | undefined
  usedAt: number
}

export class Batcher {
  /** node-llama-cpp frees the addon's context when its owner is collected. */
  readonly #owner: { readonly _ctx: AddonContext }
  readonly #options: BatcherOptions
  readonly #slots: readonly Slot[]
  /** A copy moves a slot's whole cache, so the prefix that repays it grows with the context. */
  readonly #minCopied: number
  /** The busy slots, in the order in which their requests came. */
  readonly #busy = new Set<Slot>()
  /** Those that came during a step. The coordinator sends no more requests than there are slots. */
  readonly #arrived: Job[] = []
  #stepCount = 0
  #isRunning = false

  constructor(context: { readonly _ctx: AddonContext }, options: BatcherOptions) {
    this.#owner = context
    this.#options = options
    this.#slots = Array.from({ length: options.slots }, (_, id) => ({ id, tokens: [], job: undefined, usedAt: 0 }))
    this.#minCopied = options.canRewind ? Math.max(32, options.contextSize / 128) : Infinity
  }

  /** Settles once the sequence has ended or was cancelled, and its slot is free. */
  run(sequence: Sequence, onPrefilled: Job['onPrefilled']): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#arrived.push({ sequence, onPrefilled, resolve, reject, state: 'prefilling', cachedTokens: 0 })
      if (!this.#isRunning) void this.#loop()
    })
  }

  get #context(): AddonContext {
    return this.#owner._ctx
  }

  async #loop(): Promise<void> {
    this.#isRunning = true
    while (this.#busy.size + this.#arrived.length > 0) {
      this.#stepCount++
      try {
        for (const slot of this.#busy) if (slot.job!.sequence.isCancelled) this.#release(slot).resolve()
        this.#admit()
        if (this.#busy.size > 0) await this.#decode(await this.#plan())
      } catch (error) {
        // What a failed batch has left in the cache is not known.
        for (const slot of this.#busy) this.#release(slot).reject(error)
        for (const slot of this.#slots) this.#clear(slot)
      }
    }
    this.#isRunning = false
  }

  #admit(): void {
    while (this.#arrived.length > 0) {
      const { tokens, isCancelled } = this.#arrived[0]!.sequence
      if (isCancelled) {
        this.#arrived.shift()!.resolve()
        continue
      }
      const slot = chooseSlot(this.#slots, tokens, this.#minCopied)
      if (!slot) return
      slot.job = this.#arrived.shift()!
      this.#busy.add(slot)
      this.#rewind(slot, sharedLength(slot, tokens))
      slot.job.cachedTokens = slot.tokens.length
    }
  }

  /** How many tokens each slot decodes in this step. */
  async #plan(): Promise<Map<Slot, number>> {
    const counts = new Map<Slot, number>()
    const prefilling: Slot[] = []
    for (const slot of this.#busy) {
      if (slot.job!.state === 'generating') counts.set(slot, 1)
      else prefilling.push(slot)
    }
    // The shortest prompt and the oldest go first in turn, so that neither kind waits for all of the other.
    if (this.#stepCount % 2 === 0) prefilling.sort((a, b) => remaining(a) - remaining(b))
    let room = this.#options.chunkSize
    for (const slot of prefilling) {
      if (room === 0) break
      await this.#copyPrefix(slot)
      const count = Math.min(room, remaining(slot))
      counts.set(slot, count)
      room -= count
    }
    return counts
  }

  /** Takes over another slot's cache, busy or not, if that has much more of the prompt. */
  async #copyPrefix(slot: Slot): Promise<void> {
    const job = slot.job!
    const lengths = this.#slots.map((other) => sharedLength(other, job.sequence.tokens))
    const [shared, before] = [Math.max(...lengths), slot.tokens.length]
    if (shared - before < this.#minCopied) return
    const source = this.#slots[lengths.indexOf(shared)]!
    const lastPosition = await this.#context.copySequenceStateFromOtherSequence(slot.id, source.id)
    slot.tokens = [...source.tokens]
    this.#rewind(slot, lastPosition === source.tokens.length - 1 ? shared : 0)
    job.cachedTokens = Math.max(0, job.cachedTokens + slot.tokens.length - before)
  }

  /** llama.cpp makes one pass over the weights for each run of consecutive slots, in the order of the batch. */
  async #decode(counts: ReadonlyMap<Slot, number>): Promise<void> {
    const context = this.#context
    const gaps = this.#options.canRewind ? this.#narrowGaps(counts) : []
    context.initBatch([...counts.values()].reduce((sum, count) => sum + count, gaps.length))
    const logits: [Slot, place: number][] = []
    for (const slot of this.#slots) {
      const [start, count] = [slot.tokens.length, counts.get(slot)]
      if (!count && !gaps.includes(slot)) continue
      const tokens = count ? slot.job!.sequence.tokens.slice(start, start + count) : [0]
      const wanted = count && count === remaining(slot) ? Uint32Array.of(count - 1) : NO_LOGITS
      const [place] = context.addToBatch(slot.id, start, Uint32Array.from(tokens), wanted)
      if (place !== undefined) logits.push([slot, place])
      slot.tokens.push(...tokens)
    }
    await context.decodeBatch()
    for (const slot of gaps) this.#rewind(slot, slot.tokens.length - 1)
    const sampled = await Promise.allSettled(logits.map(([slot, place]) => this.#sample(slot, place)))
    // A step's tokens are sent together, so that the coordinator wakes once and takes no core from the sampling.
    logits.forEach(([slot], at) => this.#accept(slot, sampled[at]!))
  }

  #narrowGaps(counts: ReadonlyMap<Slot, number>): Slot[] {
    const ids = this.#slots.filter((slot) => counts.has(slot)).map(({ id }) => id)
    return ids
      .slice(1)
      .map((id, before) => this.#slots.slice(ids[before]! + 1, id))
      .filter((gap) => gap.length <= MAX_FILLED_GAP)
      .flat()
  }

  async #sample({ job }: Slot, place: number): Promise<number> {
    const { sampler, isConstrained } = job!.sequence
    const startMs = performance.now()
    const token = await this.#context.sampleToken(place, sampler)
    if (isConstrained && performance.now() - startMs > MAX_SAMPLING_MS) {
      throw invalidArgument(
        `its schema took over ${MAX_SAMPLING_MS / 1000} s for a token, which holds up other requests`,
      )
    }
    if (token < 0) throw new Error('llama.cpp found no token to sample')
    return token
  }

  #accept(slot: Slot, sampled: PromiseSettledResult<number>): void {
    const job = slot.job!
    try {
      if (sampled.status === 'rejected') throw sampled.reason
      if (job.state === 'prefilling') job.onPrefilled(job.cachedTokens)
      job.state = 'generating'
      job.sequence.tokens.push(sampled.value)
      if (!job.sequence.accept(sampled.value)) this.#release(slot).resolve()
    } catch (error) {
      this.#release(slot).reject(error)
    }
  }

  #release(slot: Slot): Job {
    const job = slot.job!
    slot.job = undefined
    slot.usedAt = this.#stepCount
    this.#busy.delete(slot)
    return job
  }

  /** Keeps the first `length` tokens, or none if the model's cache no longer has them all. */
  #rewind(slot: Slot, length: number): void {
    if (length === slot.tokens.length) return
    const isWhole = this.#options.canRewind && this.#context.getSequenceKvCacheMinPosition(slot.id) <= 0
    if (isWhole && this.#context.removeTokenCellsFromSequence(slot.id, length, -1)) slot.tokens.length = length
    else this.#clear(slot)
  }

  #clear(slot: Slot): void {
    this.#context.disposeSequence(slot.id)
    slot.tokens = []
  }
}

/** The tokens of a busy slot's request that are still to be decoded. */
function remaining({ job, tokens }: Slot): number {
  return job!.sequence.tokens.length - tokens.length
}
