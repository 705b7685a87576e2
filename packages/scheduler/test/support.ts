// The real scheduler over a clock and backends that tests drive by hand.
import { compileEnsemble, completeModel, readConfig } from '@consort/config'
import {
  Budget,
  DeadlockWatch,
  Ensemble,
  ModelQueue,
  NO_COMPUTE,
  SequenceQueue,
  SCHEDULER_LIMITS,
} from '@consort/scheduler'
import { Arena, arenaMemory, ARRAY_TYPES, bytesOf, releaseAll, viewAs } from '@consort/tensor'
import { ensembleConfig, modelConfig } from '../../../scripts/generate.ts'

export class FakeClock {
  #now = 0
  timers = []
  nowUs = () => this.#now

  at(timeUs, callback) {
    const timer = { timeUs, callback }
    this.timers.push(timer)
    return { cancel: () => (this.timers = this.timers.filter((other) => other !== timer)) }
  }

  advance(us) {
    const end = this.#now + us
    for (;;) {
      const [next] = this.timers.sort((a, b) => a.timeUs - b.timeUs)
      if (!next || next.timeUs > end) break
      this.timers.shift()
      this.#now = Math.max(this.#now, next.timeUs)
      next.callback()
    }
    this.#now = end
  }
}

const numbersOf = ({ datatype, block }) => [...viewAs(datatype, block.bytes())]

/** Runs up to `count` executions at once, each until the test finishes it. */
class FakeBackend {
  running = []
  /** The first value of each call of each execution so far. */
  batches = []
  #source

  constructor(world, count, compute) {
    Object.assign(this, { world, capacity: count, compute })
  }

  wake(source) {
    this.#source = source
    for (let execution; this.running.length < this.capacity && (execution = source.take());) {
      this.running.push(execution)
      this.onStart?.()
      this.batches.push(execution.calls.map(({ inputs }) => numbersOf(inputs.find(Boolean))[0]))
    }
  }

  isAlive = true
  isReady = () => true

  interrupt() {}

  finish(at = 0, failure?) {
    const [execution] = this.running.splice(at, 1)
    execution.finish(
      execution.calls.map((call) => failure ?? this.#answer(call)),
      [NO_COMPUTE],
    )
    this.wake(this.#source)
  }

  /** Frees the instance of a decoupled call, and gives the outlet of its stream, with the credits that it gets. */
  detach(at = 0) {
    const [execution] = this.running.splice(at, 1)
    const stream = { credits: 0, outlet: undefined }
    stream.outlet = execution.open(0, { credit: () => stream.credits++, cancel() {} })
    execution.finish([undefined], [NO_COMPUTE])
    this.wake(this.#source)
    return stream
  }

  giveBack(at = 0) {
    this.running.splice(at, 1)[0].giveBack()
  }

  #answer({ inputs, outputs }) {
    const results = this.compute(inputs.map((input) => input && { shape: input.shape, data: numbersOf(input) }))
    return results.map((result, index) => (result && outputs.includes(index) ? this.world.tensor(result) : undefined))
  }
}

export const tensor = (name, dims = [-1], more = {}) => ({ name, datatype: 'FP32', dims, ...more })
export const step = (model, from, to, more = {}) => ({ model, inputs: { X: from }, outputs: { Y: to }, ...more })
const PLAIN = { maxBatchSize: 8, inputs: [tensor('X')], outputs: [tensor('Y')] }
export const OPTIONS = { id: '', parameters: {}, priority: 0, timeoutUs: 0, sequence: undefined }

export function checked({ diagnostics, ...result }) {
  const error = diagnostics.find(({ severity }) => severity === 'error')
  if (error) throw new Error(error.message)
  return result
}

export class World {
  clock = new FakeClock()
  deadlocks = new DeadlockWatch(this.clock)
  stallUs = 30e6
  limits = SCHEDULER_LIMITS
  models = new Map()
  #groups = new Map()

  constructor(budgetBytes = 2 ** 26) {
    this.arena = new Arena(arenaMemory(budgetBytes))
    this.budget = new Budget(budgetBytes, this.arena, this.deadlocks)
  }

  get isClean() {
    return this.budget.usedBytes === 0 && this.arena.countBlocks() === 0 && this.clock.timers.length === 0
  }

  groupOf(name) {
    if (!this.#groups.has(name)) this.#groups.set(name, this.budget.addGroup())
    return this.#groups.get(name)
  }

  /** By default a model gives its input back. */
  model(name, { count = 1, compute = (inputs) => inputs, joinsBatches = false, ...spec } = {}) {
    const text = modelConfig({ ...PLAIN, backend: 'fake', ...spec })
    const { draft } = checked(
      readConfig({ model: name, file: name, text }, [{ name: 'fake', files: [], joinsBatches }]),
    )
    const facts = { modelFilename: '', placedGroups: [] }
    const backend = new FakeBackend(this, count, compute)
    const { config } = checked(completeModel(draft, facts))
    this.models.set(
      name,
      config.sequence ? new SequenceQueue(config, [backend], [], this) : new ModelQueue(config, backend, this),
    )
    return backend
  }

  ensemble(name, steps, spec = {}) {
    const { draft } = checked(
      readConfig({ model: name, file: name, text: ensembleConfig({ ...PLAIN, steps, ...spec }) }, []),
    )
    const lookup = (model) => ({ found: true, signature: this.models.get(model).config })
    const { config, plan } = checked(compileEnsemble(draft, lookup))
    const loaded = new Map(this.models)
    const find = (model) => loaded.get(model)
    this.models.set(name, new Ensemble(config, plan, find, this))
  }

  tensor({ shape, data, datatype = 'FP32' }) {
    return { datatype, shape, block: this.arena.write([bytesOf(ARRAY_TYPES[datatype].from(data))]) }
  }

  /** `inputs` is one number, or a list of `{ shape, data }`. The record that it gives fills in as the call goes on. */
  call(name, inputs, { outputs, onTicket, onOutcome, ...options } = {}) {
    const model = this.models.get(name)
    const request = { cancel: () => submitted.cancel(), waitsFor: () => submitted.waitsFor() }
    const ticket = this.budget.open(request, this.groupOf(name), 0)
    onTicket?.(ticket)
    const record = { events: [], responses: [], outputs: undefined, failure: undefined }
    const submitted = model.submit({
      ticket,
      options: { ...OPTIONS, ...options },
      inputs: (typeof inputs === 'number' ? [rows(1, inputs)] : inputs).map((input) => input && this.tensor(input)),
      outputs: outputs ?? [...model.config.outputs.keys()],
      isFirstStep: true,
      isFromScript: false,
      onward: [],
      caller: {
        respond({ outputs, final, flagsOnly, credit }) {
          record.events.push('respond')
          record.outputs = Array.from(outputs, (output) => output && { shape: output.shape, data: numbersOf(output) })
          record.responses.push({ outputs: record.outputs, final, flagsOnly })
          releaseAll(outputs)
          credit?.()
          onOutcome?.()
        },
        fail(failure) {
          record.events.push('fail')
          record.failure = failure
          onOutcome?.(failure)
        },
        end: () => {
          record.events.push('end')
          this.budget.release(ticket)
        },
      },
    })
    return Object.assign(record, { cancel: () => submitted.cancel() })
  }
}

export function rows(count, value, width = 1) {
  return { shape: [count, width], data: new Array(count * width).fill(value) }
}

export function drain(...backends) {
  for (let busy; (busy = backends.find(({ running }) => running.length > 0));) busy.finish()
}

/** A tensor that counts up from 0. */
export function numbered(count, ...dims) {
  const shape = [count, ...(dims.length > 0 ? dims : [1])]
  return { shape, data: [...Array(shape.reduce((product, size) => product * size)).keys()] }
}
