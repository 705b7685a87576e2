// The general suites that `npm run test:gpu` runs with their ONNX models on a GPU, here on the stand-in.
import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import t from 'tap'
import { NEEDS_STAND_IN } from '../../packages/runtime/test/gpu-support.ts'
import { GENERAL_SUITES } from '../gpu-suites.ts'
import { standInGpus } from './gpu-stand-in/index.ts'

t.setTimeout(600_000)

for (const file of GENERAL_SUITES) {
  t.test(file, { ...NEEDS_STAND_IN, timeout: 300_000 }, async (t) => {
    const gpus = standInGpus(t, { memoryBytes: 2 ** 32 })
    const args = ['--import=tsx', '--import=./scripts/test/preload.js', file]
    const options = { env: { ...process.env, CONSORT_TEST_GPU: '1' }, maxBuffer: 2 ** 26 }
    const { code = 0, stdout } = await promisify(execFile)(process.execPath, args, options).catch((error) => error)
    t.equal(code, 0, 'it passes', { failures: stdout.match(/^ *not ok.*(\n.*){0,20}/gm)?.slice(0, 3) })
    t.match(gpus.counters(0), { pageableBytes: 0 })
    t.ok(gpus.counters(0).runs > 0)
  })
}
