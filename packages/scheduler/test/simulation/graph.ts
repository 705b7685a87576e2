// A random ensemble. A tensor's `conditions` are the flags that its rows have passed, as "flag" or "!flag".
import { FLAG, isSame, listOf } from './tensors.ts'

const MOST_COST = 500
/** What a list is taken to multiply the cost by. */
const SLICES = 6

const flagOf = (condition) => condition.replace('!', '')
const isWithin = (some, all) => some.every((condition) => all.includes(condition))

export function randomEnsemble(chance, has, earlier) {
  for (;;) {
    const graph = new Graph(chance, has, earlier)
    for (let left = chance.between(1, has.rows ? 4 : 6); left > 0; left--) graph.grow()
    if (graph.steps.length > 0) return graph.finish()
  }
}

/** The steps that lead to `names`, in order, each with the indices of its outputs that are `wanted`. */
export function stepsFor(steps, names) {
  const needed = new Set(names)
  const kept = []
  for (const step of steps.toReversed()) {
    const wanted = [...step.outputs.keys()].filter((at) => step.outputs[at] && needed.has(step.outputs[at]))
    if (wanted.length === 0) continue
    kept.unshift({ ...step, wanted })
    for (const name of namesRead(kept[0])) needed.add(name)
  }
  return kept
}

/** Those steps, and the stateful ones, which a request of a sequence always runs. */
export function stepsInSequence(steps, names) {
  const needed = stepsFor(steps, names).map(({ number }) => number)
  const others = steps.filter(({ number, model }) => model.isStateful && !needed.includes(number))
  return stepsFor(steps, [...names, ...others.map(({ outputs }) => outputs.find(Boolean))])
}

export const isStreamed = (model, output) => model.decoupled && model.outputStreams?.[output] !== 0

export function namesRead({ inputs, flag, otherwise, wanted }) {
  return [...inputs.map(({ name }) => name), flag, ...wanted.map((at) => otherwise[at])].filter(Boolean)
}

class Graph {
  steps = []
  #tensors = []
  #named = 0
  #chance
  #has
  #models
  #maxBatchSize

  constructor(chance, has, models) {
    this.#chance = chance
    this.#has = has
    this.#models = models
    this.#maxBatchSize = has.rows ? chance.pick([0, 0, 1, 2, 4, 32, 32]) : 1
  }

  grow() {
    const isCovered = this.#has.conditions && this.#chance.oneIn(2) && this.#try(() => this.#merge([]))
    if (!isCovered) this.#try(() => this.#step([]))
  }

  finish() {
    const written = this.#tensors.filter(({ isInput, conditions }) => !isInput && conditions.length === 0)
    const last = written.at(-1)
    const outputs = [
      ...new Set([last, this.#chance.pick(written.filter(({ stream }) => [0, last.stream].includes(stream)))]),
    ]
    const outputNames = outputs.map(({ name }) => name)
    const steps = stepsFor(this.steps, outputNames).map((step, at) => ({
      ...step,
      number: at + 1,
      outputs: step.outputs.map((name, at) => (step.wanted.includes(at) ? name : undefined)),
    }))
    const inputs = this.#tensors.filter(({ isInput, name }) => isInput && steps.flatMap(namesRead).includes(name))
    return {
      steps,
      maxBatchSize: this.#maxBatchSize,
      inputs: inputs.map(({ type }) => type),
      outputs: outputs.map(({ type }) => type),
      inputNames: inputs.map(({ name }) => name),
      outputNames,
      outputStreams: outputs.map(({ stream }) => stream),
      decoupled: steps.some(({ model }) => model.decoupled),
      isStateful: steps.some(({ model }) => model.isStateful),
      limit: this.#chance.pick([0, 0, 1, 2, 4]),
      memories: steps.flatMap(({ model }) => model.memories),
      fanOut: this.#fanOut,
      cost: this.#cost,
    }
  }

  get #stream() {
    return this.steps.filter(({ model }) => model.decoupled).length
  }

  get #fanOut() {
    return this.steps.reduce((product, { model }) => product * model.fanOut, 1)
  }

  get #cost() {
    return this.steps.reduce((sum, { cost }) => sum + cost, 0)
  }

  /** Choices may lead nowhere, and are then undone. */
  #try(add) {
    const [steps, tensors] = [this.steps.length, this.#tensors.length]
    for (let left = 8; left > 0; left--) {
      if (add()) return true
      this.steps.length = steps
      this.#tensors.length = tensors
    }
    return false
  }

  /** Adds a tensor that has the rows of `conditions`, and that several steps write, or one with `otherwise`. */
  #merge(conditions) {
    const [target, first] = [{ name: `t${this.#named++}` }, this.steps.length]
    if (!this.#cover(conditions, target)) return false
    const writers = this.steps.slice(first).filter(({ outputs }) => outputs.includes(target.name))
    const stream = Math.max(...writers.map((step) => step.stream))
    return this.#tensors.push({ ...target, conditions, stream, origin: target.name, form: 'merged' })
  }

  #cover(conditions, target) {
    const chance = this.#chance
    const [one, other] = this.#sidesOf(conditions)
    if (chance.oneIn(3)) {
      const chosen = chance.oneIn(4) ? this.#sidesOf(one)[0] : one
      return this.#write(chosen, target) && this.#fill(conditions, target)
    }
    const write = (side) => (side.length < 3 && chance.oneIn(5) ? this.#cover(side, target) : this.#write(side, target))
    return write(one) && write(other)
  }

  /** Divides rows by a flag that they have not met yet. */
  #sidesOf(conditions) {
    const chance = this.#chance
    if (conditions.length > 0 || chance.oneIn(2)) {
      this.#try(() => this.#step(conditions) && isSame(this.#tensors.at(-1).type, FLAG))
    }
    const { name } = this.#choose(FLAG, conditions, ({ name }) => !conditions.map(flagOf).includes(name))
    const sides = [name, `!${name}`].map((condition) => [...conditions, condition])
    return chance.oneIn(2) ? sides : sides.reverse()
  }

  /** Often after another step on the same rows, for this one to inherit them from. */
  #write(conditions, target) {
    const chance = this.#chance
    if (chance.oneIn(2))
      this.#try(() => (conditions.length < 2 && chance.oneIn(6) ? this.#merge(conditions) : this.#step(conditions)))
    return this.#try(() => this.#step(conditions, target))
  }

  /** A step with a flag fills only what that flag skips. One with none fills all that it does not inherit. */
  #fill(conditions, target) {
    const step = this.steps.at(-1)
    if (step.flag && step.conditions.length > conditions.length + 1) return false
    const fits = (tensor) => isWithin(conditions, tensor.conditions) && tensor.stream <= step.stream
    const filler = this.#choose(target.type, conditions, (tensor) => fits(tensor) && tensor.form !== 'rows')
    step.otherwise[step.outputs.indexOf(target.name)] = filler.name
    return fits(filler)
  }

  /**
   * Adds a step that runs on just the rows of `conditions`. Its model takes a row "whole", or a slice by "for_each", or in
   * an ensemble that does not batch, the slices of lists as its "rows".
   */
  #step(conditions, target) {
    const chance = this.#chance
    const model = chance.pick(this.#models)
    const mode = chance.pick(this.#modesOf(model, conditions, target))
    const cost = this.#fanOut * model.cost * (mode === 'whole' ? 1 : SLICES)
    const isRemembered = this.steps.some((step) => step.model.memories.some((id) => model.memories.includes(id)))
    if (!mode || isRemembered || this.#cost + cost > MOST_COST) return false
    const types = model.outputs.map((type) => (mode === 'whole' ? type : listOf(type)))
    const targetAt = target ? types.findIndex((type) => isSame(type, target.type ?? type)) : -1
    if ((target && targetAt === -1) || [...types, ...model.inputs].some(({ dims }) => dims.length > 3)) return false

    const inputs = this.#inputsOf(model, mode, conditions)
    const inherited = inputs.flatMap((input) => input.conditions)
    const own = isWithin(conditions, inherited) && !chance.oneIn(4) ? undefined : conditions.at(-1)
    const flag = own && this.#tensors.find(({ name }) => name === flagOf(own))
    const streams = [...inputs, ...(flag ? [flag] : [])].map(({ stream }) => stream)
    const stream = Math.max(...streams)
    if (!isWithin(conditions, [...inherited, own, ...(flag?.conditions ?? [])])) return false
    if (model.decoupled && stream < this.#stream) return false

    const step = { owner: this.#has.name, model, mode, inputs, conditions, stream, cost, otherwise: [] }
    const origin = inputs.find(({ isSliced }) => isSliced)?.origin ?? `t${this.#named}`
    const form = mode === 'rows' ? 'rows' : mode === 'whole' && model.maxBatchSize > 0 ? 'batch of one' : 'plain'
    const outputs = types.map((type, at) => {
      if (at === targetAt) return Object.assign(target, { type }).name
      const name = `t${this.#named++}`
      this.#tensors.push({ name, type, conditions, stream: stream + Number(isStreamed(model, at)), origin, form })
      return name
    })
    const joinsStream = Math.min(...streams) < stream
    return this.steps.push({ ...step, outputs, joinsStream, flag: flag?.name, runsIf: Number(own === flag?.name) })
  }

  #modesOf({ decoupled, isStateful, maxBatchSize }, conditions, target) {
    const own = this.#maxBatchSize
    if (decoupled || isStateful)
      return conditions.length === 0 && own <= (isStateful ? Math.min(maxBatchSize, 1) : maxBatchSize) ? ['whole'] : []
    if (!this.#has.rows) return ['whole']
    if (own > 0) return maxBatchSize > 0 ? ['whole', 'whole', 'for_each'] : ['for_each']
    return maxBatchSize > 0 && !target ? ['whole', 'for_each', 'rows'] : ['whole', 'for_each']
  }

  #inputsOf(model, mode, conditions) {
    const chance = this.#chance
    const firstSliced = chance.below(model.inputs.length)
    const inputs = []
    for (const [at, type] of model.inputs.entries()) {
      const isSliced = mode === 'rows' || (mode === 'for_each' && (at === firstSliced || chance.oneIn(2)))
      const isScalar = mode === 'for_each' && String(type.dims) === '1' && chance.oneIn(2)
      // Lists of one origin have the same length.
      const origin = !(this.#has.errors && chance.oneIn(4)) && inputs.find((input) => input.isSliced)?.origin
      const fits = (tensor) =>
        (!isSliced || !origin || tensor.origin === origin) &&
        !inputs.some((input) => input.name === tensor.name && input.isSliced !== isSliced) &&
        (mode === 'rows'
          ? ['plain', 'rows'].includes(tensor.form)
          : tensor.form !== 'rows' || isSliced || model.maxBatchSize === 0)
      const wanted = !isSliced ? type : isScalar ? { ...type, dims: [-1] } : listOf(type)
      inputs.push({ ...this.#choose(wanted, conditions, fits), isSliced })
    }
    return inputs
  }

  /** Most often a recent tensor of the newest stream. If none fits, the ensemble gets another input. */
  #choose(type, conditions, fits) {
    const chance = this.#chance
    const all = this.#tensors.filter((it) => isSame(it.type, type) && isWithin(it.conditions, conditions) && fits(it))
    const streamed = all.filter(({ stream }) => stream === this.#stream)
    const some = streamed.length > 0 && !chance.oneIn(4) ? streamed : all
    const chosen = chance.pick(chance.oneIn(2) ? some.slice(-2) : some)
    if (chosen && !chance.oneIn(16)) return chosen
    const input = {
      name: `IN${this.#named++}`,
      type,
      conditions: [],
      stream: 0,
      origin: 'IN',
      form: 'plain',
      isInput: true,
    }
    this.#tensors.push(input)
    return input
  }
}
