// What each model computes, and a naive client that calls an ensemble's steps one by one.
import { mix, times } from './chance.ts'
import { stepsFor } from './repository.ts'

export class ModelError extends Error {}

export const digest = (model, inputs, state) => mix(model.salt, state, ...inputs)
export const calleeInputs = ({ callee }, hash, call) => times(callee.inputs, (at) => mix(hash, call, at))
export const callsOf = (model) => (!model.callee ? [] : model.callsTwice ? [1, 0] : [0])

/** What a leaf sends, given the digest of all that it has read, and whether it then fails. */
export function answerOf(model, hash) {
  const fails = model.failOneIn > 0 && hash % model.failOneIn === 0
  const isLong = mix(hash) % 8 === 0
  const count = model.decoupled
    ? mix(hash, 1) % ((isLong ? model.fanOut : Math.min(model.fanOut, 5)) + 1)
    : fails
      ? 0
      : 1
  return { fails, items: times(count, (item) => times(model.outputs, (at) => mix(hash, item, at))) }
}

/** `states` is one sequence's, by model. */
export function expected(model, inputs, wanted, states) {
  const items = []
  try {
    for (const item of call(model, inputs, wanted, states)) items.push(wanted.map((at) => item[at]))
    return { items, fails: false }
  } catch (error) {
    if (error instanceof ModelError) return { items, fails: true }
    throw error
  }
}

function* call(model, inputs, wanted, states) {
  if (model.steps) {
    const names = wanted.map((at) => model.outputNames[at])
    const values = Object.fromEntries(model.inputNames.map((name, at) => [name, inputs[at]]))
    for (const done of run(stepsFor(model.steps, names), values, states))
      yield model.outputNames.map((name) => done[name])
    return
  }
  const read = []
  const hash = digest(model, inputs, states.get(model) ?? 0)
  if (model.memories.length > 0) states.set(model, hash)
  for (const number of callsOf(model)) {
    const all = times(model.callee.outputs, (at) => at)
    for (const item of call(model.callee, calleeInputs(model, hash, number), all, states)) read.push(...item)
  }
  const { items, fails } = answerOf(model, mix(hash, ...read))
  yield* items
  if (fails) throw new ModelError()
}

function* run([step, ...rest], values, states) {
  if (!step) return yield values
  const inputs = step.inputs.map((name) => values[name])
  for (const item of call(step.model, inputs, step.wanted, states)) {
    yield* run(rest, { ...values, ...Object.fromEntries(step.outputs.map((name, at) => [name, item[at]])) }, states)
  }
}
