import { execFile, type ExecFileException } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { HOST_FOLDER } from '@consort/workers'
import { locateLibrary } from '../cuda/loader.ts'
import { cudaRuntime } from '../cuda/runtime.ts'
import { countCores } from './cores.ts'
import type { Machine } from './device.ts'

const DRIVER_TIMEOUT_MS = 60_000

export const DRIVER_FIX =
  'repair the driver until `nvidia-smi` works (after an update, reboot), or set CUDA_VISIBLE_DEVICES="" to use only the CPU'

export type DriverReport = Pick<Machine, 'gpuUuids' | 'driverCudaVersion'>

/** Throws if NVIDIA's driver is there but does not work, since the models would otherwise move to the CPU unnoticed. */
export async function discoverMachine(): Promise<Machine> {
  const mayHaveGpus = process.env.CUDA_VISIBLE_DEVICES !== '' && locateLibrary('libcuda.so.1').length > 0
  const report = mayHaveGpus ? await askDriver() : {}
  const gpus = [...(report.gpuUuids ?? []).keys()]
  return { cores: countCores(), gpus, hasCudaProvider: cudaRuntime() !== undefined, ...report }
}

async function askDriver(): Promise<DriverReport> {
  const query = fileURLToPath(new URL('driver-query.js', HOST_FOLDER))
  // Unlike `timeout`, a signal does not wait for a process that is stuck in the kernel.
  const signal = AbortSignal.timeout(DRIVER_TIMEOUT_MS)
  try {
    const { stdout } = await promisify(execFile)(process.execPath, [query], { signal, killSignal: 'SIGKILL' })
    // The driver may print too.
    return JSON.parse(/^\{.*\}$/m.exec(stdout)![0]) as DriverReport
  } catch (error) {
    const { stderr = '', signal: crash, code } = error as ExecFileException
    const cause = signal.aborted
      ? `no answer in ${DRIVER_TIMEOUT_MS / 1000} s`
      : stderr.trim().split('\n').at(-1) || `the query ended with ${crash ?? `status ${code}`}`
    throw new Error(`NVIDIA's driver does not work (${cause}): ${DRIVER_FIX}`, { cause: error })
  }
}
