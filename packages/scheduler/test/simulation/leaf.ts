// What a model that is no ensemble computes, for the backend and the reference alike. No row depends on its batch.
import { mix, times } from './chance.ts'
import { rowOf } from './tensors.ts'

const LENGTHS = [0, 1, 2, 3, 3, 4, 5, 9]

export const digest = (model, row, state) =>
  row.reduce((hash, { shape, data }) => data.reduce((a, b) => mix(a, b), mix(hash, ...shape)), mix(model.salt, state))

export const callsOf = (model) => (!model.callee ? [] : model.callsTwice ? [1, 0] : [0])

export const calleeInputs = ({ callee }, hash, call) =>
  callee.inputs.map((type, at) => [rowOf(type, mix(hash, call, at), [hash % 4, 2])])

/** A script's digest, once it has read a response of its callee. */
export const digestAfter = (model, hash, outputs) => digest(model, outputs.filter(Boolean).flat(), hash)

/**
 * What it sends, given the digest of all that each row has read, and whether it then fails. Lengths follow from the
 * shapes of a `row`, which all rows of a call share, unless the model is fickle.
 */
export function answerOf(model, hashes, row) {
  const hash = mix(...hashes)
  const fails = model.failOneIn > 0 && hashes.some((own) => own % model.failOneIn === 0)
  const most = hash % 8 === 0 ? model.fanOut : Math.min(model.fanOut, 5)
  const count = model.decoupled ? mix(hash, 1) % (most + 1) : fails ? 0 : 1
  const seed = model.isFickle && hash % 6 === 0 ? hash : mix(model.salt, ...row.flatMap(({ shape }) => shape))
  const lengths = [model.maxPadding ? row[0].shape[0] : LENGTHS[seed % LENGTHS.length], mix(seed) % 4]
  const outputs = (item) =>
    model.outputs.map((type, at) => hashes.map((own) => rowOf(type, mix(own, item, at), lengths, model.width)))
  return { fails, items: times(count, outputs) }
}
