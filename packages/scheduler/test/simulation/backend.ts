// A backend whose instances are actors. They compute what the reference does, in any order, and can be killed.
import assert from 'node:assert/strict'
import { releaseAll } from '@consort/tensor'
import { Signal } from './actors.ts'
import { answerOf, calleeInputs, callsOf, digest, digestAfter } from './leaf.ts'
import { NUMBER, read, TOKENS } from './tensors.ts'

const FAILED = { code: 'INTERNAL', message: 'the model failed' }
const DIED = { code: 'INTERNAL', message: 'the worker died' }
const TIMES = [{ inputUs: 0, inferUs: 1, outputUs: 0 }]

export class SimulatedBackend {
  #world
  #model
  #source
  #jobs = new Set()
  #streams = new Set()
  #calls = new Set()
  #actors = []
  /** A stateful model's own, by row or by sequence. */
  #memory = new Map()
  /** Streams that wait for the one thread. */
  #shared

  constructor(world, model, capacity) {
    this.#world = world
    this.#model = model
    this.capacity = capacity
  }

  isAlive = true
  isReady = () => true

  wake(source) {
    this.#source = source
    for (let execution; this.#jobs.size < this.capacity && (execution = source.take());) {
      const job = { execution, hasStarted: false }
      this.#jobs.add(job)
      this.#spawn(this.#run(job))
    }
  }

  interrupt() {}

  /** Promise 4: work that an idle instance could take now was not announced. */
  checkAwake() {
    if (this.#jobs.size < this.capacity && !this.#model.delayUs) {
      assert(!this.#source?.take(), `a call waits for ${this.#model.name}, which has a free instance`)
    }
  }

  die() {
    for (const actor of this.#actors.splice(0)) actor.isDead = true
    const [jobs, streams, calls] = [[...this.#jobs], [...this.#streams], [...this.#calls]]
    const { capacity } = this
    this.#world.hasLostState ||= this.#model.isStateful
    this.capacity = 0
    this.#shared = undefined
    for (const held of [this.#jobs, this.#streams, this.#calls, this.#memory]) held.clear()
    this.#source?.instanceLost()
    for (const { outlet } of streams) outlet.fail(DIED)
    for (const { execution, hasStarted } of jobs) {
      if (hasStarted)
        execution.finish(
          execution.calls.map(() => DIED),
          TIMES,
        )
      else execution.giveBack()
    }
    for (const call of calls) call.abandon()
    this.capacity = capacity
    if (this.#source) this.wake(this.#source)
  }

  #spawn(generator) {
    if (this.#actors.length > 64) this.#actors = this.#actors.filter(({ isDone }) => !isDone)
    this.#actors.push(this.#world.actors.spawn(generator))
  }

  *#run(job) {
    const { execution } = job
    const { actors, chance } = this.#world
    const model = this.#model
    if (execution.abandoned && chance.oneIn(2)) return this.#free(job, () => execution.giveBack())
    job.hasStarted = true
    this.#checkBatch(execution.calls)
    const readings = execution.calls.map((call, place) => this.#read(call, place))
    yield* actors.dawdle(model.slowness)

    const answers = []
    for (const reading of readings)
      answers.push(reading ? yield* this.#think(execution, reading) : { items: [], fails: true })
    if (!model.decoupled) {
      const outcomes = answers.map(({ items, fails }, row) =>
        fails ? (fails.code ? fails : FAILED) : this.#store(items[0], execution.calls[row], readings[row].hashes[0]),
      )
      return this.#free(job, () => execution.finish(outcomes, TIMES))
    }
    const senders = answers.map((answer, row) => this.#send(this.#open(execution, row), answer, execution.calls[row]))
    if (model.sendsFrom === 'execute') yield* this.#interleave(senders)
    else if (model.sendsFrom === 'a thread each') for (const sender of senders) this.#spawn(this.#interleave([sender]))
    else if (this.#shared?.length) this.#shared.push(...senders)
    else this.#spawn(this.#interleave((this.#shared = senders)))
    this.#free(job, () =>
      execution.finish(
        answers.map(() => undefined),
        TIMES,
      ),
    )
  }

  /** As real workers do, it takes more work before its callers hear. */
  #free(job, report) {
    this.#jobs.delete(job)
    if (this.#world.chance.oneIn(2)) this.wake(this.#source)
    report()
    this.wake(this.#source)
  }

  /** Padding is the worker's to add, so here it is only measured. */
  #checkBatch(calls) {
    const { name, maxBatchSize, maxPadding, inputs } = this.#model
    if (maxBatchSize === 0) return assert(calls.length === 1, `${name} does not batch, but got a batch`)
    const sizes = calls.map((call) => call.inputs[0].shape[0])
    const rows = sizes.reduce((a, b) => a + b)
    assert(!sizes.includes(0), `${name} runs on zero rows`)
    assert(rows <= maxBatchSize, `${name} runs on ${rows} rows, but takes ${maxBatchSize}`)
    if (calls.some(({ isLaterPiece }) => isLaterPiece) && calls.some(({ ticket }) => ticket !== calls[0].ticket))
      this.#world.count('pieces batched with other traffic')

    let [real, padded] = [0, 0]
    for (const [at, type] of inputs.entries()) {
      const shapes = calls.map((call) => call.inputs[at].shape.slice(1))
      if (maxPadding && type === TOKENS) {
        real += shapes.reduce((sum, [length], call) => sum + length * sizes[call], 0)
        padded += rows * Math.max(...shapes.flat())
      } else assert(new Set(shapes.map(String)).size === 1, `a batch of ${name} has different shapes`)
    }
    if (padded === real) return
    this.#world.count('padded batches')
    assert((padded - real) / padded <= maxPadding, `a batch of ${name} has too much padding: ${real} in ${padded}`)
  }

  /** A call's first row, and the digest of each with its sequence's state. Undefined for a filler. */
  #read({ inputs, options }, place) {
    const model = this.#model
    const values = inputs.map((input) => read(input, model.maxBatchSize > 0))
    const rows = values[0].map((_, row) => values.slice(0, model.inputs.length).map((input) => input[row]))
    const hashes = model.isStateful
      ? this.#remember(rows[0], values.slice(model.inputs.length), options, place)
      : rows.map((row) => digest(model, row, 0))
    if (hashes) this.#world.runs.get(options.id)?.push(...hashes)
    return hashes && { hashes, row: rows[0] }
  }

  #remember(own, controls, options, place) {
    const model = this.#model
    const [start, ready, id, implicit] = controls.map(([{ data }]) => data[0])
    const values = [start, id, implicit, ...own.flatMap(({ data }) => data)]
    if (!ready) return void assert(!values.some(Boolean), 'a filler holds data')
    this.#world.checkOrder(model, options.id)
    const key = model.strategy === 'direct' ? place : id
    const state = model.memory === 'implicit' ? implicit : model.memory === 'none' || start ? 0 : this.#memory.get(key)
    const hash = digest(model, own, state ?? -1)
    this.#memory.set(key, hash)
    return [hash]
  }

  *#think(execution, { hashes, row }) {
    const model = this.#model
    const digests = []
    for (let hash of hashes) {
      const calls = callsOf(model)
        .toReversed()
        .map((number) => this.#call(execution, calleeInputs(model, hash, number)))
      let failure
      for (const call of calls.toReversed()) {
        if (!failure) failure = yield* call.readAll((outputs) => (hash = digestAfter(model, hash, outputs)))
        call.abandon()
      }
      if (failure) return { items: [], fails: failure }
      digests.push(hash)
    }
    return answerOf(model, digests, row)
  }

  #call(execution, values) {
    const world = this.#world
    const { callee } = this.#model
    const [unread, changed] = [[], new Signal()]
    let failure, running
    const letGo = ({ outputs, credit }) => (releaseAll(outputs), credit?.())
    const call = {
      *readAll(take) {
        for (let isLast = false; !isLast;) {
          yield* changed.until(() => unread.length > 0 || failure)
          if (unread.length === 0) return failure
          const response = unread.shift()
          isLast = response.final
          if (!response.flagsOnly)
            take(response.outputs.map((output) => output && read(output, callee.maxBatchSize > 0)))
          letGo(response)
          world.budget.recheck()
          yield
        }
      },
      abandon: () => {
        this.#calls.delete(call)
        running?.cancel()
        for (const response of unread.splice(0)) letGo(response)
        world.budget.recheck()
      },
    }
    this.#calls.add(call)
    const inputs = world.store(values, callee.inputs, callee)
    const request = {
      inputs,
      outputs: [...callee.outputs.keys()],
      options: world.options('script'),
      isUnowned: false,
    }
    const listener = {
      respond: (response) => (unread.push(response), changed.fire()),
      fail: ({ code, message }) => ((failure = { code, message }), changed.fire()),
    }
    if (inputs.code) failure = inputs
    else running = execution.call(world.servables.get(callee), request, listener)
    return call
  }

  #open(execution, row) {
    const stream = { window: execution.windowOf(row), uncredited: [], changed: new Signal(), isCancelled: false }
    this.#streams.add(stream)
    stream.outlet = execution.open(row, {
      credit() {
        assert(stream.uncredited.shift() !== undefined, 'a credit came for nothing')
        stream.changed.fire()
      },
      cancel: () => (stream.isCancelled = true),
    })
    return stream
  }

  /** Yields what `send` would block on, or nothing between items. */
  *#send(stream, { items, fails }, call) {
    const { outlet, window, uncredited, changed } = stream
    const rides = !fails && this.#world.chance.oneIn(2)
    const hasRoom = () => uncredited.length < window.items && uncredited.reduce((a, b) => a + b, 0) <= window.bytes
    for (const [at, item] of items.entries()) {
      if (stream.isCancelled && at % 4 === 3) break
      const outputs = this.#store(item, call)
      uncredited.push(outputs.code ? 0 : outputs.reduce((sum, { block }) => sum + block.byteLength, 0))
      outlet.send(outputs, Boolean(outputs.code) || (rides && at === items.length - 1))
      yield* changed.until(hasRoom)
      yield
    }
    this.#streams.delete(stream)
    if (!fails) return outlet.close()
    uncredited.push(0)
    outlet.send(fails.code ? fails : FAILED, true)
  }

  /** One thread for several streams, so that one that is paused blocks them all. */
  *#interleave(senders) {
    while (senders.length > 0) {
      const sender = this.#world.chance.pick(senders)
      let next
      while ((next = sender.next()).value) yield next.value
      if (next.done) senders.splice(senders.indexOf(sender), 1)
      if (senders.length > 0) yield
    }
  }

  #store(values, { outputs }, state) {
    const all = [...values, [{ shape: [1], data: [state] }]]
    const wanted = all.map((rows, at) => (outputs.includes(at) ? rows : undefined))
    return this.#world.store(wanted, [...this.#model.outputs, NUMBER], this.#model)
  }
}
