// Shows that the simulation can fail: it must catch each of these bugs, planted in a copy of the scheduler.
import assert from 'node:assert'
import { mkdirSync, readFileSync, rmSync } from 'node:fs'
import { fileURLToPath, pathToFileURL } from 'node:url'
import { build } from 'esbuild'
import { simulate } from './simulate.ts'

const MOST_SEEDS_FOR_A_BUG = 1000
const at = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url))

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
    94,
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
    'if (deferred?.wake || this.config.sequence?.isIterative) this.#wake()',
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
    'rows.extent(this.#rowOf(slice), this.#rowOf(slice) + 1)',
    'rows.extent(0, 1)',
    / got /,
    48,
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
    11,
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
  ['padding has no bound', 'queue/padded-batch.ts', '> padding.maxShare', '> 1', /too much padding/, 7],
  ['an instance takes what is on any GPU', 'gpu/locality.ts', 'block.isOnGpu(gpus)', '!block.isLost', /cannot read/, 3],
  ['a call does not wait for its GPU', 'gpu/locality.ts', 'PATIENCE_US = 5000', 'PATIENCE_US = 0', /left its GPU/, 7],
  ['a call waits too long for its GPU', 'gpu/locality.ts', 'PATIENCE_US = 5000', 'PATIENCE_US = 50000', /has idled/, 7],
  [
    'an overdue call wakes nobody',
    'gpu/locality.ts',
    'this.#queue.wakeAt(dueUs)',
    'continue',
    /has idled|free instance/,
    7,
  ],
  ['every input is downloaded', 'gpu/locality.ts', '.gpu) === true', '.gpu) === undefined', /for nobody/, 5],
  [
    'each reader downloads for itself',
    'gpu/transfers.ts',
    'if (listeners) listeners',
    'if (false) listeners',
    /downloaded twice/,
    5,
  ],
  ['a failed download keeps its target', 'gpu/transfers.ts', 'target?.release()', 'void 0', /idle server holds/, 29],
  [
    'a download keeps its source',
    'gpu/transfers.ts',
    '      block.release()\n      for',
    '      for',
    /idle server holds.*"gpuBlocks":[1-9]/,
    3,
  ],
  [
    'a join is read before its copy',
    'offload.ts',
    'this.#span, this.#onCopied)',
    'this.#span, () => {}); return block',
    / got |wrong place/,
    5,
  ],
  [
    'a death fails later requests to a model that had used the GPU',
    'gpu/locality.ts',
    'prefetch(entry: Entry): void {',
    "prefetch(entry) { if (entry.call.ticket.group.gpus.get(0)?.isLost) return this.#queue.evict(entry, { code: 'UNAVAILABLE', message: 'its GPU died' });",
    / got .*its GPU died/,
    29,
  ],
  [
    'a cancellation misses an answer that is being downloaded',
    'gpu/delivery.ts',
    "this.#state !== 'passing'",
    'false',
    /after its cancellation|idle server holds/,
    87,
  ],
  [
    'a response overtakes one that is being downloaded',
    'gpu/delivery.ts',
    'this.#inOrder(() => this.#deliver(response))',
    'this.#deliver(response)',
    / got |answered twice|with no answer/,
    3,
  ],
  ['a merge is not left on the GPU', 'gpu/slots.ts', 'if (slots.has(output))', 'if (false)', /through the host/, 35],
  [
    "a nested ensemble's outputs are not left on the GPU",
    'ensemble/run.ts',
    '!== undefined, gpuOutputs)',
    '!== undefined)',
    /through the host/,
    145,
  ],
  [
    'a full GPU pauses every model',
    'ticket.ts',
    'gpus = new Map<number, GpuMemory>()',
    'gpus = (Ticket.gpus ??= new Map())',
    /has not used it/,
    13,
  ],
  [
    'a full GPU pauses the oldest request too',
    'queue/model-queue.ts',
    'ticket.number > youngest)',
    '(ticket.number > youngest || group.gpuFullerThan(0.5)))',
    /hang/,
    19,
  ],
  [
    'a rescheduled request does not wait for its reader',
    'queue/stream.ts',
    'if (this.credits.owed >= items || this.#owedBytes > bytes) return',
    '',
    /hold up its batch/,
    423,
  ],
  [
    'a model is not told that a rescheduled request has left its queue',
    'queue/entry.ts',
    'this.stream?.cancel()',
    '',
    /rescheduled":[1-9]/,
    423,
  ],
]

/** Throws at the first bug that is not caught, and otherwise gives their number. */
export async function catchPlantedBugs() {
  // Inside the package, so that its imports resolve.
  const folder = at(`node_modules/.planted-${process.pid}`)
  mkdirSync(folder, { recursive: true })
  process.once('exit', () => rmSync(folder, { recursive: true }))

  for (const [number, [bug, file, right, wrong, complaint, first]] of BUGS.entries()) {
    const source = readFileSync(at(`src/${file}`), 'utf8')
    if (!source.includes(right)) throw new Error(`${file} no longer has the place for this bug: ${bug}`)
    const plant = ({ path }) =>
      path === at(`src/${file}`) ? { contents: source.replace(right, wrong), loader: 'ts' } : undefined
    const outfile = `${folder}/${number}.mjs`
    await build({
      entryPoints: [at('src/index.ts')],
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
    assert.throws(runAll, new RegExp(`seed \\d+ .*(${complaint.source})`), bug)
  }
  return BUGS.length
}
