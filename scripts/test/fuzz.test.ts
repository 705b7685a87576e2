import assert from 'node:assert'
import { execFileSync } from 'node:child_process'
import fc from 'fast-check'
import t from 'tap'
import { Fuzzer } from '../fuzz/fuzzer.ts'
import { instrument } from '../fuzz/instrument.ts'
import { mutate } from '../fuzz/mutate.ts'
import { regardless } from '../fuzz/surroundings.ts'
import { execute } from '../fuzz/target.ts'
import { TARGETS } from '../fuzz/targets/index.ts'
import { PYTHON } from '../python.ts'
import './fuzz-finds.ts'
import { fromRoot } from './support.ts'

const RUNS = 100

/** Seeds after a few mutations, whose every choice is fast-check's to shrink. */
function mutants(target) {
  const seed = fc.constantFrom(...target.seeds)
  const choices = fc.array(fc.noBias(fc.nat()), { minLength: 12, maxLength: 12 })
  return fc
    .tuple(seed, fc.array(fc.tuple(seed, choices), { minLength: 1, maxLength: 2 }))
    .map(([first, changes]) =>
      changes.reduce(
        (input, [donor, [...left]]) => mutate(target, input, donor, (bound) => (left.pop() ?? 0) % (bound || 1)),
        first,
      ),
    )
}

for (const [name, target] of Object.entries(TARGETS)) {
  t.test(`${name} takes its seeds, and keeps its invariants on their mutants`, async (t) => {
    for (const seed of target.seeds) assert(await execute(target, seed), String(seed))
    const outcomes = new Set()
    await fc.assert(
      fc.asyncProperty(mutants(target), async (input) => void outcomes.add(await execute(target, input))),
      { seed: 1, numRuns: RUNS },
    )
    t.equal(outcomes.size, 2, 'some were accepted, and some refused')
  })
}

t.test('the Python end gives back just what it was sent', async (t) => {
  t.doesNotThrow(() => execFileSync(PYTHON, [fromRoot('scripts/fuzz/targets/python_host.py'), '--seeded', `${RUNS}`]))
})

t.test('coverage leads to a bug that chance does not find', async (t) => {
  const source = `(input) => {
    if (input[0] >> 4 !== 1 || input[1] >> 4 !== 2) return false
    if (input[2] >> 4 === 3) return input[3] >> 4 === 4 && (input[4] >> 4 === 5 ? input[5] >> 4 === 6 && input.planted() : false)
    return false
  }`
  const findsIn = (code) => {
    const fuzzer = new Fuzzer({ form: 'bytes', seeds: [Buffer.alloc(6)], run: (0, eval)(code) }, 1)
    while (fuzzer.executions < 40_000 && fuzzer.finds.size === 0) fuzzer.step()
    return [...fuzzer.finds.values()].map(({ error }) => error.message)
  }
  t.same(findsIn(instrument(source)), ['input.planted is not a function'])
  t.same(findsIn(source), [])
})

t.test('a byte that is sent and was never written is a find', async (t) => {
  t.throws(() => regardless(() => Buffer.allocUnsafe(8).fill(1, 0, 7)), assert.AssertionError)
})
