// A world's GPUs: their arenas, the copies that the scheduler asks for, and what each tensor there is for.
import assert from 'node:assert/strict'
import { lossOf } from '@consort/scheduler'
import { fitsGpuArena } from '@consort/tensor'
import { copyWithin, FakeGpuMemory } from './gpu-memory.ts'

export const MAX_COPY_US = 400
const HOST = { needsDownload: () => true }

/** The client's request that a call serves, through scripts too. */
export const originOf = ({ options }) => options.origin ?? options.id

export class SimulatedGpus {
  copiesUnderWay = 0
  /** The requests that a death may fail. A client's name stands for all of its sequence. */
  exposed = new Set()
  #world
  /** The present arena of each GPU that has one. */
  #memories = []
  #everyMemory = []
  /** For each whole block on a GPU: its `owner`, its `datatype`, and the `readers` that have come for it. */
  #notes = new WeakMap()
  /** The outputs that models put on the host because their calls did not ask for a GPU. */
  #unhinted = new WeakSet()
  #joins = new Set()
  /** The join whose target is reserved next. */
  #startingJoin
  /** By request group, the GPUs on which models have left its tensors. */
  #used = new Map()

  constructor(world, Transfers) {
    this.#world = world
    this.transfers = new Transfers(this, world.budget, world.clock)
    this.#watchJoins()
    if (!world.repository.has.tightBudget) this.#watchBudget()
  }

  get liveBlocks() {
    return this.#everyMemory.reduce((sum, { blocks }) => sum + blocks.size, 0)
  }

  /** The arena for one tensor that `call` makes. With no `gpu`, that is the host's. */
  arenaFor(gpu, call, { datatype, isHinted = true, stateOf }) {
    const { arena, repository } = this.#world
    const write = ([bytes]) => {
      const mayBeOnGpu = datatype !== 'BYTES' && bytes.length > 0
      if (gpu === undefined || !mayBeOnGpu || !fitsGpuArena(bytes.length, repository.gpuBytes[gpu])) {
        const block = arena.write([bytes])
        if (mayBeOnGpu && !isHinted) this.#unhinted.add(block)
        return block
      }
      const block = this.#memoryOf(gpu).write([bytes])
      const owner = stateOf ? call.options.sequence.id : originOf(call)
      this.#notes.set(block, { owner, datatype, readers: new Set(stateOf && [stateOf]) })
      this.#used.set(call.ticket.group, (this.#used.get(call.ticket.group) ?? new Set()).add(gpu))
      return block
    }
    return { write }
  }

  /** `reader` has come for these tensors, and says whether it `needsDownload` from a GPU. */
  noteReader(tensors, reader = HOST) {
    for (const tensor of tensors) if (tensor?.block.gpuMemory) this.#notes.get(tensor.block.whole).readers.add(reader)
  }

  /** For each input that an instance gets. */
  checkInput({ whole }) {
    if (!this.#world.repository.has.oneGpu) return
    assert(!this.#unhinted.has(whole), 'a tensor went through the host between two steps on one GPU')
    if (whole.gpuMemory) this.#world.count('tensors that stay on the only GPU')
  }

  /** For when the GPUs' budgets have held `group` back: one that it has used must be fuller than `share`. */
  checkHeldBack(group, share, event) {
    const isFull = (memory) => share === 0 || memory?.liveBytes >= share * memory?.capacityBytes
    const isJust = [...(this.#used.get(group) ?? [])].some((gpu) => isFull(this.#memories[gpu]))
    assert(isJust, 'the budget of a GPU holds back a model that has not used it')
    this.#world.count(event)
  }

  kill(gpu) {
    const { backends, budget } = this.#world
    const memory = this.#memories[gpu]
    this.#memories[gpu] = undefined
    if (memory) memory.isLost = true
    for (const { block } of memory?.blocks.values() ?? []) {
      if (block.hostCopy) this.#world.count('host copies that outlive a GPU')
      else this.exposed.add(this.#notes.get(block).owner)
    }
    for (const { memories, owner } of this.#joins) if (memories.has(memory)) this.exposed.add(owner)
    // All are down before any caller hears.
    for (const report of backends.map((backend) => backend.loseHost(gpu))) report()
    budget.recheck()
  }

  reserve(memory, byteLength) {
    const join = this.#startingJoin
    this.#startingJoin = undefined
    const block = memory ? memory.reserve(byteLength) : this.#world.arena.reserve(byteLength)
    if (!memory) block.bytes().fill(0xff)
    if (join) this.#notes.set(block, { owner: join.owner, datatype: join.datatype, readers: new Set() })
    return block
  }

  copy(memory, target, parts, done) {
    const world = this.#world
    if (!this.#notes.has(target)) this.#checkDownload(parts[0].block)
    else world.count(target.gpuMemory ? 'joins on a GPU' : 'joins too large for a GPU')
    this.copiesUnderWay++
    world.clock.at(world.clock.nowUs() + world.chance.below(MAX_COPY_US), () => {
      this.copiesUnderWay--
      if (memory.isLost) world.count('copies that a death ends')
      else copyWithin(memory, target, parts)
      done(memory.isLost ? lossOf(memory) : undefined)
    })
  }

  #memoryOf(gpu) {
    if (this.#memories[gpu]) return this.#memories[gpu]
    const memory = new FakeGpuMemory(this.#everyMemory.length + 1, gpu, this.#world.repository.gpuBytes[gpu])
    this.#everyMemory.push(memory)
    return (this.#memories[gpu] = memory)
  }

  #checkDownload(block) {
    const note = this.#notes.get(block.whole)
    assert(!note.wasDownloaded, 'a tensor is downloaded twice')
    note.wasDownloaded = true
    const isRead = [...note.readers].some((reader) => reader.needsDownload(block.gpuMemory.gpu))
    const mayBeFlag = note.datatype === 'BOOL' && this.#world.repository.has.conditions
    assert(isRead || mayBeFlag, 'a tensor is downloaded for nobody')
    this.#world.count(isRead ? 'downloads' : 'downloaded flags')
  }

  #watchJoins() {
    const concatenate = this.transfers.concatenate.bind(this.transfers)
    this.transfers.concatenate = (parts, span, done) => {
      const onGpus = parts.filter(({ block }) => block.gpuMemory)
      const { owner, datatype } = this.#notes.get(onGpus[0].block.whole)
      const join = { owner, datatype, memories: new Set(onGpus.map(({ block }) => block.gpuMemory)) }
      if (join.memories.size > 1) {
        this.noteReader(onGpus)
        this.#world.count('joins across GPUs')
      }
      this.#startingJoin = join
      try {
        const target = concatenate(parts, span, (failure) => (this.#joins.delete(join), done(failure)))
        this.#joins.add(join)
        return target
      } finally {
        this.#startingJoin = undefined
      }
    }
  }

  /** The host has room to spare, so whatever is held back is held back by a GPU. */
  #watchBudget() {
    const { budget } = this.#world
    for (const [method, share] of Object.entries({ isShortFor: 1 / 2, crowdedGroup: 0 })) {
      const ask = budget[method].bind(budget)
      budget[method] = (ticket, starting) => {
        const answer = ask(ticket, starting)
        if (answer) this.checkHeldBack(ticket.group, share, 'pauses for a GPU')
        return answer
      }
    }
  }
}
