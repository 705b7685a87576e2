import { mkdirSync, readFileSync, rmSync } from 'node:fs'
import { fileURLToPath, pathToFileURL } from 'node:url'
import * as scheduler from '@consort/scheduler'
import { build } from 'esbuild'
import t from 'tap'
import { simulate } from './simulation/simulate.ts'

const SEEDS = 200
const at = (path) => fileURLToPath(new URL(path, import.meta.url))

t.test('random servers keep the promises', async (t) => {
  const tally = {}
  // The last once hung: the oldest request needed a permit from one that was paused for memory.
  for (const seed of [...Array(SEEDS).keys(), 316]) simulate(scheduler, seed, tally)
  for (const event of ['streams', 'in sequences', 'cancelled', 'died', 'queue size', 'budget', 'model failed']) {
    t.ok(tally[event] >= 20, `they meet ${event}: ${tally[event]} times`)
  }
})

/** What is wrong, the file, a piece of its source, what replaces that, and how the simulation complains. */
const BUGS = [
  [
    'a join takes values from the newest item',
    'ensemble/step-call.ts',
    'this.#frame.read(wired.inputs)',
    '(this.#frame.next?.hasInputsOf(run.wiring.steps.indexOf(wired)) ? this.#frame.next : this.#frame).read(wired.inputs)',
    / got /,
  ],
  [
    'a sequence does not wait for its turn',
    'sequence/booking.ts',
    '?.isDue ?? true',
    '?.isDue || true',
    /out of order/,
  ],
  [
    'every item restarts its sequence',
    'ensemble/stage.ts',
    'sequence.start && frame.number === 0',
    'sequence.start',
    / got /,
  ],
  [
    'a sequence idles out while its request waits',
    'sequence/sequence.ts',
    'else if (this.#holds.size === 0)',
    'else',
    /START flag/,
  ],
  [
    'a batch has no fillers',
    'sequence/direct.ts',
    "if (members.length === active.length) return { kind: 'run', members }",
    "return { kind: 'run', members: active }",
    / got /,
  ],
  [
    'the entrance lets in one too many',
    'ensemble/entrance.ts',
    'limit || Infinity',
    'limit ? limit + 1 : Infinity',
    /more than/,
  ],
  ['streams take no step permits', 'ensemble/wiring.ts', 'permits.get(step.number)', 'undefined', /outstanding/],
  [
    'a step keeps its permit',
    'ensemble/step-call.ts',
    'if (this.#permit) this.#wired',
    'if (this.#permit && !this.#run.isOver) this.#wired',
    /hang/,
  ],
  [
    'a failed run keeps its tensors',
    'ensemble/stage.ts',
    'frame = frame.next) frame.clear()',
    'frame = frame.next);',
    /idle server holds/,
  ],
  ['a paused producer is never let go', 'credits.ts', '2 * this.#unread', '0', /hang/],
  ['a slow reader pauses nothing', 'ensemble/pacer.ts', 'this.#underWay <= resting', 'true', /too many unread/],
  ['a stream has one item under way', 'ensemble/pacer.ts', 'this.#underWay + 1 <= most', 'false', /waits for nothing/],
  [
    'the final flag always goes alone',
    'ensemble/stage.ts',
    '!this.#exit.next && this.#isClosed)',
    'false)',
    /final flag/,
  ],
  ['a failure overtakes earlier items', 'ensemble/step-call.ts', "failure.code === 'UNAVAILABLE'", 'true', / got /],
  [
    'a queue does not wake its backend',
    'queue/model-queue.ts',
    'if (deferred?.wake) this.#wake()',
    'this.#deferred = deferred',
    /free instance|hang/,
  ],
]

t.test('it catches planted bugs', async (t) => {
  // Inside the package, so that its imports resolve.
  const folder = at(`../node_modules/.planted-${process.pid}`)
  mkdirSync(folder, { recursive: true })
  t.teardown(() => rmSync(folder, { recursive: true }))

  for (const [number, [bug, file, right, wrong, complaint]] of BUGS.entries()) {
    const source = readFileSync(at(`../src/${file}`), 'utf8')
    if (!source.includes(right)) throw new Error(`${file} no longer has the place for this bug: ${bug}`)
    const plant = ({ path }) =>
      path === at(`../src/${file}`) ? { contents: source.replace(right, wrong), loader: 'ts' } : undefined
    const outfile = `${folder}/${number}.mjs`
    await build({
      entryPoints: [at('../src/index.ts')],
      outfile,
      bundle: true,
      format: 'esm',
      packages: 'external',
      logLevel: 'error',
      plugins: [{ name: 'plant', setup: (bundler) => bundler.onLoad({ filter: /\.ts$/ }, plant) }],
    })
    const broken = await import(pathToFileURL(outfile).href)
    const runAll = () => {
      for (let seed = 0; seed < SEEDS; seed++) simulate(broken, seed)
    }
    t.throws(runAll, new RegExp(`^seed \\d+ .*(${complaint.source})`), bug)
  }
})
