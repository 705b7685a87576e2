// A backend whose instances are actors. They compute what the reference does, in any order, and can be killed.
import assert from 'node:assert/strict'
import { lossOf } from '@consort/scheduler'
import { releaseAll } from '@consort/tensor'
import { Signal } from './actors.ts'
import { times } from './chance.ts'
import { originOf } from './gpus.ts'
import { checkIteration, ITEMS_PER_ITERATION } from './iterative.ts'
import { answerOf, calleeInputs, callsOf, digest, digestAfter } from './leaf.ts'
import { NUMBER, read, TOKENS } from './tensors.ts'

const FAILED = { code: 'INTERNAL', message: 'the model failed' }
const DIED = { code: 'INTERNAL', message: 'the worker died' }
const HOST_DIED = { code: 'INTERNAL', message: 'the host of the GPU died' }
const TIMES = [{ inputUs: 0, inferUs: 1, outputUs: 0 }]

/** The failure of a reader that finds one of `tensors` gone. */
function lossAmong(tensors) {
  const lost = tensors.find((tensor) => tensor?.block.isLost)
  return lost && lossOf(lost.block.gpuMemory)
}

/** As a reader of these GPUs does: in place if it can, and else on the host. */
function readOn(gpus, tensor, batches) {
  const { block } = tensor
  return read(tensor, batches, block.isOnGpu(gpus) ? block.gpuMemory.bytesOf(block) : block.bytes())
}

/** A paused request may go on once it has most of its memory, but the budget notices that only at its next recheck. */
function hasOutgrownPause({ isFirstStep, ticket }) {
  return isFirstStep && ticket.madeBytes > 0 && 2 * ticket.madeBytes >= ticket.group.expectedBytes
}

export class SimulatedBackend {
  /** Set in a world with GPUs. */
  placement
  /** An iterative model's requests that are to come again, by id. */
  rescheduled = new Map()
  #world
  #model
  #source
  #instances
  /** As in the real pool, instances that have got nothing ask again only after a `wake`. By what they read. */
  #declined = new Set()
  // Each job, stream, call and actor knows its instance.
  #jobs = new Set()
  #streams = new Set()
  #calls = new Set()
  #actors = []
  /** A stateful model's own, by row or by sequence. */
  #memory = new Map()
  /** The sequences that have been on its instance. */
  #sequences = new Set()
  /** By host, the streams that wait for its one thread. */
  #shared = new Map()

  constructor(world, model, places) {
    this.#world = world
    this.#model = model
    this.#instances = places.map((place) => ({ ...place, place, isUp: true, isBusy: false, idleSinceUs: 0 }))
    this.takesGpuTensors = places.some(({ reads }) => reads.length > 0)
  }

  isAlive = true
  isReady = () => true

  get capacity() {
    return this.#instances.filter(({ isUp }) => isUp).length
  }

  readsGpu(gpu) {
    return this.#instances.some(({ isUp, reads }) => isUp && reads.includes(gpu))
  }

  needsDownload(gpu) {
    return this.#instances.some(({ isUp, reads }) => !isUp || !reads.includes(gpu))
  }

  wake(source) {
    this.#source = source
    this.#declined.clear()
    this.#serve()
  }

  interrupt() {}

  /** Promise 4: work that an idle instance could take now was not announced. The end of a copy announces it. */
  checkAwake() {
    const { name, delayUs } = this.#model
    for (const instance of this.#instances) {
      const { reads, isBusy, idleSinceUs } = instance
      if (isBusy) continue
      this.placement?.checkIdle(idleSinceUs)
      if (delayUs || this.#world.gpus?.copiesUnderWay) continue
      const execution = this.#source?.take(reads)
      if (this.#world.repository.has.tightGpus && execution?.calls.some(hasOutgrownPause))
        this.#start({ execution, instance, reads, hasStarted: false })
      else
        assert(!execution && !this.#world.gpus?.copiesUnderWay, `a call waits for ${name}, which has a free instance`)
    }
  }

  /** One instance loses its access to GPUs, or gets it back. */
  toggleAccess() {
    const instance = this.#world.chance.pick(this.#instances)
    if (instance.reads.length > 0) this.#world.count('instances that lose their GPU')
    instance.reads = instance.reads.length > 0 ? [] : instance.place.reads
    for (const other of this.#instances) other.idleSinceUs = this.#world.clock.nowUs()
    if (this.#source) this.wake(this.#source)
  }

  die() {
    this.#stop(this.#instances, DIED, true)()
  }

  /** Stops the instances in that GPU's host. Callers hear once the function that it gives is called. */
  loseHost(gpu) {
    const { exposed } = this.#world.gpus
    const dead = this.#instances.filter(({ host }) => host === gpu)
    if (dead.length === 0) return () => {}
    for (const { instance, execution, hasStarted } of this.#jobs)
      if (hasStarted && dead.includes(instance)) for (const call of execution.calls) exposed.add(originOf(call))
    for (const { instance, call } of this.#streams) if (dead.includes(instance)) exposed.add(originOf(call))
    // Implicit state is in the arena, and may have a copy on the host.
    const losesState = this.#model.memory === 'own'
    if (losesState) for (const id of this.#sequences) exposed.add(id)
    return this.#stop(dead, HOST_DIED, losesState)
  }

  #stop(dead, failure, losesState) {
    const isDead = ({ instance }) => dead.includes(instance)
    const takeDead = (held) => [...held].filter((one) => isDead(one) && held.delete(one))
    const [jobs, streams, calls] = [this.#jobs, this.#streams, this.#calls].map(takeDead)
    for (const { actor } of this.#actors.filter(isDead)) actor.isDead = true
    for (const instance of dead) {
      instance.isUp = false
      this.#shared.delete(instance.host)
    }
    this.#world.hasLostState ||= losesState && this.#model.isStateful
    this.#memory.clear()
    this.rescheduled.clear()
    return () => {
      if (losesState) this.#source?.instanceLost()
      for (const { outlet } of streams) outlet.fail(failure)
      for (const { execution, hasStarted } of jobs) {
        const outcomes = execution.calls.map(() => failure)
        if (hasStarted) execution.finish(outcomes, TIMES)
        else this.#giveBack(execution)
      }
      for (const call of calls) call.abandon()
      for (const instance of dead)
        Object.assign(instance, { isUp: true, isBusy: false, idleSinceUs: this.#world.clock.nowUs() })
      if (this.#source) this.wake(this.#source)
    }
  }

  #serve() {
    const isFree = ({ isUp, isBusy, reads }) => isUp && !isBusy && !this.#declined.has(String(reads))
    for (let instance; (instance = this.#instances.find(isFree));) {
      const execution = this.#source.take(instance.reads)
      if (execution) this.#start({ execution, instance, reads: instance.reads, hasStarted: false })
      else this.#declined.add(String(instance.reads))
    }
  }

  #start(job) {
    this.placement?.checkTaken(job.execution, job.instance)
    for (const { options } of job.execution.calls) if (options.sequence) this.#sequences.add(options.sequence.id)
    job.instance.isBusy = true
    this.#jobs.add(job)
    this.#spawn(job.instance, this.#run(job))
  }

  #spawn(instance, generator) {
    if (this.#actors.length > 64) this.#actors = this.#actors.filter(({ actor }) => !actor.isDone && !actor.isDead)
    this.#actors.push({ instance, actor: this.#world.actors.spawn(generator) })
  }

  *#run(job) {
    const { execution, instance } = job
    const { actors, chance } = this.#world
    const model = this.#model
    if (execution.abandoned && chance.oneIn(2)) return this.#free(job, () => this.#giveBack(execution))
    job.hasStarted = true
    this.#checkBatch(execution.calls)
    const losses = execution.calls.map(({ inputs }) => lossAmong(inputs))
    if (model.isIterative) return yield* this.#iterate(job, losses)
    const readings = execution.calls.map((call, place) => !losses[place] && this.#read(job, call, place))
    yield* actors.dawdle(model.slowness)
    if (model.lingers && chance.oneIn(6)) yield* this.#world.sleep(chance.below(15_000))

    const answers = []
    for (const [row, reading] of readings.entries()) {
      const unread = { items: [], fails: losses[row] ?? true }
      answers.push(reading ? yield* this.#think(job, execution.calls[row], reading) : unread)
    }
    if (!model.decoupled) {
      const outcomes = answers.map(({ items, fails }, row) =>
        fails
          ? fails.code
            ? fails
            : FAILED
          : this.#store(instance, items[0], execution.calls[row], readings[row].hashes[0]),
      )
      return this.#free(job, () => execution.finish(outcomes, TIMES))
    }
    const senders = answers.map((answer, row) => this.#send(this.#open(job, row), answer))
    const shared = this.#shared.get(instance.host)
    if (model.sendsFrom === 'execute') yield* this.#interleave(senders)
    else if (model.sendsFrom === 'a thread each')
      for (const sender of senders) this.#spawn(instance, this.#interleave([sender]))
    else if (shared?.length) shared.push(...senders)
    else {
      this.#shared.set(instance.host, senders)
      this.#spawn(instance, this.#interleave(senders))
    }
    this.#free(job, () =>
      execution.finish(
        answers.map(() => undefined),
        TIMES,
      ),
    )
  }

  /** A request's first iteration works out its answer, and each sends a little of that. */
  *#iterate(job, losses) {
    const { execution, reads } = job
    const [world, model] = [this.#world, this.#model]
    const earlier = execution.calls.map(({ options }) => this.rescheduled.get(options.sequence?.id))
    const readings = execution.calls.map((call, row) => {
      const { sequence } = call.options
      // A stream that has been cancelled may have ended while this iteration was on its way.
      if (!sequence || losses[row] || (!sequence.start && !earlier[row])) return undefined
      const values = call.inputs.map((input) => readOn(reads, input, true)[0])
      const own = values.slice(0, model.inputs.length)
      const reading = { row: own, hashes: [digest(model, own, 0)], start: values[own.length].data[0] === 1 }
      if (sequence.start) earlier[row] = undefined
      checkIteration(model, call, reading, earlier[row])
      if (sequence.start) world.runs.get(call.options.id)?.push(...reading.hashes)
      return reading
    })
    if (new Set(readings.flatMap((reading) => reading?.start ?? [])).size > 1) world.count('requests that join a batch')
    yield* world.actors.dawdle(model.slowness)

    const outcomes = []
    for (const [row, reading] of readings.entries()) {
      const call = execution.calls[row]
      outcomes[row] = reading ? undefined : (losses[row] ?? FAILED)
      if (!reading) continue
      const request = earlier[row] ?? { ...reading, ...(yield* this.#think(job, call, reading)) }
      request.stream ??= this.#openIterative(job, row, request)
      outcomes[row] = yield* this.#sendSome(request)
      if (!outcomes[row] && this.#streams.has(request.stream)) execution.reschedule(row)
    }
    this.#free(job, () => execution.finish(outcomes, TIMES))
  }

  #openIterative(job, row, request) {
    const { id } = job.execution.calls[row].options.sequence
    const stream = this.#open(job, row)
    this.rescheduled.set(id, request)
    request.forget = () => {
      this.#streams.delete(stream)
      if (this.rescheduled.get(id) === request) this.rescheduled.delete(id)
      stream.changed.fire()
    }
    this.#spawn(job.instance, this.#endOnceCancelled(stream, request.forget))
    return stream
  }

  /** As a Python process does, since it may never see the request again. */
  *#endOnceCancelled(stream, forget) {
    yield* stream.changed.until(() => stream.isCancelled || !this.#streams.has(stream))
    if (!this.#streams.has(stream)) return
    this.#world.count('cancelled iterations')
    forget()
    stream.outlet.close()
  }

  /** Gives the failure that ends the request, if one does. */
  *#sendSome({ stream, items, fails, forget }) {
    const { instance, call, outlet, uncredited } = stream
    this.#world.count('iterations')
    for (let left = this.#world.chance.below(ITEMS_PER_ITERATION + 1); left > 0; left--) {
      yield
      if (!this.#streams.has(stream)) return undefined
      if (items.length === 0 && fails) return fails.code ? fails : FAILED
      if (items.length === 0) return void (forget(), outlet.close())
      const outputs = this.#store(instance, items.shift(), call)
      const isFinal = Boolean(outputs.code) || !this.#model.decoupled
      uncredited.push(outputs.code ? 0 : outputs.reduce((sum, { block }) => sum + block.byteLength, 0))
      if (isFinal) forget()
      outlet.send(outputs, isFinal)
    }
    if (uncredited.length > 0) this.#world.count('iterations with unread items')
    return undefined
  }

  #giveBack(execution) {
    this.placement?.givenBack(execution)
    execution.giveBack()
  }

  /** As real workers do, it takes more work before its callers hear. */
  #free(job, report) {
    this.#jobs.delete(job)
    Object.assign(job.instance, { isBusy: false, idleSinceUs: this.#world.clock.nowUs() })
    if (this.#world.chance.oneIn(2)) this.#serve()
    report()
    this.#serve()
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
  #read({ reads }, { inputs, options }, place) {
    const model = this.#model
    const values = inputs.map((input) => readOn(reads, input, model.maxBatchSize > 0))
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

  *#think(job, parent, { hashes, row }) {
    const model = this.#model
    const digests = []
    for (let hash of hashes) {
      const calls = callsOf(model)
        .toReversed()
        .map((number) => this.#call(job, parent, calleeInputs(model, hash, number)))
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

  #call({ execution, instance }, parent, values) {
    const world = this.#world
    const { callee, keepsOnGpu } = this.#model
    const gpus = keepsOnGpu ? times(world.repository.gpuBytes.length, (gpu) => gpu) : []
    const [unread, changed] = [[], new Signal()]
    let failure, running
    const letGo = ({ outputs, credit }) => (releaseAll(outputs), credit?.())
    const call = {
      instance,
      *readAll(take) {
        for (let isLast = false; !isLast;) {
          yield* changed.until(() => unread.length > 0 || failure)
          if (unread.length === 0) return failure
          const response = unread.shift()
          isLast = response.final
          const loss = lossAmong(response.outputs)
          if (response.outputs.some((output) => output?.block.isOnHost === false)) world.count('answers kept on a GPU')
          if (!response.flagsOnly && !loss)
            take(response.outputs.map((output) => output && readOn(gpus, output, callee.maxBatchSize > 0)))
          letGo(response)
          world.budget.recheck()
          if (loss) return loss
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
    const arenaFor = ({ datatype }) => world.gpus.arenaFor(world.chance.pick(gpus), parent, { datatype })
    const inputs = world.store(values, callee.inputs, callee, keepsOnGpu ? arenaFor : undefined)
    const outputs = [...callee.outputs.keys()]
    const request = {
      inputs,
      outputs,
      gpuOutputs: keepsOnGpu ? outputs : undefined,
      options: world.options('script', { origin: originOf(parent) }),
      isUnowned: false,
    }
    const listener = {
      respond: (response) => (unread.push(response), changed.fire()),
      fail: ({ code, message }) => ((failure = { code, message }), changed.fire()),
    }
    if (inputs.code) failure = inputs
    else running = execution.call(keepsOnGpu ? world.servables.get(callee) : world.forHost(callee), request, listener)
    return call
  }

  #open({ execution, instance }, row) {
    const { isIterative } = this.#model
    const stream = {
      instance,
      call: execution.calls[row],
      window: execution.windowOf(row),
      uncredited: [],
      changed: new Signal(),
      isCancelled: false,
    }
    this.#streams.add(stream)
    stream.outlet = execution.open(row, {
      credit() {
        assert(stream.uncredited.shift() !== undefined, 'a credit came for nothing')
        stream.changed.fire()
      },
      cancel() {
        stream.isCancelled = true
        if (isIterative) stream.changed.fire()
      },
    })
    return stream
  }

  /** Yields what `send` would block on, or nothing between items. */
  *#send(stream, { items, fails }) {
    const { instance, call, outlet, window, uncredited, changed } = stream
    const rides = !fails && this.#world.chance.oneIn(2)
    const hasRoom = () => uncredited.length < window.items && uncredited.reduce((a, b) => a + b, 0) <= window.bytes
    for (const [at, item] of items.entries()) {
      if (stream.isCancelled && at % 4 === 3) break
      const outputs = this.#store(instance, item, call)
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

  #store({ reads }, values, call, state) {
    const { gpus, chance } = this.#world
    const { ignoresHints, isCached } = this.#model
    const all = [...values, [{ shape: [1], data: [state] }]]
    const wanted = all.map((rows, at) => (call.outputs.includes(at) ? rows : undefined))
    const arenaFor = ({ datatype }, at) => {
      const isHinted = call.gpuOutputs?.includes(at) ?? false
      const gpu = (ignoresHints ? chance.oneIn(2) : isHinted) ? chance.pick(reads) : undefined
      if (ignoresHints && isHinted && gpu === undefined) this.#world.count('ignored hints')
      return gpus.arenaFor(gpu, call, { datatype, isHinted, stateOf: at === values.length ? this : undefined })
    }
    const outputs = this.#world.store(wanted, [...this.#model.outputs, NUMBER], this.#model, gpus && arenaFor)
    if (isCached && !outputs.code) gpus.noteReader(outputs)
    if (outputs[values.length]?.block.gpuMemory) this.#world.count('states on a GPU')
    return outputs
  }
}
