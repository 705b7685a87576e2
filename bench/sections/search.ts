// The example `search`, against a Python script that calls the same models.
import { Client } from 'consort/client'
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { checkAnswer } from '../answers.ts'
import { closedLoop, compare, type Contender, type Schedule } from '../measure.ts'
import { scratchFolder } from '../scratch.ts'
import { fromRoot, startConsort, withServer } from '../servers.ts'
import { ratioCell, SAMPLE_COLUMNS, sampleCells, startTable } from '../table.ts'

const LARGE = fromRoot('models/.large')
const CONNECTIONS = 8
const [SMALL_HITS, BIG_HITS] = [5, 100]

/** Many passages are about this, so none is clearly the best, and the hits are reranked. */
const QUERY = 'What happens to a request when something goes wrong?'

/** The ensemble is first. A script serves one request at a time unless it is told otherwise, as on Triton. */
const DRIVERS = [
  { title: 'ensemble', model: 'search', atOnce: 0 },
  { title: 'python script', model: 'search_script', atOnce: 1 },
  { title: `python script, ${CONNECTIONS} at once`, model: 'search_overlapping_script', atOnce: CONNECTIONS },
]

type Request = () => Promise<void>

export async function benchSearch(schedule: Schedule): Promise<void> {
  if (!existsSync(fromRoot('.cache/large-examples'))) {
    return console.log('\nThe search section is skipped: `npm run setup -- --large` fetches its models.')
  }
  const flags = [fromRoot('models'), LARGE].map((folder) => `--model-repository=${folder}`)
  flags.push('--model-control-mode=explicit', ...DRIVERS.map(({ model }) => `--load-model=${model}`))
  await withServer(startConsort(scripts(), flags), async ({ url }) => {
    const client = new Client(url, { connections: CONNECTIONS })
    try {
      await measure(await requestsFor(client, SMALL_HITS), await requestsFor(client, BIG_HITS), schedule)
    } finally {
      await client.close()
    }
  })
}

async function measure(small: Request[], big: Request[], schedule: Schedule): Promise<void> {
  const printRow = startTable('search, as an ensemble and as a script, through consort/client', [
    ['hits', -16],
    ['connections', 11],
    ['driven by', -25],
    ...SAMPLE_COLUMNS,
    ['share of ensemble', 17],
  ])
  const cases: [string, Contender[], number[]][] = [
    [`${SMALL_HITS}`, small.map(alone), [1, CONNECTIONS]],
    [`${BIG_HITS}`, big.map(alone), [1]],
    [`${SMALL_HITS}, beside ${BIG_HITS}`, small.map((request, index) => beside(big[index]!, request)), [1]],
  ]
  for (const [hits, contenders, connectionCounts] of cases) {
    for (const { connections, samples } of await compare(contenders, schedule, connectionCounts)) {
      for (const [index, sample] of samples.entries()) {
        const share = index === 0 ? '' : ratioCell(sample, samples[0])
        printRow(hits, connections, DRIVERS[index]!.title, ...sampleCells(sample), share)
      }
    }
  }
}

function alone(request: Request): Contender {
  return (load) => closedLoop(request, load)
}

/** Measures `request` while another connection keeps sending `other`. */
function beside(other: Request, request: Request): Contender {
  return async (load) => {
    const [, sample] = await Promise.all([closedLoop(other, { ...load, connections: 1 }), closedLoop(request, load)])
    return sample
  }
}

/** One for each driver. Every answer is held to the ensemble's first. */
async function requestsFor(client: Client, hits: number): Promise<Request[]> {
  const inputs = {
    query: { datatype: 'BYTES' as const, shape: [1, 1], data: [QUERY] },
    hits: { shape: [1, 1], data: Int32Array.of(hits) },
  }
  const { outputs: expected } = await client.infer('search', inputs)
  if (expected.scores!.data.length !== hits || !expected.reranked!.data[0]) {
    throw new Error(`search did not rerank ${hits} hits for "${QUERY}"; the bench needs a vaguer query`)
  }
  return DRIVERS.map(
    ({ model }) =>
      async () =>
        checkAnswer(model, (await client.infer(model, inputs)).outputs, expected),
  )
}

/** A repository of the scripts, which have the ensemble's own inputs and outputs. */
function scripts(): string {
  const repository = scratchFolder()
  const signature = readFileSync(join(LARGE, 'search/config.pbtxt'), 'utf8').match(
    /^(max_batch_size|input|output)\b.*/gm,
  )!
  for (const { model, atOnce } of DRIVERS.slice(1)) {
    const overlap = `parameters { key: "max_concurrent_executions" value { string_value: "${atOnce}" } }`
    mkdirSync(join(repository, model, '1'), { recursive: true })
    writeFileSync(join(repository, model, 'config.pbtxt'), ['backend: "python"', ...signature, overlap].join('\n'))
    copyFileSync(fromRoot('bench/sections/search.py'), join(repository, model, '1/model.py'))
  }
  return repository
}
