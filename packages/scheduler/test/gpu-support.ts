// Tensors on GPUs, and copies that tests finish by hand.
import { submitForHost, Transfers } from '@consort/scheduler'
import { bytesOf, releaseAll } from '@consort/tensor'
import { copyWithin, FakeGpuMemory } from './simulation/gpu-memory.ts'
import { OPTIONS } from './support.ts'

/** The first value of a tensor, wherever it is. */
export const valueOf = ({ block }) => (block.gpuMemory?.bytesOf(block) ?? block.bytes()).readFloatLE()

/** Gives `world` two GPUs. It has to come before the world's models. */
export class TwoGpus {
  memories = [0, 1].map((gpu) => new FakeGpuMemory(gpu + 1, gpu, 2 ** 20))
  /** For each copy under way, the function that ends it. */
  copies = []
  #world

  constructor(world) {
    this.#world = world
    world.transfers = new Transfers(this, world.budget, world.clock)
  }

  reserve(memory, byteLength) {
    return (memory ?? this.#world.arena).reserve(byteLength)
  }

  copy(memory, target, parts, done) {
    this.copies.push(() => (copyWithin(memory, target, parts), done()))
  }

  finishCopy() {
    this.copies.shift()()
  }

  /** With no `gpu`, it is on the host. */
  tensor(gpu, value) {
    const block = (this.memories[gpu] ?? this.#world.arena).write([bytesOf(Float32Array.of(value))])
    return { datatype: 'FP32', shape: [1, 1], block }
  }

  /** A call whose input is on `gpu`, for a caller on the host. The record that it gives fills in as the call goes on. */
  call(name, gpu, value, { options, ...more } = {}) {
    const world = this.#world
    const record = { events: [], cancel: () => submitted.cancel(), waitsFor: () => submitted.waitsFor() }
    const ticket = world.budget.open(record, world.groupOf(name), 0)
    const caller = {
      respond: ({ outputs, credit }) => (record.events.push(valueOf(outputs[0])), releaseAll(outputs), credit?.()),
      fail: ({ code }) => record.events.push(code),
      end: () => (record.events.push('end'), world.budget.release(ticket)),
    }
    const inputs = [this.tensor(gpu, value)]
    const call = { ticket, options: { ...OPTIONS, ...options }, inputs, outputs: [0], onward: [], caller, ...more }
    const submitted = submitForHost(world.models.get(name), call, world)
    return record
  }
}
