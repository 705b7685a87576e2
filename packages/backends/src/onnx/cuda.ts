// The CUDA provider is a large download that onnxruntime-node keeps outside its package.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { text } from 'node:stream/consumers'
import { BINDING_PATH } from './location.ts'

const PACKAGE = dirname(dirname(BINDING_PATH))
const PLATFORM = `${process.platform}/${process.arch}`

export const CUDA_PROVIDER_PATH = join(PACKAGE, 'bin/napi-v6', PLATFORM, 'libonnxruntime_providers_cuda.so')

export function hasCudaProvider(): boolean {
  return existsSync(CUDA_PROVIDER_PATH)
}

/** Runs onnxruntime-node's own installer, which knows the build that matches its library. */
export async function installCudaProvider(): Promise<void> {
  if (PLATFORM !== 'linux/x64') throw new Error(`ONNX Runtime's CUDA provider is built for linux/x64, not ${PLATFORM}`)
  const { https_proxy, HTTPS_PROXY = https_proxy } = process.env
  const installer = spawn(process.execPath, [join(PACKAGE, 'script/install.js')], {
    env: { GLOBAL_AGENT_HTTPS_PROXY: HTTPS_PROXY, ...process.env, ONNXRUNTIME_NODE_INSTALL: 'cuda12' },
    stdio: ['ignore', 'inherit', 'pipe'],
  })
  const [complaints, [status]] = await Promise.all([text(installer.stderr), once(installer, 'close')])
  if (status === 0 && hasCudaProvider()) return
  const cause = /^\w*Error: (.+)$/m.exec(complaints)?.[1] ?? complaints.trim()
  throw new Error(`could not fetch the CUDA provider from nuget.org: ${cause}`)
}
