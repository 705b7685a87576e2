// Pipelines on a GPU, beside a bare loop, a server that keeps no tensors there, and a client that calls the steps itself.
import { discoverMachine } from '../../packages/backends/dist/index.js'
import { messageOf } from '../../packages/tensor/dist/index.js'
import { PYTHON } from '../../scripts/python.ts'
import { cardName, findTorch } from '../gpu/machine.ts'
import { measure, type Result, type RunBy } from '../gpu/measure.ts'
import { gpuWorkloads, type GpuWorkload } from '../gpu/workloads.ts'
import type { Schedule } from '../measure.ts'
import { fixed, ratioCell, SAMPLE_COLUMNS, sampleCells, startTable, whole } from '../table.ts'
import { TARGET_COLUMN } from '../targets.ts'
import { getTriton, hasTriton } from '../triton.ts'

export interface GpuOptions extends Schedule {
  readonly quick?: boolean
  readonly torchPython?: string
  readonly triton: boolean
}

/** Time on a GPU is dear, and the four workloads have seventeen contenders. */
const MAX_WARM_UP_S = 3
const QUICK: Schedule = { seconds: 0.25, rounds: 1, warmUp: 0 }

/** Throws at the end if anything has failed. */
export async function benchGpu(names: readonly string[], options: GpuOptions): Promise<void> {
  const { gpuUuids: [uuid] = [], hasCudaProvider } = await discoverMachine()
  if (uuid === undefined) return console.log('\nThe gpu section is skipped: this machine has no GPU.')
  const schedule = options.quick ? QUICK : { ...options, warmUp: Math.min(options.warmUp, MAX_WARM_UP_S) }
  console.log(`\nGPU 0 is ${cardName(uuid)}.`)
  if (options.quick)
    console.log('This is a quick run, with small networks and one short round. Its rates mean nothing.')
  else console.log(`Here a warm-up takes at most ${schedule.warmUp} s.`)

  const pythons = options.torchPython ? [options.torchPython] : [PYTHON, 'python3']
  const torch = names.includes('torch') ? findTorch(pythons) : undefined
  const triton = torch && options.triton && hasTriton() ? getTriton() : undefined
  if (torch) console.log(`PyTorch ${torch.version} is in ${torch.python}.${triton ? '' : ' Triton is left out.'}`)
  const workloads = gpuWorkloads(options.quick ? 'small' : 'full').filter(({ name, torchSizes }) => {
    if (!names.includes(name)) return false
    if (torchSizes ? torch : hasCudaProvider) return true
    const why = torchSizes
      ? `there is no PyTorch with CUDA in ${pythons.join(' or ')} (--torch-python names another)`
      : 'CUDA is not installed (run `npm run consort -- install-cuda`)'
    console.log(`${name} is skipped: ${why}.`)
    return false
  })
  if (workloads.length === 0) return

  const printRow = startTable('Photos or texts a second on the GPU, and the bytes that cross for each request', [
    ['workload', -8],
    ['run by', -17],
    ...SAMPLE_COLUMNS,
    ['bytes up', 11],
    ['bytes down', 11],
    ['load busy', 9],
    ['consort is', 10],
    TARGET_COLUMN,
  ])
  const failed = new Set<string>()
  const fail = (name: string, subject: string, why: string) => {
    failed.add(name)
    console.log(`${subject} failed: ${why}`)
  }
  for (const workload of workloads) {
    const { name, torchSizes } = workload
    try {
      const results = await (torchSizes ? measure(workload, schedule, torch, triton) : measure(workload, schedule))
      for (const result of results) {
        if (result.failure) fail(name, `${name}, run by ${result.runBy},`, result.failure)
        else printRow(name, result.runBy, ...cellsOf(workload, result, results[0]!))
      }
    } catch (error) {
      fail(name, name, messageOf(error))
    }
  }
  if (failed.size > 0) throw new Error(`on the GPU, there were failures in ${[...failed].join(', ')}`)
}

function cellsOf({ targets }: GpuWorkload, result: Result, consort: Result): string[] {
  const { runBy, sample, crossedBytes = [NaN, NaN], loadBusyShare = NaN } = result
  const target: Partial<Record<RunBy, number>> = { 'bare loop': targets.share, 'one by one': targets.gain, triton: 1 }
  const ratio = consort.sample && result !== consort ? ratioCell(consort.sample, sample) : ''
  const cells = [...sampleCells(sample!), ...crossedBytes.map(whole), fixed(loadBusyShare, 2)]
  return [...cells, ratio && `${ratio} x`, target[runBy]?.toFixed(2) ?? '']
}
