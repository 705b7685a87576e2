// GPUs for a test: the machine's own under `npm run test:gpu`, and otherwise the stand-in.
import { discoverMachine } from '@consort/backends'
import { standInGpus } from '../../../scripts/test/gpu-stand-in/index.ts'
import { serve } from './support.ts'

const real = process.env.CONSORT_TEST_GPU ? await discoverMachine() : undefined

/** Options for a test that needs so many GPUs. */
export function needsGpus(count = 1) {
  if (real) return { skip: real.gpus.length < count && `it needs ${count} GPUs` }
  return { skip: process.platform !== 'linux' && 'the stand-in needs Linux' }
}

/** Options for a test that needs faults on demand, or the stand-in's counts. */
export const NEEDS_STAND_IN = real ? { skip: 'it needs the stand-in' } : needsGpus()

/** Call it before `serve`. `standIn` is undefined on real GPUs. */
export function gpuSetup(t, { count = 1, ...options } = {}) {
  const standIn = real ? undefined : standInGpus(t, { count, ...options })
  return { standIn, machine: standIn?.machine ?? { ...real, gpus: real.gpus.slice(0, count) } }
}

export const onGpu = (gpus: number | number[] = 0, count = 1) =>
  `instance_group { kind: KIND_GPU gpus: [${gpus}] count: ${count} }`
export const ON_CPU = 'instance_group { kind: KIND_CPU }'

/** As `serve`. `crossed` runs some work, and gives the bytes that went to and from all GPUs meanwhile. */
export async function serveOnGpus(t, models, { count = 1, memoryBytes = undefined, ...options } = {}) {
  const { machine, standIn } = gpuSetup(t, { count, memoryBytes })
  const served = await serve(t, models, { machine, gpuMemoryBudget: 2 ** 24, ...options })
  const sum = (gpus, name) => gpus.reduce((total, gpu) => total + gpu[name], 0)
  const totals = () => {
    const { gpus } = served.runtime.memoryStatus()
    const seen = standIn && machine.gpus.map((id) => standIn.counters(id))
    return [
      [sum(gpus, 'uploaded_bytes'), sum(gpus, 'downloaded_bytes')],
      seen && [sum(seen, 'uploadedBytes'), sum(seen, 'downloadedBytes'), sum(seen, 'pageableBytes')],
    ]
  }
  const crossed = async (work) => {
    const before = totals()
    await work()
    const [[up, down], seen] = totals().map((counts, at) => counts?.map((count, kind) => count - before[at][kind]))
    if (seen) t.same(seen, [up, down, 0], 'the driver has seen the same bytes, all of them pinned')
    return { up, down }
  }
  const hostOf = (model) => served.runtime.workers().find(({ models }) => models.includes(`${model}:1`))
  return { ...served, machine, standIn, crossed, hostOf }
}
