// A client sends a few requests, perhaps as a sequence, and afterwards holds what it got against the reference.
import assert from 'node:assert/strict'
import { fitsDims, releaseAll } from '@consort/tensor'
import { Signal } from './actors.ts'
import { times } from './chance.ts'
import { judge, mayOverflow } from './judge.ts'
import { Reference } from './reference.ts'
import { read, rowOf } from './tensors.ts'

/** The most that a reader which has stopped is sent: a stream's items, and a window. */
const mostUnread = (budget) => Math.min(1024, budget.limitBytes / 16 / 1024) + 1

export class Client {
  requests = []
  isDone = false
  #world
  #name
  #changed = new Signal()
  /** It breaks the rules of sequences, so only their order is checked. */
  #isWild
  #hasCancelled = false
  #restingSinceUs = 0

  constructor(world, name) {
    this.#world = world
    this.#name = name
    this.#isWild = world.repository.has.sequences && world.chance.oneIn(10)
  }

  *run() {
    const { chance, actors, repository } = this.#world
    const choose = () => {
      const model = chance.pick(chance.oneIn(5) ? repository.models : repository.models.filter(({ steps }) => steps))
      const all = [...model.outputs.keys()]
      return { model, wanted: chance.oneIn(3) ? [chance.pick(all)] : all }
    }
    const target = choose()
    const { solitude } = repository.has
    const pipelines = !solitude && chance.oneIn(2)
    let isOpen = false
    for (let left = chance.between(1, 6); left > 0; left--) {
      yield* actors.dawdle(pipelines ? 2 : 20)
      const start = this.#isWild ? chance.oneIn(2) : !isOpen || chance.oneIn(10)
      const end = chance.oneIn(left === 1 ? 1 : 5) && !chance.oneIn(10)
      isOpen = !end
      const { model, wanted } = this.#isWild ? choose() : target
      const request = this.#send(model, wanted, model.isStateful ? { id: this.#name, start, end } : undefined)
      if (!pipelines) yield* this.#changed.until(() => (solitude ? request.hasEnded : request.isAnswered))
    }
    yield* this.#changed.until(() => this.requests.every(({ hasEnded, unread }) => hasEnded && unread.length === 0))
    this.isDone = true
  }

  /** Promises 1 and 2. Once a request of a sequence has failed, the state behind the later ones is not defined. */
  check() {
    const states = new Map()
    for (const request of this.requests) {
      const { id, model, inputs, wanted, sequence, failure, ticket } = request
      assert.equal(ticket?.waits ?? 0, 0, `request ${id} still counts as waiting`)
      if (sequence && (this.#isWild || (request.mayHaveIdled && !sequence.start))) return
      if (sequence?.start) states.clear()
      judge(this.#world, request, new Reference(model, inputs, wanted, states), failure && this.#isExcused(request))
      if (failure && sequence) return
    }
  }

  #isExcused({ id, failure: { code, message }, isAlone, isCancelled, model, sequence, timeoutUs }) {
    const { has } = this.#world.repository
    const isExposed = [id, this.#name].some((owner) => this.#world.gpus?.exposed.has(owner))
    if (code === 'CANCELLED')
      return (
        isCancelled || (sequence && (this.#hasCancelled || this.requests.some((other) => other.failure?.code !== code)))
      )
    if (/Exceeds maximum queue size/.test(message)) return isAlone ? mayOverflow(model, message) : has.queueLimits
    if (/--memory-budget/.test(message)) return has.tightBudget
    if (/--gpu-memory-budget/.test(message)) return has.tightGpus
    if (/GPU.* died$/.test(message) || (/held it died$/.test(message) && !has.deaths)) return isExposed
    if (/timeout/.test(message)) return timeoutUs > 0 || (sequence && has.timeouts)
    return /must specify the START/.test(message) ? this.#world.hasLostState : / died$/.test(message) && has.deaths
  }

  #send(model, wanted, sequence) {
    const world = this.#world
    const { chance, budget, actors, clock, repository } = world
    const id = `${this.#name}.${this.requests.length}`
    const inputs = this.#inputsFor(model)
    const timeoutUs = repository.has.timeouts && chance.oneIn(4) ? 500 : 0
    const request = { id, model, wanted, sequence, inputs, timeoutUs, items: [], unread: [] }
    request.mayHaveIdled =
      this.requests.every(({ isSettled }) => isSettled) && clock.nowUs() - this.#restingSinceUs >= repository.idleUs
    // The calls that an earlier request's scripts made can outlive it, and still take room in a queue.
    request.isAlone = repository.has.solitude && budget.openRequests === 0
    this.requests.push(request)
    world.runs.set(id, [])

    const caller = this.#caller(request)
    const listener = this.#listener(request)
    const group = world.groups.get(model)
    const refusal = budget.refusal(8192) ?? (world.gpus && budget.refusalIn(group, model.name, 8192))
    if (refusal?.message.includes('GPU')) world.gpus.checkHeldBack(group, 3 / 4, 'refusals for a GPU')
    if (refusal) return (listener.fail(), caller.fail(refusal), caller.end(), request)
    request.ticket = budget.open({ waitsFor: () => submitted.waitsFor() }, group, 0)
    const call = {
      ticket: request.ticket,
      options: world.options(id, { sequence, timeoutUs }),
      inputs: world.store(inputs, model.inputs, model),
      outputs: wanted,
      isFirstStep: true,
      isFromScript: false,
      isPaced: false,
      onward: [],
      caller,
    }
    const submitted = world.submit(model, call, listener)
    actors.spawn(this.#read(request))
    if (repository.has.cancellations && chance.oneIn(6)) actors.spawn(this.#cancel(request, submitted))
    return request
  }

  /** Many rows or long lists, but not both, and neither if each is costly. Only an ensemble skips zero rows. */
  #inputsFor({ inputs, maxBatchSize, isStateful, steps, cost }) {
    const { chance, repository } = this.#world
    const many = cost <= 40 && chance.oneIn(4) ? 24 : 0
    let [rows, length] = [chance.pick([steps ? 0 : 1, 1, 1, 1, 2, 3, 5]), chance.below(7)]
    if (many && chance.oneIn(2)) [rows, length] = [many, length % 3]
    else if (many) [rows, length] = [Math.min(rows, 1), many]
    rows =
      isStateful || maxBatchSize === 0 || !repository.has.rows ? 1 : Math.min(rows, maxBatchSize, cost > 150 ? 2 : rows)
    const lengths = [length, chance.below(3)]
    return inputs.map((type) => times(rows, () => rowOf(type, chance.below(2 ** 24), lengths)))
  }

  /** Hears the model itself, whose outputs may have yet to be downloaded. */
  #listener(request) {
    const world = this.#world
    const settle = () => {
      request.isSettled = true
      this.#restingSinceUs = world.clock.nowUs()
    }
    const respond = ({ final, flagsOnly }) => {
      assert(!flagsOnly || request.lastItemAt !== world.moment, 'the final flag could have ridden on the last item')
      request.lastItemAt = world.moment
      if (final) settle()
    }
    return { respond, fail: settle }
  }

  #caller(request) {
    const { model, wanted } = request
    const { budget } = this.#world
    const hear = (isLast) => {
      assert(!request.isAnswered, `request ${request.id} was answered twice`)
      request.isAnswered = isLast
      this.#changed.fire()
    }
    return {
      respond: (response) => {
        hear(response.final)
        if (!response.flagsOnly)
          request.items.push(wanted.map((at) => response.outputs[at] && this.#rowsOf(response.outputs[at], model, at)))
        assert(
          request.unread.push(response) <= mostUnread(budget),
          `request ${request.id} has too many unread responses`,
        )
      },
      fail(failure) {
        hear(true)
        request.failure = failure
      },
      end: () => {
        assert(request.isAnswered && !request.hasEnded, `request ${request.id} ended twice, or with no answer`)
        request.hasEnded = true
        if (request.ticket) budget.release(request.ticket)
        this.#changed.fire()
      },
    }
  }

  #rowsOf(tensor, { name, maxBatchSize, outputs }, at) {
    const fits = fitsDims(tensor.shape, outputs[at].dims, maxBatchSize > 0 ? 1 : 0)
    assert(fits && tensor.datatype === outputs[at].datatype, `${name} gave ${tensor.datatype} [${tensor.shape}]`)
    return read(tensor, maxBatchSize > 0)
  }

  *#read(request) {
    const { actors, budget, chance } = this.#world
    const slowness = chance.pick([0, 0, 3, 30])
    for (;;) {
      yield* this.#changed.until(() => request.unread.length > 0 || request.isAnswered)
      if (request.unread.length === 0) return this.#changed.fire()
      yield
      yield* actors.dawdle(slowness)
      const { outputs, credit } = request.unread.shift()
      releaseAll(outputs)
      credit?.()
      budget.recheck()
    }
  }

  *#cancel(request, submitted) {
    yield* this.#world.actors.dawdle(30)
    this.#hasCancelled = request.isCancelled = true
    submitted.cancel()
    assert(request.isAnswered, `request ${request.id} goes on after its cancellation`)
  }
}
