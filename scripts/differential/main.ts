// Sends the same requests to the real Triton and to `consort serve`, over one repository. See docs/compatibility.md.
import t from 'tap'
import { scratchFolder } from '../../bench/scratch.ts'
import { startConsort } from '../../bench/servers.ts'
import { getTriton } from '../../bench/triton.ts'
import { badRequests } from './sections/bad-requests.ts'
import { descriptions, unknownModels } from './sections/descriptions.ts'
import { randomGraphs, randomSubsets } from './sections/ensembles.ts'
import { generate, inference } from './sections/inference.ts'
import { iterative } from './sections/iterative.ts'
import { cache, headers, settings } from './sections/operations.ts'
import { perfAnalyzer } from './sections/perf-analyzer.ts'
import { pythonApi } from './sections/python-api.ts'
import { remote } from './sections/remote.ts'
import { sharedMemory } from './sections/shared-memory.ts'
import { metrics } from './sections/metrics.ts'
import { modelControl } from './sections/model-control.ts'
import { itself } from './sections/itself.ts'
import { failureStatistics, statistics } from './sections/statistics.ts'
import { failingStreams, sequences, streams } from './sections/streams.ts'
import { connect } from './support/client.ts'
import { comparison } from './support/compare.ts'
import { writeModels } from './support/configs.ts'
import { GENERAL } from './support/general.ts'
import { MODELS } from './support/models.ts'
import { randomEnsembles, randomFrom } from './support/random.ts'

const ENSEMBLES = 60
const FLAGS = [
  '--model-control-mode=explicit',
  '--load-model=*',
  '--cache-config=local,size=1048576',
  '--http-header-forward-pattern=x-team-.*',
  '--grpc-header-forward-pattern=x-team-.*',
]
/** The order matters: the statistics are of all that came before them, and the last section kills Triton. */
const SECTIONS = {
  'metadata and configs': descriptions,
  'random ensembles': randomGraphs,
  inference,
  generate,
  streams,
  sequences,
  'forwarded headers': headers,
  'the response cache': cache,
  statistics,
  metrics,
  'statistics of failures': failureStatistics,
  'any subset of outputs': randomSubsets,
  'streams that fail': failingStreams,
  'bad requests': badRequests,
  'unknown models': unknownModels,
  'shared memory': sharedMemory,
  'trace and log settings': settings,
  'model control': modelControl,
  'iterative sequences': iterative,
  triton_python_backend_utils: pythonApi,
  'the comparison itself': itself,
  perf_analyzer: perfAnalyzer,
  'remote models': remote,
}

const seed = Number(process.env.SEED ?? 1)
if (!Number.isInteger(seed)) throw new Error(`SEED must be a whole number, and is '${process.env.SEED}'`)
const real = getTriton()

const random = randomFrom(seed)
const ensembles = randomEnsembles(random, ENSEMBLES)
const models = { ...MODELS, ...ensembles }
const repository = scratchFolder()
writeModels(repository, models)

await t.test(`Triton and Consort, with SEED=${seed}`, async (t) => {
  const servers = await Promise.all([
    real.start(repository, FLAGS),
    startConsort(repository, [...FLAGS, '--allow-client-shm=true']),
  ])
  t.teardown(() => Promise.all(servers.map((server) => server.stop())))
  const [triton, consort] = await Promise.all(servers.map((server) => connect(t, server)))
  const pair = comparison(triton, consort, GENERAL)
  const setting = { seed, random, ensembles, models, repository, perfAnalyzer: real.perfAnalyzer }
  for (const [name, section] of Object.entries(SECTIONS)) await t.test(name, (t) => section(t, pair, setting))
  t.same(pair.unseen(), [], 'every general difference still occurs')
})
