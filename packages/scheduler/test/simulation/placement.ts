// Checks which instance takes each call of a queue, and when.
import assert from 'node:assert/strict'
import { MAX_COPY_US } from './gpus.ts'

/** A call waits this long for its own GPU, and a little more for each byte. */
const PATIENCE_US = 5000
const MOVED_BYTES_PER_US = 2000

export class PlacementWatch {
  #world
  #model
  #backend
  /** By call: its entry, and since when it has been waiting. */
  #calls = new Map()
  /** Overdue calls are downloaded a batch at a time, so an instance may idle for as long as another gets each batch. */
  #lastMovedUs = 0

  constructor(world, model, backend, queue) {
    this.#world = world
    this.#model = model
    this.#backend = backend
    const enqueue = queue.enqueue.bind(queue)
    queue.enqueue = (call, arrivalUs = world.clock.nowUs()) => {
      const record = { arrivalUs, sinceUs: world.clock.nowUs() }
      this.#calls.set(call, record)
      world.gpus.noteReader(call.inputs, backend)
      return (record.entry = enqueue(call, arrivalUs))
    }
    const requeue = queue.requeue.bind(queue)
    queue.requeue = (entry) => {
      for (const [call, record] of this.#calls) if (record.entry === entry) this.#calls.delete(call)
      this.#calls.set(entry.call, { entry, arrivalUs: entry.arrivalUs, sinceUs: world.clock.nowUs() })
      requeue(entry)
    }
  }

  checkTaken({ calls }, { reads }) {
    const world = this.#world
    for (const call of calls) {
      const bytesOn = new Map()
      for (const { block } of call.inputs) {
        assert(block.isOnHost || block.isOnGpu(reads), `${this.#model.name} got an input that it cannot read`)
        world.gpus.checkInput(block)
        const { gpu, isLost = true } = block.gpuMemory ?? {}
        if (!isLost) bytesOn.set(gpu, (bytesOn.get(gpu) ?? 0) + block.byteLength)
      }
      const own = [...bytesOn.keys()].filter((gpu) => bytesOn.get(gpu) === Math.max(...bytesOn.values()))
      if (own.some((gpu) => reads.includes(gpu))) world.count('calls on their own GPU')
      else if (own.length > 0 && own.every((gpu) => this.#backend.readsGpu(gpu))) {
        const waitedUs = world.clock.nowUs() - this.#calls.get(call).arrivalUs
        assert(waitedUs >= PATIENCE_US, `a call to ${this.#model.name} left its GPU after ${waitedUs} us`)
        this.#lastMovedUs = world.clock.nowUs()
        world.count('calls that leave a busy GPU')
      }
    }
  }

  givenBack({ calls }) {
    for (const call of calls) if (this.#calls.has(call)) this.#calls.get(call).sinceUs = this.#world.clock.nowUs()
  }

  /** For an instance that has had nothing to do since `idleSinceUs`. Calls that a budget may pause are left out. */
  checkIdle(idleSinceUs) {
    const { clock, repository } = this.#world
    const { name, delayUs } = this.#model
    const mayPause = repository.has.tightBudget || repository.has.tightGpus
    for (const [call, { entry, sinceUs }] of this.#calls) {
      if (entry.hasEnded) this.#calls.delete(call)
      if (!entry.isWaiting || (mayPause && (call.isFirstStep || call.caller.canWait))) continue
      const byteLength = call.inputs.reduce((sum, { block }) => sum + block.byteLength, 0)
      const limitUs = PATIENCE_US + byteLength / MOVED_BYTES_PER_US + 2 * delayUs + 3 * MAX_COPY_US
      const idleUs = clock.nowUs() - Math.max(idleSinceUs, sinceUs, this.#lastMovedUs)
      assert(idleUs <= limitUs, `an instance of ${name} has idled for ${idleUs} us while a call waits`)
    }
  }
}
