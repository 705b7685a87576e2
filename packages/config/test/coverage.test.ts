// What load says of conditions, against trying every value of every flag.
import assert from 'node:assert'
import fc from 'fast-check'
import t from 'tap'
import { compile, signature, step } from './helpers.ts'

const FLAGS = ['a', 'b', 'c']
const MODELS = { f: signature({ i: {} }, { o: {} }) }
const ROWS = [...Array(2 ** FLAGS.length).keys()].map((bits) =>
  Object.fromEntries(FLAGS.map((flag, at) => [flag, Boolean((bits >> at) & 1)])),
)

const literal = fc.tuple(fc.constantFrom(...FLAGS), fc.boolean())
const anyBranches = fc.array(fc.array(literal, { maxLength: 3 }), { minLength: 1, maxLength: 5 })

/** Random branches seldom fit together, so these come from splitting all rows, and may then lose one. */
const fittingBranches = fc
  .tuple(fc.array(fc.tuple(fc.nat(), literal), { maxLength: 5 }), fc.nat(12))
  .map(([splits, lost]) => {
    let branches = [[]]
    for (const [pick, [flag]] of splits) {
      const branch = branches[pick % branches.length]
      if (branch.some(([other]) => other === flag)) continue
      branches = [
        ...branches.filter((other) => other !== branch),
        [...branch, [flag, true]],
        [...branch, [flag, false]],
      ]
    }
    return branches.length > 1 ? branches.toSpliced(lost, 1) : branches
  })

/** No flag divides these in two. */
const PINWHEEL = ['+a -b', '+b -c', '+c -a', '+a +b +c', '-a -b -c'].map((branch) =>
  branch.split(' ').map(([sign, flag]) => [flag, sign === '+']),
)

/** A branch is a chain with one step for each condition, and a last that inherits them all and writes `y`. */
function configOf(branches, hasFallback) {
  const steps = branches.flatMap((branch, number) => {
    const name = (at) => (at === 0 ? 'x' : `t${number}_${at}`)
    const chain = branch.map(([flag, value], at) =>
      step('f', `i=${name(at)}`, `o=${name(at + 1)}`, `${value ? 'when' : 'unless'}: "${flag}"`),
    )
    const rest = hasFallback && number === 0 ? 'otherwise { key: "o" value: "x" }' : ''
    return [...chain, step('f', `i=${name(branch.length)}`, 'o=y', rest)]
  })
  return `ensemble { ${steps.join('\n')} }`
}

function has(plan, scope, row) {
  const { parent, flag, value } = plan.scopes[scope]
  return scope === 0 || (has(plan, parent, row) && row[plan.slots[flag].name] === value)
}

t.test('an ensemble loads just when each row has one source, and the plan takes it from there', async (t) => {
  const verdicts = new Set()
  const property = fc.property(fc.oneof(anyBranches, fittingBranches), fc.boolean(), (branches, hasFallback) => {
    const takes = (branch, row) => branch.every(([flag, value]) => row[flag] === value)
    const counts = ROWS.map((row) => branches.filter((branch) => takes(branch, row)).length)
    const faults = [
      branches.some((branch) => !ROWS.some((row) => takes(branch, row))) && 'could never run',
      counts.some((count) => count > 1) && 'only once',
      !hasFallback && counts.includes(0) && 'is not covered',
      hasFallback && !counts.includes(0) && 'fills no row',
      hasFallback && branches[0].length === 0 && 'skips no rows',
    ].filter(Boolean)

    const { plan, diagnostics } = compile(configOf(branches, hasFallback), MODELS)
    assert.equal(plan === undefined, faults.length > 0)
    for (const { message } of diagnostics) {
      const fault = faults.find((words) => message.includes(words))
      assert(fault, message)
      verdicts.add(fault)
    }
    if (!plan?.merges.length) return
    verdicts.add('merged')
    const lastSteps = branches.map((_, at) => branches.slice(0, at + 1).flat().length + at + 1)
    for (const row of ROWS) {
      const { slot } = plan.merges[0].sources.find(({ scope }) => has(plan, scope, row))
      const { writer, scope } = plan.slots[slot]
      assert(has(plan, scope, row))
      assert.equal(plan.steps[writer]?.number, lastSteps[branches.findIndex((branch) => takes(branch, row))])
    }
  })
  fc.assert(property, { seed: 1, numRuns: 400, examples: [[PINWHEEL, false]] })
  t.equal(verdicts.size, 6, 'merges and each kind of fault came up')
})
