import { execFile } from 'node:child_process'
import { availableParallelism } from 'node:os'
import { promisify } from 'node:util'
import { messageOf, type Logger } from '@consort/tensor'
import { hasCudaProvider } from '../onnx/cuda.ts'
import type { Machine } from './device.ts'

const DRIVER_TIMEOUT_MS = 30_000

export async function discoverMachine(log: Logger): Promise<Machine> {
  const gpus = visibleGpus(await askDriver(log), process.env.CUDA_VISIBLE_DEVICES)
  return { cores: availableParallelism(), gpus, hasCudaProvider: hasCudaProvider() }
}

async function askDriver(log: Logger): Promise<string> {
  try {
    return (await promisify(execFile)('nvidia-smi', ['-L'], { timeout: DRIVER_TIMEOUT_MS })).stdout
  } catch (error) {
    const isAbsent = (error as NodeJS.ErrnoException).code === 'ENOENT'
    if (!isAbsent) log.warn({}, `nvidia-smi failed, so no GPU is used: ${messageOf(error).trim()}`)
    return ''
  }
}

/**
 * The ids that CUDA will accept, given the output of `nvidia-smi -L`. As CUDA does, this reads `visible` up to its
 * first entry that names no device, numbers the devices afresh, and finds none if one is named twice.
 */
export function visibleGpus(listing: string, visible: string | undefined): number[] {
  const uuids = [...listing.matchAll(/\(UUID: ((?:GPU|MIG)-[^)]+)\)/g)].map((match) => match[1]!)
  const gpus = uuids.filter((uuid) => uuid.startsWith('GPU-'))
  if (visible === undefined) return [...gpus.keys()]

  const chosen: string[] = []
  for (const entry of visible.split(',').map((text) => text.trim())) {
    const byPrefix = /^(GPU|MIG)-/.test(entry) ? uuids.filter((uuid) => uuid.startsWith(entry)) : []
    const uuid = /^\d+$/.test(entry) ? gpus[Number(entry)] : byPrefix.length === 1 ? byPrefix[0] : undefined
    if (uuid === undefined) break
    if (chosen.includes(uuid)) return []
    chosen.push(uuid)
  }
  return [...chosen.keys()]
}
