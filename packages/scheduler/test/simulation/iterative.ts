// Iterative models compute what any other does, but give their answer over several executions.
import assert from 'node:assert/strict'

/** The most that one iteration sends. */
export const ITEMS_PER_ITERATION = 2

/** Turns some models iterative: those that get one row at a time, and no request from the middle of a sequence. */
export function addIterative({ has, models }, chance) {
  if (has.rows) return
  const inSequences = new Set(models.filter(({ isStateful }) => isStateful))
  for (const { steps = [] } of inSequences) for (const { model } of steps) inSequences.add(model)
  for (const model of models) {
    if (model.steps || model.isCached || inSequences.has(model) || chance.oneIn(3)) continue
    Object.assign(model, { isIterative: true, slots: chance.between(1, 6) })
  }
}

/** An iteration has the inputs of the first, in memory that it cannot be lent, and room for all that it sends. */
export function checkIteration({ name, inputs }, call, reading, earlier) {
  const isLendable = call.inputs.slice(0, inputs.length).some(({ block }) => block.isUnshared)
  assert(!isLendable, `${name} could be lent an input that it will read again`)
  assert.equal(reading.start, !earlier, `${name} sees START in the wrong iteration`)
  if (!earlier) return
  assert.deepEqual(reading.hashes, earlier.hashes, `the inputs of ${name} have changed between iterations`)
  const { uncredited, window } = earlier.stream
  const hasRoom =
    uncredited.length + ITEMS_PER_ITERATION < window.items && uncredited.reduce((a, b) => a + b, 0) <= window.bytes
  assert(hasRoom, `a send of ${name} would hold up its batch`)
}
