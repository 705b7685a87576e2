// `npm run test:gpu`: all that concerns GPUs, the ONNX backend and the examples, on this machine's GPUs. It fetches nothing.
import { spawnSync } from 'node:child_process'
import { readdirSync } from 'node:fs'
import { discoverMachine } from '../packages/backends/dist/index.js'
import { GENERAL_SUITES } from './gpu-suites.ts'

const files = readdirSync('packages')
  .flatMap((name) => readdirSync(`packages/${name}/test`).map((file) => `packages/${name}/test/${file}`))
  .filter((file) => /\/(gpu|gpu-.+|cuda-shared-memory)\.test\.ts$/.test(file))
  .concat(GENERAL_SUITES)

const { gpus, hasCudaProvider } = await discoverMachine()
if (gpus.length === 0 || !hasCudaProvider) {
  const why =
    gpus.length === 0 ? 'This machine has no GPU' : 'CUDA is not installed (run `npm run consort -- install-cuda`)'
  console.error(`${why}, so no test has run on one.`)
  process.exit(1)
}
console.log(`Testing on ${gpus.map((id) => `gpu:${id}`).join(', ')}.`)
// TF32 keeps three digits, and the tests compare with full FP32.
const env = { ...process.env, CONSORT_TEST_GPU: '1', NVIDIA_TF32_OVERRIDE: '0' }
const named = process.argv.slice(2)
const args = ['scripts/run-tests.js', 'quick', ...(named.some((arg) => arg.endsWith('.ts')) ? [] : files), ...named]
process.exitCode = spawnSync(process.execPath, args, { stdio: 'inherit', env }).status ?? 1
