// The real scheduler, loaded with a random repository.
import { SCHEDULER_LIMITS } from '@consort/scheduler'
import assert from 'node:assert/strict'
import { compileEnsemble, completeModel, readConfig } from '@consort/config'
import { Arena, arenaMemory, copyParts, releaseAll, toFailure } from '@consort/tensor'
import { overheard } from '../../src/call.ts'
import { checked, FakeClock, OPTIONS } from '../support.ts'
import { Actors, Signal } from './actors.ts'
import { SimulatedBackend } from './backend.ts'
import { times } from './chance.ts'
import { ensembleText, leafText } from './configs.ts'
import { SimulatedGpus } from './gpus.ts'
import { StepMeter, withSubmit } from './meter.ts'
import { PlacementWatch } from './placement.ts'
import { write } from './tensors.ts'

const ZERO = { datatype: 'FP32', shape: [1, 1], bytes: new Uint8Array(4) }
/** A finished simulation leaves its arena empty, and fresh shared memory is slow. */
const arenas = new Map()

export class World {
  clock = new FakeClock()
  stallUs = 30e6
  limits = SCHEDULER_LIMITS
  servables = new Map()
  groups = new Map()
  backends = []
  meters = []
  sleepers = 0
  /** By request id, the digest of each row that a model has run on. */
  runs = new Map()
  #scheduler
  #tally
  #lastSeen = new Map()

  /** `scheduler` is the package, or a copy of it with a bug. */
  constructor(scheduler, repository, chance, tally) {
    const { budgetBytes, models } = repository
    Object.assign(this, { repository, chance, actors: new Actors(chance) })
    if (arenas.get(budgetBytes)?.liveBytes !== 0) arenas.set(budgetBytes, new Arena(arenaMemory(budgetBytes)))
    this.#scheduler = scheduler
    this.#tally = tally
    this.arena = arenas.get(budgetBytes)
    this.deadlocks = new scheduler.DeadlockWatch(this.clock)
    this.budget = new scheduler.Budget(budgetBytes, this.arena, this.deadlocks)
    const digest = (parts, done) => {
      const key = scheduler.digestOf(parts)
      this.clock.at(this.clock.nowUs(), () => done(key))
    }
    if (chance.oneIn(2)) this.offload = { minBytes: 1, write: (parts, done) => this.#writeLater(parts, done), digest }
    if (repository.gpuBytes) {
      this.gpus = new SimulatedGpus(this, scheduler.Transfers)
      this.transfers = this.gpus.transfers
      this.cache = new scheduler.ResponseCache(2 ** 16)
    }
    for (const model of models) this.servables.set(model, model.steps ? this.#ensemble(model) : this.#leaf(model))
    for (const model of models) this.groups.set(model, this.budget.addGroup())
  }

  count(event, count = 1) {
    this.#tally[event] = (this.#tally[event] ?? 0) + count
  }

  options(id, more) {
    return { ...OPTIONS, id, ...more }
  }

  *sleep(us) {
    const signal = new Signal()
    this.sleepers++
    this.clock.at(this.clock.nowUs() + us, () => (this.sleepers--, signal.fire()))
    yield signal
  }

  /** `model`, for a caller on the host. `listener` hears each response and failure before any download holds it back. */
  forHost(model, listener = {}) {
    const servable = this.servables.get(model)
    const respond = (response) => (this.gpus?.noteReader(response.outputs), listener.respond?.(response))
    return withSubmit(servable, (call) =>
      servable.submit({ ...call, caller: overheard(call.caller, { ...listener, respond }) }),
    )
  }

  /** As a front does. */
  submit(model, call, listener) {
    return this.#scheduler.submitForHost(this.forHost(model, listener), call, this)
  }

  /** A tensor for each list of rows, or the failure of a worker that found no room. */
  store(values, types, { maxBatchSize }, arenaFor = () => this.arena) {
    const tensors = []
    try {
      for (const [at, rows] of values.entries())
        if (rows) tensors[at] = write(arenaFor(types[at], at), rows, types[at], maxBatchSize > 0)
      return tensors
    } catch (error) {
      if (error.code !== 'UNAVAILABLE') throw error
      releaseAll(tensors)
      return toFailure(error)
    }
  }

  /** A request's id is its client's name and its number. */
  checkOrder(model, id) {
    const [client, number] = id.split('.').map(Number)
    const key = `${model.name} ${client}`
    assert(number >= (this.#lastSeen.get(key) ?? 0), `request ${id} reached ${model.name} out of order`)
    this.#lastSeen.set(key, number)
  }

  /** As a codec thread does. Until then the block holds what no tensor would. */
  #writeLater(parts, done) {
    const block = this.arena.write(parts.map(({ length }) => Buffer.alloc(length, 0xff)))
    block.retain()
    this.count('offloaded joins')
    this.clock.at(this.clock.nowUs(), () => {
      copyParts(block.bytes(), parts)
      block.release()
      done()
      this.budget.recheck()
    })
    return block
  }

  #leaf(model) {
    const { name, memory, count, places = times(count, () => ({ reads: [] })) } = model
    const { draft } = checked(
      readConfig({ model: name, file: name, text: leafText(model, this.repository.idleUs) }, [
        { name: 'fake', files: [] },
      ]),
    )
    const { config } = checked(completeModel(draft, { modelFilename: '', placedGroups: [] }))
    const shares = config.sequence ? places.map((place) => [place]) : [places]
    const backends = shares.map((share) => new SimulatedBackend(this, model, share))
    this.backends.push(...backends)
    const { ModelQueue, SequenceQueue } = this.#scheduler
    const queue = config.sequence
      ? new SequenceQueue(config, backends, memory === 'implicit' ? [ZERO] : [], this)
      : new ModelQueue(config, backends[0], this)
    if (!this.gpus) return queue
    for (const [at, backend] of backends.entries())
      backend.placement = new PlacementWatch(this, model, backend, queue.instances?.[at] ?? queue)
    return model.isCached ? this.#cached(queue) : queue
  }

  /** The cache reads inputs on the host, to make their key. */
  #cached(queue) {
    const respond = ({ isCached }) => isCached && this.count('cache hits')
    return withSubmit(queue, (call) => {
      this.gpus.noteReader(call.inputs)
      if (call.inputs.some(({ block }) => !block.isOnHost)) this.count('cached calls from a GPU')
      return queue.submit({ ...call, caller: overheard(call.caller, { respond }) })
    })
  }

  #ensemble(ensemble) {
    const { name, steps } = ensemble
    const servables = steps.map(({ model }) => this.servables.get(model))
    const { draft } = checked(readConfig({ model: name, file: name, text: ensembleText(ensemble) }, []))
    const lookup = (_, version) => ({ found: true, signature: servables[version - 1].config })
    const { config, plan } = checked(compileEnsemble(draft, lookup))
    const meter = new StepMeter(ensemble, servables)
    this.meters.push(meter)
    return meter.around(new this.#scheduler.Ensemble(config, plan, (_, version) => meter.steps[version - 1], this))
  }
}
