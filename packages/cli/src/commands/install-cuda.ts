import { installCuda } from '@consort/backends'
import type { Command } from 'commander'
import { Progress } from '../bench/progress.ts'
import { progressText } from '../format.ts'
import { nonEmpty } from '../values.ts'

const AFTER_HELP = `
It installs into the package, or into the folder that CONSORT_CUDA_DIR names. Run it again to check and repair an install.

Example:
  consort install-cuda --python .venv`

export function addInstallCuda(program: Command): void {
  program
    .command('install-cuda')
    .description('fetch what ONNX models need to run on a GPU, apart from the driver')
    .option('--index-url <url>', "Python package index (default: PIP_INDEX_URL, pip's config or PyPI)", nonEmpty)
    .option('--python <path>', 'interpreter or virtual environment whose NVIDIA libraries are used', nonEmpty)
    .option('--download-all', 'also fetch the libraries that the machine or Python already has')
    .addHelpText('after', AFTER_HELP)
    .action(async (flags: Parameters<typeof installCuda>[0]) => {
      const progress = new Progress(process.stderr)
      let shown = ''
      const folder = await installCuda(flags, {
        onProgress(project, receivedBytes, totalBytes) {
          const text = progressText(project, receivedBytes, totalBytes)
          if (text !== shown) progress.say((shown = text))
        },
        onDone(project, outcome) {
          progress.clear()
          console.log(`${project}: ${outcome}`)
        },
      }).finally(() => progress.clear())
      console.log(`CUDA is installed in ${folder}. \`consort doctor\` tries it on each GPU.`)
    })
}
