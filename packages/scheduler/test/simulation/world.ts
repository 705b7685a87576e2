// The real scheduler, loaded with a random repository.
import assert from 'node:assert/strict'
import { compileEnsemble, completeModel, readConfig } from '@consort/config'
import { Arena, bytesOf, releaseAll, toFailure } from '@consort/tensor'
import { ensembleConfig, modelConfig } from '../../../../scripts/generate.ts'
import { checked, FakeClock, OPTIONS, tensor } from '../support.ts'
import { Actors } from './actors.ts'
import { SimulatedBackend } from './backend.ts'
import { times } from './chance.ts'
import { StepMeter } from './meter.ts'

const CONTROLS = [
  { kind: 'START', name: 'START', datatype: 'FP32' },
  { kind: 'READY', name: 'READY', datatype: 'FP32' },
  { kind: 'CORRID', name: 'CORRID', datatype: 'UINT32' },
]
const STATE = { inputName: 'BEFORE', outputName: 'AFTER', datatype: 'FP32', dims: [-1] }
const ZERO = { datatype: 'FP32', shape: [1, 1], bytes: new Uint8Array(4) }
/** A finished simulation leaves its arena empty, and fresh shared memory is slow. */
const arenas = new Map()

export function valueOf({ datatype, block }) {
  return datatype === 'FP32' ? block.bytes().readFloatLE() : block.bytes().readUInt32LE()
}

export class World {
  clock = new FakeClock()
  stallUs = 30e6
  servables = new Map()
  backends = []
  meters = []
  #scheduler
  #lastSeen = new Map()

  /** `scheduler` is the package, or a copy of it with a bug. */
  constructor(scheduler, repository, chance) {
    const { budgetBytes, models } = repository
    Object.assign(this, { repository, chance, actors: new Actors(chance) })
    if (arenas.get(budgetBytes)?.liveBytes !== 0) arenas.set(budgetBytes, new Arena(budgetBytes))
    this.#scheduler = scheduler
    this.arena = arenas.get(budgetBytes)
    this.deadlocks = new scheduler.DeadlockWatch(this.clock)
    this.budget = new scheduler.Budget(budgetBytes, [this.arena], this.deadlocks)
    for (const model of models) this.servables.set(model, model.steps ? this.#ensemble(model) : this.#leaf(model))
  }

  options(id, more) {
    return { ...OPTIONS, id, ...more }
  }

  /** A tensor for each value, or the failure of a worker that found no room. */
  store(values, width) {
    const tensors = []
    try {
      for (const [at, value] of values.entries()) {
        if (value === undefined) continue
        const data = new Float32Array(width)
        data[0] = value
        tensors[at] = { datatype: 'FP32', shape: [1, width], block: this.arena.write([bytesOf(data)]) }
      }
      return tensors
    } catch (error) {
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

  #leaf(model) {
    const { name, decoupled, isStateful, memory, strategy, slots, delayUs, queueSize, count } = model
    const queue = `max_queue_delay_microseconds: ${delayUs} default_queue_policy { max_queue_size: ${queueSize} }`
    const sequenceBatching = {
      [strategy]: { maxQueueDelayUs: delayUs, maxCandidateSequences: slots, minimumSlotUtilization: 1 },
      idleUs: this.repository.idleUs,
      controls: CONTROLS,
      states: memory === 'implicit' ? [STATE] : [],
    }
    const text = modelConfig({
      backend: 'fake',
      decoupled,
      maxBatchSize: isStateful ? slots : 4,
      inputs: times(model.inputs, (at) => tensor(`X${at}`)),
      outputs: times(model.outputs, (at) => tensor(`Y${at}`)),
      ...(isStateful ? { sequenceBatching } : model.batches && { extra: `dynamic_batching { ${queue} }` }),
    })
    const { draft } = checked(readConfig({ model: name, file: name, text }))
    const { config } = checked(completeModel(draft, { backend: 'fake', modelFilename: '', placedGroups: [] }))
    const backends = times(isStateful ? count : 1, () => new SimulatedBackend(this, model, isStateful ? 1 : count))
    this.backends.push(...backends)
    const { ModelQueue, SequenceQueue } = this.#scheduler
    if (!isStateful) return new ModelQueue(config, backends[0], this)
    return new SequenceQueue(config, backends, memory === 'implicit' ? [ZERO] : [], this)
  }

  /** Each step asks for a version of its own, so that its calls can be told from those of the others. */
  #ensemble(ensemble) {
    const { name, steps, inputNames, outputNames, limit } = ensemble
    const configOf = (model) => this.servables.get(model).config
    const map = (specs, names) => Object.fromEntries(specs.map(({ name }, at) => [name, names[at]]))
    const text = ensembleConfig({
      maxBatchSize: 1,
      maxInflightRequests: limit,
      inputs: inputNames.map((name) => tensor(name)),
      outputs: outputNames.map((name) => tensor(name)),
      steps: steps.map(({ model, inputs, outputs }, at) => ({
        model: model.name,
        version: at + 1,
        inputs: map(configOf(model).inputs, inputs),
        outputs: map(configOf(model).outputs, outputs),
      })),
    })
    const { draft } = checked(readConfig({ model: name, file: name, text }))
    const lookup = (_, version) => ({ found: true, signature: configOf(steps[version - 1].model) })
    const { config, plan } = checked(compileEnsemble(draft, lookup))
    const meter = new StepMeter(
      ensemble,
      steps.map(({ model }) => this.servables.get(model)),
    )
    this.meters.push(meter)
    return new this.#scheduler.Ensemble(config, plan, (_, version) => meter.steps[version - 1], this)
  }
}
