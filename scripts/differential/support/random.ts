// Random ensembles over the shared models, and random requests for them.
import { seeded } from '../../chance.ts'
import { optional, port, step } from './configs.ts'
import { MODELS } from './models.ts'
import { tensor } from './tensors.ts'

const MAX_STEPS = 6
/** Counted through nesting. */
const MAX_NESTED_STEPS = 8

export function randomFrom(seed) {
  const below = seeded(seed)
  const pick = (list) => list[below(list.length)]
  const shuffle = (list) =>
    list
      .map((each) => [below(2 ** 30), each])
      .sort(([a], [b]) => a - b)
      .map(([, each]) => each)
  /** At least one, and at most `limit`. */
  const some = (list, limit = list.length) => shuffle(list).slice(0, 1 + below(limit))
  return { below, pick, shuffle, some }
}

export function randomEnsembles(random, count) {
  const made = {}
  for (let index = 0; index < count; index++) made[`random_${index}`] = randomEnsemble(random, made)
  return made
}

/** Its steps that do not batch are all `rows`, which takes a batch whole, or all `row`, which takes a batch of one. */
function randomEnsemble({ below, pick, shuffle, some }, earlier) {
  const style = pick(['rows', 'row'])
  const maxBatch = pick([0, 4, 8, 8])
  const dims = maxBatch > 0 ? [4] : MODELS[style].inputs[0].dims
  const nestable = Object.keys(earlier).filter((name) => {
    const inner = earlier[name]
    return (
      inner.style === style && inner.size <= MAX_NESTED_STEPS && (inner.maxBatch === 0 || inner.maxBatch >= maxBatch)
    )
  })
  const inputs = [port('in0', 'FP32', dims), port('in1', 'FP32', dims), optional('maybe', 'FP32', dims)]
  const tensors = [...inputs]
  const read = new Set()
  const steps = []

  for (let left = 1 + below(MAX_STEPS); left > 0; left--) {
    const typed = tensors.some(({ datatype }) => datatype !== 'FP32')
    const name = pick(['mix', 'mix', 'batched', style, 'spread', typed ? 'gather' : style, pick(nestable) ?? 'mix'])
    const model = MODELS[name] ?? earlier[name]
    const sources = (input) =>
      tensors.filter((each) => each.datatype === input.datatype && (input.optional || !each.optional))
    const fed = model.inputs.flatMap((input) => {
      const isNeeded = !input.optional || name === 'gather'
      // The later a tensor, the likelier, which makes graphs deep.
      const source = pick([...sources(input), ...sources(input).slice(-2)])
      const isAlone = name === 'gather' && source?.optional
      return source && !isAlone && (isNeeded || below(3) > 0) ? [[input.name, source.name]] : []
    })
    for (const [, source] of fed) read.add(source)
    // Triton fails on some subsets of an ensemble's outputs, so a nested one is asked for all.
    const written = (model.steps ? model.outputs : some(model.outputs, 3)).map((output) => {
      tensors.push(port(`t${tensors.length}`, output.datatype, dims))
      return [output.name, tensors.at(-1).name]
    })
    steps.push(step(name, Object.fromEntries(fed), Object.fromEntries(written), pick([-1, ...(model.versions ?? [1])])))
  }

  return {
    style,
    size: steps.reduce((sum, { model }) => sum + (earlier[model]?.size ?? 1), 0),
    maxBatch,
    inputs: inputs.filter(({ name }) => read.has(name)),
    outputs: tensors.slice(inputs.length).filter(({ name }) => !read.has(name) || below(4) === 0),
    steps: shuffle(steps),
  }
}

export function randomInputs({ below }, { style, maxBatch, inputs }) {
  const count = style === 'row' ? 1 : 1 + below(maxBatch || 4)
  const shape = style === 'row' && maxBatch === 0 ? [4] : [count, 4]
  const values = () => Array.from({ length: 4 * count }, () => below(100))
  const given = inputs.filter((input) => !input.optional || below(2) === 0)
  return Object.fromEntries(given.map(({ name }) => [name, tensor('FP32', shape, values())]))
}

/**
 * Triton's pruning is right if each input and wanted output keeps a reader, if it had one, and no other output had one.
 * It also prunes nothing inside a nested ensemble.
 */
export function isPrunedAlike({ inputs, outputs, steps }, wanted) {
  const needed = new Set(wanted)
  const read = new Set()
  for (const name of needed) {
    const producer = steps.find((each) => Object.values(each.outputs).includes(name))
    for (const source of Object.values(producer?.inputs ?? {})) for (const set of [needed, read]) set.add(source)
  }
  const hadReader = (name) => steps.some((each) => Object.values(each.inputs).includes(name))
  const isSplit = (step) => new Set(Object.values(step.outputs).map((name) => needed.has(name))).size > 1
  return (
    steps.every((step) => step.model in MODELS || !isSplit(step)) &&
    inputs.every(({ name }) => read.has(name)) &&
    outputs.every(({ name }) => !hadReader(name) || (wanted.includes(name) && read.has(name)))
  )
}
