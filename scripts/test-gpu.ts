// `npm run test:gpu`: the tests of the ONNX backend, of pinning and of the examples, on this machine's GPUs. It fetches nothing.
import { spawnSync } from 'node:child_process'
import { discoverMachine } from '../packages/backends/dist/index.js'

const SUITES = ['gpu', 'onnx', 'onnx-engine', 'padding', 'ragged', 'sequence-state']
const FILES = [...SUITES.map((name) => `packages/runtime/test/${name}.test.ts`), 'scripts/test/examples.test.ts']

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
const args = ['scripts/run-tests.js', 'quick', ...FILES, ...process.argv.slice(2)]
process.exitCode = spawnSync(process.execPath, args, { stdio: 'inherit', env }).status ?? 1
