// An XGBoost forest behind a batcher, beside a loop that gives the library the same batches on as many threads.
import { execFile } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { modelConfig, writeModel } from '../../scripts/generate.ts'
import { FRAMEWORKS_PYTHON } from '../../scripts/python.ts'
import { compare, CONNECTIONS, quantile, type Contender, type Schedule } from '../measure.ts'
import { scratchFolder } from '../scratch.ts'
import { fromRoot, startConsort, withServer } from '../servers.ts'
import { ratioCell, SAMPLE_COLUMNS, sampleCells, startTable } from '../table.ts'
import { TARGET_COLUMN } from '../targets.ts'
import { requireWrk, WrkRequest, type Exchange } from '../wrk.ts'

const FEATURES = 32
const BATCH_ROWS = 4096
/** A client sends a whole batch, or a part that the batcher joins with others. */
const REQUEST_ROWS = [BATCH_ROWS, BATCH_ROWS / 8]
const THREADS = availableParallelism()
const TARGET = 0.9

export async function benchForest(schedule: Schedule): Promise<void> {
  if (!existsSync(FRAMEWORKS_PYTHON)) {
    return console.log('\nThe forest section is skipped: `npm run setup -- --frameworks` installs XGBoost.')
  }
  requireWrk()
  const folder = scratchFolder()
  await runPython('train', folder, BATCH_ROWS, FEATURES)
  const loop: Contender = async ({ seconds }) => {
    const latenciesMs: number[] = JSON.parse(await runPython('loop', folder, seconds))
    const perSecond = (1000 * latenciesMs.length) / latenciesMs.reduce((sum, ms) => sum + ms)
    return { perSecond, p50Ms: quantile(latenciesMs, 0.5), p99Ms: quantile(latenciesMs, 0.99) }
  }
  const printRow = startTable(`A forest's batches of ${BATCH_ROWS} rows under wrk, against a bare XGBoost loop`, [
    ['workload', -10],
    ['run by', -25],
    ...SAMPLE_COLUMNS,
    ['share of floor', 14],
    TARGET_COLUMN,
  ])
  await withServer(startConsort(repositoryFor(folder), ['--python', FRAMEWORKS_PYTHON]), async ({ url }) => {
    const served = REQUEST_ROWS.map((rows): Contender => {
      const run = new WrkRequest({ name: 'forest', exchanges: exchangesIn(folder, rows) }).checkedOn(url)
      return async (load) => {
        const sample = await run(load)
        return { ...sample, perSecond: (sample.perSecond * rows) / BATCH_ROWS }
      }
    })
    const [floor, ...ours] = (await compare([loop, ...served], schedule, [CONNECTIONS[1]]))[0]!.samples
    ours.forEach((sample, at) => {
      const name = `consort, requests of ${REQUEST_ROWS[at]}`
      printRow('forest', name, ...sampleCells(sample), ratioCell(sample, floor), TARGET.toFixed(2))
    })
    printRow('forest', 'bare loop', ...sampleCells(floor!))
  })
}

async function runPython(...args: (string | number)[]): Promise<string> {
  const env = { ...process.env, OMP_NUM_THREADS: String(THREADS) }
  const command = [fromRoot('bench/sections/forest.py'), ...args.map(String)]
  return (await promisify(execFile)(FRAMEWORKS_PYTHON, command, { env })).stdout
}

function repositoryFor(folder: string): string {
  const parameters = Object.entries({ predict_proba: true, cpu_nthread: THREADS }).map(
    ([key, value]) => `parameters { key: "${key}" value { string_value: "${value}" } }`,
  )
  const config = modelConfig({
    backend: 'fil',
    maxBatchSize: BATCH_ROWS,
    inputs: [{ name: 'input__0', datatype: 'FP32', dims: [FEATURES] }],
    outputs: [{ name: 'output__0', datatype: 'FP32', dims: [1] }],
    extra: ['dynamic_batching {}', ...parameters].join('\n'),
  })
  const repository = scratchFolder()
  writeModel(repository, 'forest', config, { '1/xgboost.ubj': readFileSync(join(folder, 'xgboost.ubj')) })
  return repository
}

/** The requests that together make the loop's batch. */
function exchangesIn(folder: string, rows: number): Exchange[] {
  const requests = BATCH_ROWS / rows
  const part = (file: string, at: number, ...dims: number[]) => {
    const all = new Float32Array(Uint8Array.from(readFileSync(join(folder, file))).buffer)
    const length = all.length / requests
    const data = all.slice(at * length, (at + 1) * length)
    return { datatype: 'FP32' as const, shape: [rows, ...dims], data }
  }
  return Array.from({ length: requests }, (_, at) => ({
    inputs: { input__0: part('rows', at, FEATURES) },
    expected: { output__0: part('answers', at) },
  }))
}
