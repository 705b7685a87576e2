/*
 * A queue of flat messages in shared memory, from one thread to one other. `postMessage` costs each side more than a small
 * model does; this costs a copy of a few numbers, and a wake-up only if the reader is asleep.
 *
 *   counters  │ written │ read │ signals │      cells  │ 3  a  b  c │ 2  d  e │ · · · │    each message after its length
 *
 * The counters run on and wrap, and a cell's place is its count modulo the size. Each has one writer. A reader sleeps on
 * `signals`, which it reads before it looks for work, so that no wake-up is lost.
 */
import type { Flat } from './codec.ts'

const [WRITTEN, READ, SIGNALS] = [0, 1, 2]
const COUNTER_BYTES = 16
const CELLS = 8192

export class Ring {
  readonly memory: SharedArrayBuffer
  readonly #counters: Int32Array
  readonly #cells: Float64Array

  constructor(memory = new SharedArrayBuffer(COUNTER_BYTES + CELLS * Float64Array.BYTES_PER_ELEMENT)) {
    this.memory = memory
    this.#counters = new Int32Array(memory, 0, COUNTER_BYTES / Int32Array.BYTES_PER_ELEMENT)
    this.#cells = new Float64Array(memory, COUNTER_BYTES)
  }

  get isEmpty(): boolean {
    return Atomics.load(this.#counters, WRITTEN) === Atomics.load(this.#counters, READ)
  }

  get signals(): number {
    return Atomics.load(this.#counters, SIGNALS)
  }

  /** False if there is no room, or the message holds anything but numbers and gaps. */
  push(flat: Flat): boolean {
    const cells = this.#cells
    let at = this.#counters[WRITTEN]!
    if (((at - Atomics.load(this.#counters, READ)) | 0) + flat.length >= CELLS) return false
    cells[at++ & (CELLS - 1)] = flat.length
    for (let index = 0; index < flat.length; index++) {
      const value = flat[index]
      if (value !== undefined && (typeof value !== 'number' || Number.isNaN(value))) return false
      cells[at++ & (CELLS - 1)] = value ?? NaN
    }
    Atomics.store(this.#counters, WRITTEN, at)
    this.signal()
    return true
  }

  shift(): Flat | undefined {
    const cells = this.#cells
    let at = this.#counters[READ]!
    if (at === Atomics.load(this.#counters, WRITTEN)) return undefined
    const flat: Flat = new Array(cells[at++ & (CELLS - 1)]! | 0)
    for (let index = 0; index < flat.length; index++) {
      const value = cells[at++ & (CELLS - 1)]!
      // Whole numbers go back to V8's small integers, or every object that they reach would hold them boxed.
      if ((value | 0) === value) flat[index] = value | 0
      else flat[index] = Number.isNaN(value) ? undefined : value
    }
    Atomics.store(this.#counters, READ, at)
    return flat
  }

  signal(): void {
    Atomics.add(this.#counters, SIGNALS, 1)
    Atomics.notify(this.#counters, SIGNALS)
  }

  /** Blocks until `signals` has moved on from `seen`. False if `ms` pass first. */
  wait(seen: number, ms: number): boolean {
    return Atomics.wait(this.#counters, SIGNALS, seen, ms) !== 'timed-out'
  }

  /** The same for a thread that must not block. Undefined if it has moved on already. */
  waitAsync(seen: number): Promise<unknown> | undefined {
    const { async, value } = Atomics.waitAsync(this.#counters, SIGNALS, seen)
    return async ? value : undefined
  }
}
