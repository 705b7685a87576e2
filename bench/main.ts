import { Command, Option } from 'commander'
import { existsSync, writeFileSync } from 'node:fs'
import os from 'node:os'
import { FRAMEWORKS_PYTHON } from '../scripts/python.ts'
import { drawChart } from './chart.ts'
import { EMBEDDERS } from './embed/models.ts'
import { positiveInteger } from './flags.ts'
import { GPU_WORKLOADS } from './gpu/workloads.ts'
import { HUB_WORKLOADS } from './hub/workloads.ts'
import { benchAgainst } from './sections/against.ts'
import { benchBackpressure } from './sections/backpressure.ts'
import { benchEmbed } from './sections/embed.ts'
import { benchEnsembles, ENSEMBLES } from './sections/ensembles.ts'
import { benchForest } from './sections/forest.ts'
import { benchGpu } from './sections/gpu.ts'
import { benchGrpc, GRPC_WORKLOADS } from './sections/grpc.ts'
import { benchHub } from './sections/hub.ts'
import { benchMemory } from './sections/memory.ts'
import { benchPayloads } from './sections/payloads.ts'
import { benchPytorch, RESNET } from './sections/pytorch.ts'
import { benchReloads } from './sections/reloads.ts'
import { benchScaling } from './sections/scaling.ts'
import { benchScripts, SCRIPTED_CHAINS } from './sections/scripts.ts'
import { benchSearch } from './sections/search.ts'
import { benchSessions } from './sections/sessions.ts'
import { benchStartup, STARTUP_WORKLOADS } from './sections/startup.ts'
import { benchStream } from './sections/stream.ts'
import { benchThroughput } from './sections/throughput.ts'
import { fromRoot } from './servers.ts'
import { STREAM } from './streams.ts'
import { Scores } from './targets.ts'
import { getTriton, type Triton } from './triton.ts'
import { WORKLOADS } from './workloads.ts'
import { requireWrk } from './wrk.ts'

const SECTIONS = [
  'ensembles',
  'throughput',
  'embed',
  'grpc',
  'stream',
  'scripts',
  'search',
  'forest',
  'startup',
  'scaling',
  'payloads',
  'memory',
  'backpressure',
  'reloads',
  'sessions',
]
/** These are measured by default only where the frameworks are installed. */
const FRAMEWORK_SECTIONS = ['hub', 'pytorch']
const CHART = 'docs/performance.svg'
const NAMES = [
  ...new Set([
    ...[...HUB_WORKLOADS, ...WORKLOADS, ...EMBEDDERS].map(({ name }) => name),
    STREAM.name,
    ...ENSEMBLES,
    'search',
    RESNET,
    'forest',
    ...GPU_WORKLOADS,
  ]),
]

const command = new Command('bench')
  .description('Measure Consort on this machine. Any wrong answer or failed request ends the run.')
  .addOption(
    new Option('--sections <names...>', 'what to measure')
      .choices([...SECTIONS, ...FRAMEWORK_SECTIONS, 'gpu'])
      .default(existsSync(FRAMEWORKS_PYTHON) ? [...SECTIONS, ...FRAMEWORK_SECTIONS] : SECTIONS, 'all but gpu'),
  )
  .addOption(new Option('--workloads <names...>', 'what to run').choices(NAMES).default(NAMES, 'all'))
  .option('--seconds <n>', 'of each measurement', positiveInteger, 2)
  .option('--rounds <n>', 'measurements to take the median of', positiveInteger, 3)
  .option('--warm-up <n>', 'the most seconds of warm-up for each contender', positiveInteger, 15)
  .option('--chart <file>', `where to draw what was measured; without it, only a run with every bar draws ${CHART}`)
  .option('--requests <n>', 'in the memory section', positiveInteger, 1_000_000)
  .option('--items <n>', 'in the backpressure section', positiveInteger, 1_000_000)
  .option('--reloads <n>', 'in the reloads section', positiveInteger, 1000)
  .option('--quick', 'in the gpu section, use small networks and one short round, to see that it works')
  .option('--torch-python <path>', "in the gpu section, the interpreter with PyTorch (default: the tests', or python3)")
  .option('--against <clone>', 'in place of the sections, compare each workload with the build in another clone')
  .option('--no-triton', 'do not install Triton: run the Python workloads alone, and skip the grpc section')
  .option('--no-peers', "do not install Infinity and llama.cpp's server: run the hub section's workloads alone")
  .addHelpText('after', '\nExample:\n  npm run bench -- --sections throughput --workloads tiny image --seconds 5')
  .parse()
const options = command.opts<{
  sections: string[]
  workloads: string[]
  seconds: number
  rounds: number
  warmUp: number
  chart?: string
  against?: string
  requests: number
  items: number
  reloads: number
  quick?: boolean
  torchPython?: string
  triton: boolean
  peers: boolean
}>()

const fromHub = HUB_WORKLOADS.filter(({ name }) => wants('hub', name))
const ensembles = ENSEMBLES.filter((name) => wants('ensembles', name))
const workloads = WORKLOADS.filter(({ name }) => wants('throughput', name))
const embedders = EMBEDDERS.filter(({ name }) => wants('embed', name))
const overGrpc = GRPC_WORKLOADS.filter(({ name }) => wants('grpc', name))
const stream = wants('stream', STREAM.name)
const chains = SCRIPTED_CHAINS.filter(({ name }) => wants('scripts', name))
const search = wants('search', 'search')
const pytorch = wants('pytorch', RESNET)
const forest = wants('forest', 'forest')
const startups = STARTUP_WORKLOADS.filter(({ name }) => wants('startup', name))
const scaling = options.sections.includes('scaling')
const payloads = options.sections.includes('payloads')
const memory = options.sections.includes('memory')
const backpressure = options.sections.includes('backpressure')
const reloads = options.sections.includes('reloads')
const sessions = options.sections.includes('sessions')
const onGpu = GPU_WORKLOADS.filter((name) => wants('gpu', name))

// Either would be measured as the server's own start-up: Node reads the certificates, and Python compiles afresh.
delete process.env.NODE_EXTRA_CA_CERTS
delete process.env.PYTHONDONTWRITEBYTECODE
// The bench runs ONNX Runtime itself, and other builds of Consort.
process.env.ORT_DISABLE_TELEMETRY = '1'

// Exit handlers stop the servers and remove the scratch files, and a signal would skip them.
for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.once(signal, () => process.exit(128 + os.constants.signals[signal]))
}

try {
  await (options.against === undefined ? runSections() : compareWith(options.against))
} catch (error) {
  command.error(`error: ${(error as Error).message}`)
}

async function compareWith(clone: string): Promise<void> {
  requireWrk()
  console.log(describeMachine())
  await benchAgainst(clone, options.workloads, options, options.triton ? tryTriton() : undefined)
}

async function runSections(): Promise<void> {
  if ([...workloads, ...embedders, ...chains, ...startups].length > 0 || scaling || memory) requireWrk()
  else if (
    [...fromHub, ...ensembles, ...overGrpc, ...onGpu].length === 0 &&
    ![stream, search, pytorch, forest, payloads, backpressure, reloads, sessions].includes(true)
  ) {
    throw new Error('those sections run none of those workloads')
  }
  console.log(describeMachine())
  console.log(`Rates are the median of ${options.rounds} x ${options.seconds} s. The load shares those cores.`)
  console.log(`Each contender first runs until it is warm, for at most ${options.warmUp} s.`)
  const needsTriton = stream || overGrpc.length > 0 || [...workloads, ...startups].some(({ isPython }) => isPython)
  const triton = options.triton && needsTriton ? tryTriton() : undefined
  const scores = new Scores()
  if (fromHub.length > 0) await benchHub(fromHub, options, options.peers)
  if (ensembles.length > 0) await benchEnsembles(ensembles, options)
  if (workloads.length > 0) await benchThroughput(workloads, options, scores, triton)
  if (embedders.length > 0) await benchEmbed(embedders, options, scores)
  if (overGrpc.length > 0) await benchGrpc(overGrpc, options, scores, triton)
  if (stream) await benchStream(options, scores, triton)
  saveChart(scores)
  if (chains.length > 0) await benchScripts(chains, options)
  if (search) await benchSearch(options)
  if (pytorch) await benchPytorch(options)
  if (forest) await benchForest(options)
  if (startups.length > 0) await benchStartup(startups, options, triton)
  if (scaling) await benchScaling(options)
  if (payloads) await benchPayloads()
  if (memory) await benchMemory(options.requests)
  if (backpressure) await benchBackpressure(options.items)
  if (reloads) await benchReloads(options.reloads)
  if (sessions) await benchSessions()
  if (onGpu.length > 0) await benchGpu(onGpu, options)
}

function wants(section: string, workload: string): boolean {
  return options.sections.includes(section) && options.workloads.includes(workload)
}

function saveChart(scores: Scores): void {
  const file = options.chart ?? (scores.isComplete ? fromRoot(CHART) : undefined)
  if (file === undefined) return
  if (scores.list().length === 0) return console.log('\nNo chart is drawn: nothing that has a target was measured.')
  writeFileSync(file, drawChart(scores.list()))
  console.log(`\nThe chart is in ${file}`)
}

function tryTriton(): Triton | undefined {
  try {
    return getTriton()
  } catch (error) {
    console.log(`\nTriton is skipped: ${(error as Error).message}`)
    return undefined
  }
}

function describeMachine(): string {
  const memory = `${(os.totalmem() / 2 ** 30).toFixed(1)} GiB`
  const cores = `${os.availableParallelism()} cores of ${os.cpus()[0]?.model ?? 'an unknown CPU'}`
  return `${cores}, ${memory}, ${os.type()} ${os.arch()}, Node ${process.version}`
}
