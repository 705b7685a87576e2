import { discoverMachine } from '@consort/backends'
import type { Finding } from './finding.ts'
import type { Ask } from './prober.ts'

/** The GPUs, and whether ONNX Runtime can run on each. */
export async function examineDevices(ask: Ask): Promise<Finding[]> {
  const name = 'GPUs'
  let complaint: string | undefined
  const log = { debug() {}, info() {}, error() {}, warn: (_: object, message: string) => void (complaint = message) }
  const { gpus, hasCudaProvider } = await discoverMachine(log)
  if (complaint) {
    const fix = "repair NVIDIA's driver until `nvidia-smi -L` works; a container needs `--gpus all`"
    return [{ name, status: 'warning', detail: complaint, fix }]
  }
  const visible = process.env.CUDA_VISIBLE_DEVICES
  const filter = visible === undefined ? '' : ` with CUDA_VISIBLE_DEVICES='${visible}'`
  if (gpus.length === 0) return [{ name, status: 'ok', detail: `none${filter}, so every model runs on the CPU` }]

  const found: Finding = { name, status: 'ok', detail: gpus.map((id) => `gpu:${id}`).join(', ') + filter }
  return [found, ...(hasCudaProvider ? await Promise.all(gpus.map((id) => examineCuda(id, ask))) : [noProvider()])]
}

function noProvider(): Finding {
  const isBuilt = process.platform === 'linux' && process.arch === 'x64'
  return {
    name: 'CUDA',
    status: 'warning',
    detail: "ONNX Runtime's CUDA provider is not installed, so ONNX models cannot use a GPU",
    fix: isBuilt ? 'run `consort install-cuda`' : 'it is built only for Linux x86-64: run Consort there, or under WSL',
  }
}

/** This is a failure, since a model that names no device would be placed there, and not load. */
async function examineCuda(id: number, ask: Ask): Promise<Finding> {
  const { works, text } = await ask('cuda', String(id))
  const about = { name: 'CUDA', detail: `gpu:${id}: ${text}` }
  const fix = "put NVIDIA's CUDA 12 and cuDNN 9 libraries on LD_LIBRARY_PATH, or hide the GPU with CUDA_VISIBLE_DEVICES"
  return works ? { ...about, status: 'ok' } : { ...about, status: 'failed', fix }
}
