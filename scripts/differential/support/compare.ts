// Compares two answers, and holds every difference to account against the compatibility page.
import { readFileSync } from 'node:fs'
import { isDeepStrictEqual } from 'node:util'
import { fromRoot } from '../../../bench/servers.ts'

const PAGE = 'docs/compatibility.md'
/** The first cell of each row that gives a reason in its last. */
const LISTED = new Set(
  [...readFileSync(fromRoot(PAGE), 'utf8').matchAll(/^\| (.+?) +\|.+\|.+\| *\S.*\|$/gm)].map(([, name]) => name),
)

/**
 * A difference that is allowed. `name` is its row on the page, and `at` matches the paths where it shows, such as
 * `body.outputs.X.shape`. `values` is Triton's and then Consort's, each a value or a test of one.
 */
export function difference(name, at, ...values) {
  if (!LISTED.has(name)) throw new Error(`${PAGE} has no row, with a reason, for the difference "${name}"`)
  const fits = (wanted, value) => (typeof wanted === 'function' ? wanted(value) : isDeepStrictEqual(wanted, value))
  return {
    name,
    covers: ({ path, triton, consort }) =>
      at.test(path) && values.every((wanted, side) => fits(wanted, [triton, consort][side])),
  }
}

export const anything = () => true
export const statuses = (name, triton, consort) => difference(name, /^status$/, triton, consort)

/** The texts of errors are each server's own. Where only one of them fails, the status says it all. */
function differencesBetween(triton, consort, path = []) {
  const isTree = (value) => typeof value === 'object' && value !== null
  if (!isTree(triton) || !isTree(consort) || triton.length !== consort.length) {
    return Object.is(triton, consort) ? [] : [{ path: path.join('.'), triton, consort }]
  }
  const all = new Set([...Object.keys(triton), ...Object.keys(consort)])
  const keys = 'status' in triton && triton.ok !== consort.ok ? ['status'] : [...all].filter((key) => key !== 'error')
  return keys.flatMap((key) => differencesBetween(triton[key], consort[key], [...path, key]))
}

/** `general` differences may show in any answer, but each must show in some. */
export function comparison(triton, consort, general) {
  const unseen = new Set(general)

  /** What stands against two answers: differences that are not allowed, and those in `differs` that are not there. */
  function problemsOf([theirs, ours], { differs = [], fails = false, says } = {}) {
    const expected = [differs].flat()
    const found = differencesBetween(theirs, ours)
    const occurs = (rule) => found.some(rule.covers)
    for (const rule of general.filter(occurs)) unseen.delete(rule)
    const problems = [
      ...found.filter((each) => ![...expected, ...general].some((rule) => rule.covers(each))),
      ...expected.filter((rule) => !occurs(rule)).map(({ name }) => `"${name}" no longer occurs`),
    ]
    // Two servers would also agree on a request that the suite got wrong.
    if (ours.ok === fails) problems.push(`Consort should ${fails ? 'fail' : 'succeed'}`)
    if (says && ![theirs, ours].every(({ error }) => error?.includes(says))) problems.push(`both should say "${says}"`)
    return problems
  }

  function judge(t, label, answers, options = {}) {
    const problems = problemsOf(answers, options)
    const [theirs, ours] = answers.map(({ error }) => error)
    t.ok(problems.length === 0, label, {
      problems,
      errors: { triton: theirs, consort: ours },
      ...options.context,
      at: null,
      stack: '',
    })
    return answers
  }

  const both = (ask) => Promise.all([ask(triton), ask(consort)])
  return {
    triton,
    consort,
    both,
    judge,
    problemsOf,
    /** Asks both servers the same, and gives their answers, Triton's first. */
    same: async (t, label, ask, options?) => judge(t, label, await both(ask), options),
    unseen: () => [...unseen].map(({ name }) => name),
  }
}
