// A naive client that calls an ensemble's steps one by one, row by row and slice by slice.
import { times } from './chance.ts'
import { isStreamed, namesRead, stepsFor, stepsInSequence } from './graph.ts'
import { answerOf, calleeInputs, callsOf, digest, digestAfter } from './leaf.ts'
import { isEven, slicesOf, stack } from './tensors.ts'

/** What one request should give. A tensor is a list of rows, with a gap for each that was skipped or has failed. */
export class Reference {
  items = []
  /** Each is a place such as "step 2, slice 0, step 1", and a cause. It goes on past one, as any may be met first. */
  failures = []
  /** How often a model ran on each digest. */
  runs = new Map()
  /** The rules that it has used. */
  met = new Set()
  /** Whether rows of one tensor had different shapes, which fails the request if they travel together. */
  isUneven = false
  /** Whether they differed only behind an axis of 0, where a step that did not run leaves the sizes open. */
  isVague = false
  #shapes = new Map()
  #states
  #name
  /** The request's row that it is working on. */
  #row

  /** `states` is one sequence's, by model. */
  constructor(model, inputs, wanted, states) {
    this.#states = states
    this.#name = model.name
    for (const item of this.#call(model, inputs, wanted, [])) {
      const outputs = wanted.map((at) => item[at])
      if (this.failures.length === 0 && !outputs.every((rows) => !rows || this.#isEven(rows))) this.#fail([], 'shapes')
      if (this.failures.length > 0) break
      this.items.push(outputs)
    }
  }

  #call(model, inputs, wanted, place) {
    if (model.steps) return this.#ensemble(model, inputs, wanted, place)
    if (inputs[0].length > 0) return this.#leaf(model, inputs, place)
    return model.decoupled ? [] : [model.outputs.map(() => [])]
  }

  *#leaf(model, inputs, place) {
    const failed = this.failures.length
    const rows = inputs[0].map((_, at) => inputs.map((input) => input[at]))
    const hashes = rows.map((row) => {
      let hash = digest(model, row, this.#states.get(model) ?? 0)
      if (model.memories.length > 0) this.#states.set(model, hash)
      this.runs.set(hash, (this.runs.get(hash) ?? 0) + 1)
      for (const request of callsOf(model).map((number) => calleeInputs(model, hash, number))) {
        for (const item of this.#call(model.callee, request, [...model.callee.outputs.keys()], place)) {
          if (this.failures.length === failed) hash = digestAfter(model, hash, item)
        }
      }
      return hash
    })
    if (this.failures.length > failed) return
    const { items, fails } = answerOf(model, hashes, rows[0])
    yield* items
    if (fails) this.#fail(place, 'model')
  }

  /** What is not streamed goes with the first response, which comes even if no item does. */
  *#ensemble({ steps, inputNames, outputNames, outputStreams }, inputs, wanted, place) {
    const failed = this.failures.length
    const names = wanted.map((at) => outputNames[at])
    const needed = stepsInSequence(steps, names)
    if (needed.length > stepsFor(steps, names).length) this.met.add('stateful steps that no output needs')
    const isStreaming = wanted.some((at) => outputStreams[at])
    const values = Object.fromEntries(inputNames.map((name, at) => [name, inputs[at]]))
    const isMixed = new Set(wanted.map((at) => outputStreams[at])).size > 1
    const responseOf = (values, isFirst) =>
      outputNames.map((name, at) => (wanted.includes(at) && (isFirst || outputStreams[at]) ? values[name] : undefined))
    let count = 0
    for (const item of this.#stream(needed, 0, values, inputs[0].length, place)) {
      if (this.failures.length > failed) return
      if (isStreaming) yield responseOf(item, count++ === 0)
    }
    if (!isStreaming && this.failures.length === failed) yield responseOf(values, true)
    if (!isMixed || this.failures.length > failed) return
    this.met.add(count === 0 ? 'one-shot outputs with no item' : 'one-shot outputs')
    if (count === 0) yield responseOf(values, true).map((rows, at) => (outputStreams[at] ? undefined : rows))
  }

  *#stream(steps, stream, values, count, place) {
    const own = steps.filter((step) => step.stream === stream)
    const producer = own.find(({ model, wanted }) => wanted.some((at) => isStreamed(model, at)))
    const late = new Set(producer?.wanted.map((at) => producer.outputs[at]))
    // Those that wait for a one-shot output of the producer.
    const after = []
    for (const step of own) {
      if (!namesRead(step).some((name) => late.has(name))) continue
      after.push(step)
      for (const name of step.outputs) late.add(name)
    }
    const run = (step) => this.#step(step, values, count, [...place, `step ${step.number}`])
    if (count === 0) this.met.add('zero rows')
    for (const step of own) {
      if (step.joinsStream) this.met.add('one-shot tensors in streams')
      if (step !== producer && !after.includes(step)) run(step)
    }
    if (!producer) return yield values
    const inputs = producer.inputs.map(({ name }) => values[name])
    if (!inputs.every((rows) => rows.filter(Boolean).length === count)) return
    const streamed = producer.wanted.filter((at) => isStreamed(producer.model, at))
    let once = producer.wanted.filter((at) => !streamed.includes(at))
    for (const item of this.#call(producer.model, inputs, producer.wanted, [...place, `step ${producer.number}`])) {
      for (const at of once) values[producer.outputs[at]] = item[at]
      if (once.length > 0) this.met.add('one-shot outputs of nested streams')
      if (once.length > 0) after.forEach(run)
      once = []
      if (!streamed.some((at) => item[at])) continue
      const written = Object.fromEntries(streamed.map((at) => [producer.outputs[at], item[at]]))
      yield* this.#stream(steps, stream + 1, { ...values, ...written }, count, place)
    }
  }

  #step(step, values, count, place) {
    const { model, inputs, outputs, wanted, flag, runsIf, otherwise } = step
    const results = times(count, (at) => {
      if (step.owner === this.#name) this.#row = at
      const row = inputs.map(({ name }) => values[name][at])
      if (flag && values[flag][at]?.data[0] !== runsIf) return void this.met.add(runsIf ? 'when' : 'unless')
      if (!row.every(Boolean)) return void this.met.add('inherited conditions')
      return step.mode === 'whole' ? this.#once(model, row, wanted, place) : this.#each(step, row, place)
    })
    const ran = results.filter(Boolean).length
    if (step.mode === 'whole' && ran > Math.max(model.maxBatchSize, 1)) this.met.add('split steps')
    if (ran > 0 && ran < count) this.met.add(step.mode === 'for_each' ? 'for_each on some rows' : 'some rows')
    if (ran > 0 && step.conditions.length > 1) this.met.add('cascades')
    for (const at of wanted) {
      const [others = [], filler = []] = [values[outputs[at]], values[otherwise[at]]]
      const rows = (values[outputs[at]] = times(count, (row) => results[row]?.[at] ?? others[row] ?? filler[row]))
      if (ran > 0 && others.some(Boolean)) this.met.add('merges')
      if (ran > 0 && ran < filler.length) this.met.add('otherwise')
      this.#noteShapes(`${step.owner} ${outputs[at]}`, rows.filter(Boolean))
    }
  }

  /** One row in and one row out, or undefined. */
  #once(model, row, wanted, place) {
    const inputs = row.map((input) => [input])
    const [item] = [...this.#call(model, inputs, wanted, place)]
    return item?.map((rows) => rows?.[0])
  }

  /** A list that a model takes as its batch is cut as `for_each` would cut it. */
  #each({ model, inputs, wanted, mode }, row, place) {
    const slices = inputs.map(({ isSliced }, at) => isSliced && slicesOf(row[at]))
    const { length } = slices.find(Boolean)
    if (slices.some((own) => own && own.length !== length)) return this.#fail(place, 'lengths')
    const results = times(length, (index) => {
      const own = row.map((whole, at) => slices[at]?.[index] ?? whole)
      const fitted = own.map(({ shape, data }) => ({ shape: shape.length > 0 ? shape : [1], data }))
      return this.#once(model, fitted, wanted, mode === 'for_each' ? [...place, `slice ${index}`] : place)
    })
    const good = results.filter(Boolean)
    const columns = model.outputs.map((_, at) => wanted.includes(at) && good.map((result) => result[at]))
    if (columns.some((column) => column && !this.#isEven(column))) return this.#fail(place, 'shapes')
    if (good.length < length) return undefined
    this.met.add(`${mode} of ${length > 1 ? 'many' : length}`)
    if (mode === 'for_each' && length > 1) {
      this.met.add(`for_each over ${model.steps ? 'ensembles' : model.maxBatchSize ? 'batches' : 'single rows'}`)
      if (slices.includes(false)) this.met.add('repeated inputs')
      if (slices.some((own) => own?.[0]?.shape.length === 0)) this.met.add('scalar slices')
      if (slices.some((own, at) => own && model.inputs[at].datatype === 'BYTES')) this.met.add('slices of BYTES')
    }
    return columns.map((column, at) => column && stack(column, model.outputs[at]))
  }

  #noteShapes(tensor, rows) {
    if (rows.length === 0) return
    if (!this.#shapes.has(tensor)) this.#shapes.set(tensor, rows[0])
    this.#isEven([this.#shapes.get(tensor), ...rows])
  }

  #isEven(rows) {
    if (isEven(rows)) return true
    this.isUneven = true
    this.isVague ||= rows.every(({ data }) => data.length === 0)
    return false
  }

  #fail(place, cause) {
    this.failures.push({ place: place.join(', '), row: this.#row, cause })
  }
}
