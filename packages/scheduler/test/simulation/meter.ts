import assert from 'node:assert/strict'
import { stepsFor } from './repository.ts'

/** Stands between an ensemble and its steps' models, and checks what passes against the limit and against promise 4. */
export class StepMeter {
  ensemble
  #outstanding = []
  #byTicket = new Map()
  /** By request id, how often each step has been called and has answered. */
  #counts = new Map()

  constructor(ensemble, servables) {
    this.ensemble = ensemble
    this.steps = servables.map((servable, at) => ({
      config: servable.config,
      statistics: servable.statistics,
      isReady: () => servable.isReady(),
      statefulFor: (outputs) => servable.statefulFor(outputs),
      submit: (call) => servable.submit({ ...call, caller: this.#watch(at, call) }),
    }))
  }

  /** For a request that has not failed, with memory to spare: every step has been called for all that it can be. */
  checkEager(id, wanted) {
    const { steps, outputNames, limit } = this.ensemble
    const counts = this.#counts.get(id)
    if (!counts || counts.some(({ hasFailed }) => hasFailed)) return
    const needed = stepsFor(
      steps,
      wanted.map((at) => outputNames[at]),
    )
    const writerOf = (name) => steps.findIndex(({ outputs }) => outputs.includes(name))
    let isStreamed = false
    for (const { model, inputs, outputs } of needed) {
      const answered = inputs.map((name) => counts[writerOf(name)]?.answered ?? 1)
      const isKnown = !isStreamed || (!limit && new Set(inputs.map(writerOf)).size === 1)
      const isFree = !model.isStateful && !(isStreamed && model.decoupled)
      if (isKnown && isFree && counts.every(({ answered }) => answered < 64)) {
        assert.equal(counts[writerOf(outputs[0])].called, Math.min(...answered), `${model.name} waits for nothing`)
      }
      isStreamed ||= model.decoupled
    }
  }

  #watch(at, { caller, ticket, options }) {
    const { name, limit, steps } = this.ensemble
    if (!this.#counts.has(options.id))
      this.#counts.set(
        options.id,
        steps.map(() => ({ called: 0, answered: 0 })),
      )
    const count = this.#counts.get(options.id)[at]
    count.called++
    this.#outstanding[at] = (this.#outstanding[at] ?? 0) + 1
    this.#byTicket.set(ticket, (this.#byTicket.get(ticket) ?? 0) + 1)
    assert(!limit || this.#outstanding[at] <= limit, `step ${at + 1} of ${name} has more than ${limit} outstanding`)
    assert(!limit || this.#byTicket.size <= limit, `${name} runs more than ${limit} requests`)
    return {
      reader: caller.reader,
      canWait: () => caller.canWait(),
      respond(response) {
        if (!response.flagsOnly) count.answered++
        caller.respond(response)
      },
      fail(failure) {
        count.hasFailed = true
        caller.fail(failure)
      },
      end: () => {
        this.#outstanding[at]--
        const left = this.#byTicket.get(ticket) - 1
        if (left === 0) this.#byTicket.delete(ticket)
        else this.#byTicket.set(ticket, left)
        caller.end()
      },
    }
  }
}
