// Measures one workload's contenders in turn. One that fails or hangs drops out, and the others go on.
import type { IndexRow } from '../../packages/runtime/dist/index.js'
import { messageOf } from '../../packages/tensor/dist/index.js'
import { memoryReport } from '../budget.ts'
import { compare, type Contender, type Sample, type Schedule } from '../measure.ts'
import { scratchFolder } from '../scratch.ts'
import { startConsort, type Server } from '../servers.ts'
import type { Triton } from '../triton.ts'
import { checkReference, checkRows, type Rows } from './answers.ts'
import { startBareLoop } from './bare.ts'
import type { Torch } from './machine.ts'
import { Requests } from './served.ts'
import type { GpuWorkload } from './workloads.ts'

export type RunBy = 'consort' | 'consort, budget 0' | 'one by one' | 'bare loop' | 'triton'

export interface Result {
  readonly runBy: RunBy
  sample?: Sample
  failure?: string
  /** For each request, as Consort counts them. */
  crossedBytes?: readonly [uploaded: number, downloaded: number]
  loadBusyShare?: number
}

/** How long a start, or a round beyond its own seconds, may take. A first run loads kernels and searches among them. */
const [START_LIMIT_S, OVERRUN_LIMIT_S] = [60, 30]
const STOP_LIMIT_S = 10
/** Triton's default pool of 64 MB would hold only one of the tensors between the steps. */
const TRITON_POOL = `--cuda-memory-pool-byte-size=0:${2 ** 31}`
const NO_SAMPLE: Sample = { perSecond: NaN, p50Ms: NaN, p99Ms: NaN }

/** Throws only if there are no answers to check against, which come from the bare loop. */
export async function measure(workload: GpuWorkload, schedule: Schedule, torch?: Torch, triton?: Triton) {
  const repository = scratchFolder()
  workload.write(repository, torch?.folder)
  const loop = startBareLoop(workload, repository, torch?.python)
  const flags = ['--gpus', '0', '--strict-devices', ...(torch ? ['--python', torch.python] : [])]
  const consort = startConsort(repository, flags)
  const onHost = startConsort(repository, [...flags, '--gpu-memory-budget', '0'])
  const peer = triton && startTriton(triton, repository)
  const starts = Promise.allSettled([consort, onHost, peer])
  try {
    const reference = (await within(START_LIMIT_S, loop.run(0))).answers[0]!
    checkReference(reference)
    const bare: Contender = async ({ seconds }) => {
      const { answers, ...sample } = await loop.run(seconds)
      for (const rows of answers) checkRows(rows, reference)
      return sample
    }
    const entry = (runBy: RunBy, open: (result: Result) => Promise<Contender>) => {
      const result: Result = { runBy }
      return { result, contender: droppingOut(result, () => open(result)) }
    }
    const served = (runBy: RunBy, starting: Promise<Server>) =>
      entry(runBy, async (result) => checkedRequests(await starting, workload, reference, result))
    const entries = [
      served('consort', consort),
      served('consort, budget 0', onHost),
      served('one by one', consort),
      entry('bare loop', async () => bare),
      ...(peer ? [served('triton', peer)] : []),
    ]
    const contenders = entries.map(({ contender }) => contender)
    const { samples } = (await compare(contenders, schedule, [workload.connections]))[0]!
    return entries.map(({ result }, at): Result => (result.failure ? result : { ...result, sample: samples[at] }))
  } finally {
    await loop.stop()
    for (const start of await starts) if (start.status === 'fulfilled') await stop(start.value)
  }
}

/** The end of Triton's log does not say why a model has not loaded, so it is left running and asked. */
async function startTriton(triton: Triton, repository: string): Promise<Server> {
  const server = await triton.start(repository, [TRITON_POOL, '--exit-on-error=false'])
  const index = await fetch(`${server.url}/v2/repository/index`, { method: 'POST' })
  const unloaded = ((await index.json()) as IndexRow[]).find(({ reason }) => reason)
  if (!unloaded) return server
  await stop(server)
  throw new Error(`${unloaded.name} did not load: ${unloaded.reason!.split('\n')[0]}`)
}

/** A server that has hung is killed. One that has crashed has already failed its contender. */
async function stop(server: Server | undefined): Promise<void> {
  if (server) await within(STOP_LIMIT_S, server.stop()).catch(() => server.kill())
}

/** Checks the answers now, and again after each run. */
async function checkedRequests(server: Server, workload: GpuWorkload, reference: Rows, result: Result) {
  const requests = new Requests(server.url, workload, result.runBy === 'one by one' ? 'one by one' : 'ensemble')
  const counts = async () => (server.name === 'consort' ? (await memoryReport(server.url)).gpus[0] : undefined)
  await requests.check(reference)
  const contender: Contender = async (load) => {
    const sample = await requests.run(load)
    result.loadBusyShare = requests.busyShare
    const before = await counts()
    await requests.check(reference)
    const after = await counts()
    if (before && after) {
      const each = (count: 'uploaded_bytes' | 'downloaded_bytes') =>
        (after[count] - before[count]) / workload.connections
      result.crossedBytes = [each('uploaded_bytes'), each('downloaded_bytes')]
    }
    return sample
  }
  return contender
}

/** Opens the contender at its first turn. After a failure, which goes into `result`, its turns take no time. */
function droppingOut(result: Result, open: () => Promise<Contender>): Contender {
  let run: Contender | undefined
  return async (load) => {
    if (result.failure) return NO_SAMPLE
    try {
      run ??= await within(START_LIMIT_S, open())
      return await within(load.seconds + OVERRUN_LIMIT_S, run(load))
    } catch (error) {
      result.failure = messageOf(error)
      return NO_SAMPLE
    }
  }
}

function within<T>(seconds: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => reject(new Error(`there was no answer in ${seconds} s`)), 1000 * seconds)
    void work.then(resolve, reject).finally(() => clearTimeout(timer))
  })
}
