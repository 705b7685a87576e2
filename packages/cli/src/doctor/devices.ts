import { discoverMachine, DRIVER_FIX, missingCudaLibraries, type Machine } from '@consort/backends'
import { messageOf } from '@consort/tensor'
import type { Finding } from './finding.ts'
import { convolution, tryModel } from './trials.ts'

const INSTALL = 'run `consort install-cuda`'

/** The GPUs, and whether ONNX Runtime can run on each. */
export async function examineDevices(): Promise<Finding[]> {
  const name = 'GPUs'
  const machine = await discoverMachine().catch(messageOf)
  if (typeof machine === 'string') {
    return [{ name, status: 'failed', detail: machine.replace(`: ${DRIVER_FIX}`, ''), fix: DRIVER_FIX }]
  }
  const { gpus } = machine
  const visible = process.env.CUDA_VISIBLE_DEVICES
  const filter = visible === undefined ? '' : ` with CUDA_VISIBLE_DEVICES='${visible}'`
  if (gpus.length === 0) return [{ name, status: 'ok', detail: `none${filter}, so every model runs on the CPU` }]
  const detail = gpus.map((id) => `gpu:${id}`).join(', ') + filter
  return [{ name, status: 'ok', detail }, ...(await examineCuda(machine))]
}

/** Once CUDA is installed a problem is a failure, since a model that names no device is placed on the GPUs. */
async function examineCuda({ gpus, hasCudaProvider, driverCudaVersion = 0 }: Machine): Promise<Finding[]> {
  const name = 'CUDA'
  const problem = (detail: string, fix: string): Finding[] => [
    { name, status: hasCudaProvider ? 'failed' : 'warning', detail: `ONNX models cannot use a GPU: ${detail}`, fix },
  ]
  if (process.arch !== 'x64') return problem('CUDA can be installed on x86-64 only', 'run the model in a Python step')
  if (driverCudaVersion < 13_000) {
    const version = `${Math.floor(driverCudaVersion / 1000)}.${(driverCudaVersion % 1000) / 10}`
    return problem(`the driver is for CUDA ${version}, not 13`, "install NVIDIA's driver 580 or later")
  }
  const missing = (await missingCudaLibraries()).join(', ')
  if (!hasCudaProvider) return problem(`CUDA is not installed\nmissing: ${missing}`, INSTALL)
  if (missing) return problem(`the install is incomplete\nmissing: ${missing}`, INSTALL)

  const failures = await Promise.all(gpus.map((id) => tryModel(convolution(id))))
  const fix = 'run `consort install-cuda --download-all`, or hide the GPU with CUDA_VISIBLE_DEVICES'
  return failures.map((failure, id): Finding => {
    const about = { name, detail: `gpu:${id}: ${failure ?? 'ran a convolution'}` }
    return failure ? { ...about, status: 'failed', fix } : { ...about, status: 'ok' }
  })
}
