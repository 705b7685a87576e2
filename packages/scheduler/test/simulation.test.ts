import { mkdirSync, readFileSync, rmSync } from 'node:fs'
import { fileURLToPath, pathToFileURL } from 'node:url'
import * as scheduler from '@consort/scheduler'
import { build } from 'esbuild'
import t from 'tap'
import { simulate } from './simulation/simulate.ts'

const SEEDS = 150
const MOST_SEEDS_FOR_A_BUG = 1000
const at = (path) => fileURLToPath(new URL(path, import.meta.url))

const EVENTS = [
  ...['streams', 'in sequences', 'cancelled', 'died', 'queue size', 'budget', 'model failed'],
  ...['zero rows', 'split steps', 'rows of 0', 'rows of many', 'pieces batched with other traffic'],
  ...['for_each of 0', 'for_each of 1', 'for_each of many', 'scalar slices', 'slices of BYTES', 'repeated inputs'],
  ...['for_each over batches', 'for_each over single rows', 'for_each over ensembles', 'for_each on some rows'],
  ...['failing slices', 'unequal shapes', 'alone at a small queue', 'padded batches'],
  ...['when', 'unless', 'otherwise', 'some rows', 'inherited conditions', 'merges', 'cascades'],
  ...[
    'one-shot tensors in streams',
    'one-shot outputs',
    'one-shot outputs of nested streams',
    'one-shot outputs with no item',
  ],
]

t.test('random servers keep the promises', async (t) => {
  const tally = {}
  // The last is rare: the oldest request needs something from one that is paused for memory.
  for (const seed of [...Array(SEEDS).keys(), 10342]) simulate(scheduler, seed, tally)
  for (const event of EVENTS) t.ok(tally[event] >= 10, `they meet ${event}: ${tally[event]} times`)
})

/**
 * What is wrong, the file, a piece of its source, what replaces that, how the simulation complains, and the seed where
 * the search starts. That seed has caught it before, which only saves time.
 */
const BUGS = [
  [
    'a join takes values from the newest item',
    'ensemble/step-call.ts',
    'this.#frame.read(wired.inputs)',
    '(this.#frame.next?.hasInputsOf(run.wiring.steps.indexOf(wired)) ? this.#frame.next : this.#frame).read(wired.inputs)',
    / got /,
    0,
  ],
  [
    'a sequence does not wait for its turn',
    'sequence/booking.ts',
    '?.isDue ?? true',
    '?.isDue || true',
    /out of order/,
    61,
  ],
  [
    'every item restarts its sequence',
    'ensemble/stage.ts',
    'sequence.start && frame.number === 0',
    'sequence.start',
    / got /,
    61,
  ],
  [
    'a sequence idles out while its request waits',
    'sequence/sequence.ts',
    'else if (this.#holds.size === 0)',
    'else',
    /START flag/,
    9,
  ],
  [
    'a batch has no fillers',
    'sequence/direct.ts',
    "if (members.length === active.length) return { kind: 'run', members }",
    "return { kind: 'run', members: active }",
    / got /,
    90,
  ],
  [
    'the entrance lets in one too many',
    'ensemble/entrance.ts',
    'limit || Infinity',
    'limit ? limit + 1 : Infinity',
    /more than/,
    0,
  ],
  ['streams take no step permits', 'ensemble/wiring.ts', 'permits.get(step.number)', 'undefined', /outstanding/, 0],
  [
    'a step keeps its permit',
    'ensemble/step-call.ts',
    'if (this.#permit) this.#wired',
    'if (this.#permit && !this.#run.isOver) this.#wired',
    /hang/,
    0,
  ],
  [
    'a failed run keeps its tensors',
    'ensemble/stage.ts',
    'frame = frame.next) frame.clear()',
    'frame = frame.next);',
    /idle server holds/,
    13,
  ],
  ['a paused producer is never let go', 'credits.ts', '2 * this.#unread', '0', /hang/, 13],
  ['a slow reader pauses nothing', 'ensemble/pacer.ts', 'this.#underWay <= resting', 'true', /too many unread/, 456],
  [
    'a stream has one item under way',
    'ensemble/pacer.ts',
    'this.#underWay + 1 <= most',
    'false',
    /waits for nothing/,
    40,
  ],
  [
    'the final flag always goes alone',
    'ensemble/stage.ts',
    '!this.#exit.next && this.#isClosed)',
    'false)',
    /final flag/,
    0,
  ],
  ['a failure overtakes earlier items', 'ensemble/step-call.ts', "failure.code === 'UNAVAILABLE'", 'true', / got /, 56],
  [
    'a queue does not wake its backend',
    'queue/model-queue.ts',
    'if (deferred?.wake) this.#wake()',
    'this.#deferred = deferred',
    /free instance|hang/,
    0,
  ],
  [
    'a step is split one row too late',
    'ensemble/dispatch.ts',
    'rows <= mostRows',
    'rows <= mostRows + 1',
    /batch-size must be/,
    1,
  ],
  [
    'a model runs on zero rows',
    'ensemble/dispatch.ts',
    'return mayBeSkipped &&',
    'return false &&',
    /runs on zero rows/,
    1,
  ],
  [
    'pieces are joined in the wrong order',
    'rows/joiner.ts',
    'this.#parts.push(next)',
    'this.#parts.splice(1, 0, next)',
    / got /,
    2,
  ],
  ['all pieces go at once', 'rows/fan.ts', 'this.#pieces.length < (', '0 < (', /pieces out|outstanding/, 4],
  ['a later piece is refused', 'rows/fan.ts', 'call.isLaterPiece || !isFirst', 'false', /queue size/, 146],
  [
    'every slice gets the first row of a repeated input',
    'rows/each.ts',
    'rows.bytes(this.#rowOf(slice), this.#rowOf(slice) + 1)',
    'rows.bytes(0, 1)',
    / got /,
    7,
  ],
  [
    'a failing slice is not searched for',
    'rows/each.ts',
    'blamesOne = true',
    'blamesOne = false',
    /blames the wrong place/,
    4,
  ],
  ['unless is taken for when', 'rows/selection.ts', '!== 0) === value', '!== 0) === true', / got /, 4],
  [
    'a step gets the first rows, and not the chosen',
    'rows/selection.ts',
    'runsOf(placesOf(wanted.rows, held))',
    'runsOf(allRows(wanted.rows.length))',
    / got /,
    8,
  ],
  ['otherwise wins over its step', 'rows/merge.ts', 'byRow[row] ??= side', 'byRow[row] = side', / got /, 4],
  [
    'items never get a late one-shot tensor',
    'ensemble/heritage.ts',
    'for (const item of items) item.inherit(parent)',
    '',
    /hang/,
    67,
  ],
  [
    'one-shot outputs are left out',
    'ensemble/outputs.ts',
    'inner[index] = tensors[index]',
    'tensors[index]?.block.release()',
    / got /,
    25,
  ],
  ['padding has no bound', 'queue/padded-batch.ts', '> padding.maxShare', '> 1', /too much padding/, 3],
]

t.test('it catches planted bugs', async (t) => {
  // Inside the package, so that its imports resolve.
  const folder = at(`../node_modules/.planted-${process.pid}`)
  mkdirSync(folder, { recursive: true })
  t.teardown(() => rmSync(folder, { recursive: true }))

  for (const [number, [bug, file, right, wrong, complaint, first]] of BUGS.entries()) {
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
      for (let seed = first; seed < first + MOST_SEEDS_FOR_A_BUG; seed++) simulate(broken, seed)
    }
    t.throws(runAll, new RegExp(`^seed \\d+ .*(${complaint.source})`), bug)
  }
})
