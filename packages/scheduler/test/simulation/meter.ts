import assert from 'node:assert/strict'
import { isStreamed, stepsInSequence } from './graph.ts'

/** Enough rows to fill a batch for every instance behind `model`, and as many again. */
function mostPieces({ steps, count, maxBatchSize }) {
  return steps ? steps.reduce((sum, { model }) => sum + mostPieces(model), 0) : 2 * count * Math.max(maxBatchSize, 1)
}

export function withSubmit(servable, submit) {
  return {
    config: servable.config,
    statistics: servable.statistics,
    isReady: () => servable.isReady(),
    statefulFor: (outputs) => servable.statefulFor(outputs),
    takesOnGpu: (input) => servable.takesOnGpu(input),
    callsToFill: (rows) => servable.callsToFill?.(rows),
    submit,
  }
}

/** Stands between an ensemble and its steps' models, and checks what passes against the limits and against promise 4. */
export class StepMeter {
  ensemble
  /** By step. */
  #outstanding = []
  #running = new Set()
  /** By request id, the last call that it has made to the ensemble. */
  #runs = new Map()

  constructor(ensemble, servables) {
    this.ensemble = ensemble
    this.steps = servables.map((servable, at) =>
      withSubmit(servable, (call) => servable.submit({ ...call, caller: this.#watch(at, call) })),
    )
  }

  /** Gives each call to the ensemble a record of its steps, which travels in its options. */
  around(servable) {
    return withSubmit(servable, (call) => {
      const rows = this.ensemble.maxBatchSize > 0 ? call.inputs[0].shape[0] : 1
      const run = { rows, counts: this.ensemble.steps.map(() => ({ called: 0, answered: 0, outstanding: 0 })) }
      this.#runs.set(call.options.id, run)
      return servable.submit({ ...call, options: { ...call.options, run } })
    })
  }

  /** For a request that has not failed, with memory to spare: every step has been called for all that it can be. */
  checkEager(id, wanted) {
    const { steps, outputNames, limit } = this.ensemble
    const run = this.#runs.get(id)
    if (!run?.hasStarted || run.hasFailed || run.counts.some(({ answered }) => answered >= 64)) return
    const needed = stepsInSequence(
      steps,
      wanted.map((at) => outputNames[at]),
    )
    const isOneCall = (step) => run.rows > 0 && step.conditions.length === 0 && !this.#isCut(step, run)
    for (const step of needed.filter(isOneCall)) {
      const { number, model, inputs, stream } = step
      const writers = inputs.map(({ name }) => steps.find(({ outputs }) => outputs.includes(name)))
      if (!writers.every((writer) => !writer || isOneCall(writer))) continue
      // Such an output comes with only some of its writer's responses.
      const comesOnce = (writer, at) =>
        writer?.model.decoupled && !isStreamed(writer.model, writer.outputs.indexOf(inputs[at].name))
      if (writers.some(comesOnce)) continue
      const answered = writers.map((writer) => (writer ? run.counts[writer.number - 1].answered : 1))
      const isKnown = stream === 0 || (!limit && new Set(writers).size === 1)
      const isFree = !model.isStateful && !(stream > 0 && model.decoupled)
      if (isKnown && isFree) {
        assert.equal(run.counts[number - 1].called, Math.min(...answered), `${model.name} waits for nothing`)
      }
    }
  }

  #isCut({ mode, model }, { rows }) {
    return mode !== 'whole' || rows > Math.max(model.maxBatchSize, 1)
  }

  #watch(at, { caller, options: { run } }) {
    const { name, limit, steps } = this.ensemble
    const [step, count] = [steps[at], run.counts[at]]
    const move = (by) => {
      count.outstanding += by
      this.#outstanding[at] = (this.#outstanding[at] ?? 0) + by * (this.#isCut(step, run) ? 1 / pieces : 1)
      if (run.counts.some(({ outstanding }) => outstanding > 0)) this.#running.add(run)
      else this.#running.delete(run)
    }
    // All the pieces of a step share one permit.
    const pieces = mostPieces(step.model)
    run.hasStarted = true
    count.called++
    move(1)
    assert(step.stream > 0 || count.outstanding <= pieces, `step ${at + 1} of ${name} has over ${pieces} pieces out`)
    assert(
      !limit || this.#outstanding[at] < limit + 1e-6,
      `step ${at + 1} of ${name} has more than ${limit} outstanding`,
    )
    assert(!limit || this.#running.size <= limit, `${name} runs more than ${limit} requests`)
    return {
      reader: caller.reader,
      canWait: () => caller.canWait(),
      respond(response) {
        if (!response.flagsOnly) count.answered++
        caller.respond(response)
      },
      fail(failure) {
        run.hasFailed = true
        caller.fail(failure)
      },
      end() {
        move(-1)
        caller.end()
      },
    }
  }
}
