import { CUDA_PROVIDER_PATH, hasCudaProvider, installCudaProvider } from '@consort/backends'
import type { Command } from 'commander'

export function addInstallCuda(program: Command): void {
  program
    .command('install-cuda')
    .description("fetch ONNX Runtime's CUDA provider, for ONNX models on a GPU")
    .addHelpText('after', '\nExample:\n  consort install-cuda')
    .action(async () => {
      if (!hasCudaProvider()) await installCudaProvider()
      console.log(`The CUDA provider is at ${CUDA_PROVIDER_PATH}`)
    })
}
