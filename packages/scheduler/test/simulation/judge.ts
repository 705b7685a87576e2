// Holds what a request got against its reference.
import assert from 'node:assert/strict'

const CAUSES = { model: /model failed$/, shapes: /shape/, lengths: /equally many slices|batch size does not match/ }

/** `isExcused` if it failed for a reason that the reference knows nothing of, such as a full queue. */
export function judge(world, request, reference, isExcused) {
  const { id, model, items, failure } = request
  if (reference.isVague) return
  const isCutShort = isExcused || (failure && reference.isUneven && CAUSES.shapes.test(failure.message))
  const got = JSON.stringify({ items, fails: Boolean(failure) })
  const due = JSON.stringify({
    items: isCutShort ? reference.items.slice(0, items.length) : reference.items,
    fails: Boolean(isCutShort) || reference.failures.length > 0,
  })
  if (got !== due) assert.fail(`request ${id} to ${model.name} got ${got} (${failure?.message}), and not ${due}`)
  if (failure && !isCutShort) checkBlame(world, request, reference)
  if (failure && isCutShort && !isExcused) world.count('unequal shapes')
  if (failure) return
  checkRuns(world, request, reference)
  for (const rule of reference.met) world.count(rule)
  if (world.repository.has.solitude && reference.met.has('for_each of many')) world.count('alone at a small queue')
}

/** The message leads, through steps and slices, to a place that fails. */
function checkBlame(world, { id, model, failure: { message } }, { failures }) {
  const named = message.match(/(step|slice) \d+/g)?.join(', ') ?? ''
  // Further in, rows are counted within a piece or a script's call.
  const row = model.steps && /^in ensemble '\w+', step \d+ \('\w+'\): slice \d+ of row (\d+)/.exec(message)?.[1]
  const isNamed = failures.some(
    ({ place, cause, row: own }) =>
      place === named && CAUSES[cause].test(message) && (row === undefined || Number(row) === own),
  )
  assert(isNamed, `request ${id} blames the wrong place: ${message}, and not one of ${JSON.stringify(failures)}`)
  if (model.steps) assert.match(message, /^in ensemble 'm\d+', step \d/)
  if (named.includes('slice')) world.count('failing slices')
}

/** A row may run again only to find out which slice of a piece has failed. */
function checkRuns({ runs, repository: { has } }, { id }, reference) {
  const left = new Map(reference.runs)
  for (const hash of runs.get(id)) {
    assert(left.has(hash), `request ${id} ran a model on a row that it should have skipped`)
    assert(
      left.get(hash) > 0 || has.deaths || has.gpuDeaths || has.tightBudget,
      `request ${id} ran a model twice on one row`,
    )
    left.set(hash, left.get(hash) - 1)
  }
}

/** Whether one request can fill the queue that `message` names, with several steps or items. Pieces never do. */
export function mayOverflow(model, message) {
  const [, size, name] = /queue size of (\d+) for model '(\w+)'/.exec(message)
  const callsOf = ({ steps, callee, ...own }) => {
    if (steps) return steps.reduce((sum, step) => sum + callsOf(step.model) * (step.stream > 0 ? 1000 : 1), 0)
    return own.name === name ? 1 : callee ? 1000 * callsOf(callee) : 0
  }
  return callsOf(model) > Number(size)
}
