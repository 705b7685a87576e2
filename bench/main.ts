import { Command, InvalidArgumentError, Option } from 'commander'
import os from 'node:os'
import { EMBEDDERS } from './embed/models.ts'
import { benchBackpressure } from './sections/backpressure.ts'
import { benchEmbed } from './sections/embed.ts'
import { benchEnsembles, ENSEMBLES } from './sections/ensembles.ts'
import { benchGrpc, GRPC_WORKLOADS } from './sections/grpc.ts'
import { benchMemory } from './sections/memory.ts'
import { benchReloads } from './sections/reloads.ts'
import { benchScripts, SCRIPTED_CHAINS } from './sections/scripts.ts'
import { benchSearch } from './sections/search.ts'
import { benchStream } from './sections/stream.ts'
import { benchThroughput } from './sections/throughput.ts'
import { STREAM } from './streams.ts'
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
  'memory',
  'backpressure',
  'reloads',
]
const NAMES = [
  ...new Set([...[...WORKLOADS, ...EMBEDDERS].map(({ name }) => name), STREAM.name, ...ENSEMBLES, 'search']),
]

const command = new Command('bench')
  .description('Measure Consort on this machine. Any wrong answer or failed request ends the run.')
  .addOption(new Option('--sections <names...>', 'what to measure').choices(SECTIONS).default(SECTIONS, 'all'))
  .addOption(new Option('--workloads <names...>', 'what to run').choices(NAMES).default(NAMES, 'all'))
  .option('--seconds <n>', 'of each measurement', positiveInteger, 2)
  .option('--rounds <n>', 'measurements to take the median of', positiveInteger, 3)
  .option('--requests <n>', 'in the memory section', positiveInteger, 1_000_000)
  .option('--items <n>', 'in the backpressure section', positiveInteger, 1_000_000)
  .option('--reloads <n>', 'in the reloads section', positiveInteger, 1000)
  .option('--no-triton', 'do not install Triton: run the Python workloads alone, and skip the grpc section')
  .addHelpText('after', '\nExample:\n  npm run bench -- --sections throughput --workloads tiny image --seconds 5')
  .parse()
const options = command.opts<{
  sections: string[]
  workloads: string[]
  seconds: number
  rounds: number
  requests: number
  items: number
  reloads: number
  triton: boolean
}>()

const ensembles = ENSEMBLES.filter((name) => wants('ensembles', name))
const workloads = WORKLOADS.filter(({ name }) => wants('throughput', name))
const embedders = EMBEDDERS.filter(({ name }) => wants('embed', name))
const overGrpc = GRPC_WORKLOADS.filter(({ name }) => wants('grpc', name))
const stream = wants('stream', STREAM.name)
const chains = SCRIPTED_CHAINS.filter(({ name }) => wants('scripts', name))
const search = wants('search', 'search')
const memory = options.sections.includes('memory')
const backpressure = options.sections.includes('backpressure')
const reloads = options.sections.includes('reloads')

// Exit handlers stop the servers and remove the scratch files, and a signal would skip them.
for (const signal of ['SIGINT', 'SIGTERM'] as const) {
  process.once(signal, () => process.exit(128 + os.constants.signals[signal]))
}

try {
  if (workloads.length > 0 || embedders.length > 0 || chains.length > 0 || memory) requireWrk()
  else if (ensembles.length === 0 && overGrpc.length === 0 && !stream && !search && !backpressure && !reloads) {
    throw new Error('those sections run none of those workloads')
  }
  console.log(describeMachine())
  console.log(`Each figure is the median of ${options.rounds} x ${options.seconds} s. The load shares those cores.`)
  const needsTriton = stream || overGrpc.length > 0 || workloads.some(({ isPython }) => isPython)
  const triton = options.triton && needsTriton ? tryTriton() : undefined
  if (ensembles.length > 0) await benchEnsembles(ensembles, options)
  if (workloads.length > 0) await benchThroughput(workloads, options, triton)
  if (embedders.length > 0) await benchEmbed(embedders, options)
  if (overGrpc.length > 0) await benchGrpc(overGrpc, options, triton)
  if (stream) await benchStream(options, triton)
  if (chains.length > 0) await benchScripts(chains, options)
  if (search) await benchSearch(options)
  if (memory) await benchMemory(options.requests)
  if (backpressure) await benchBackpressure(options.items)
  if (reloads) await benchReloads(options.reloads)
} catch (error) {
  command.error(`error: ${(error as Error).message}`)
}

function wants(section: string, workload: string): boolean {
  return options.sections.includes(section) && options.workloads.includes(workload)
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

function positiveInteger(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number of 1 or more.')
  return Number(text)
}
