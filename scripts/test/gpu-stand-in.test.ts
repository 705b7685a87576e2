import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import t from 'tap'
import { cudaRuntime } from '../../packages/backends/src/cuda/runtime.ts'
import { addGraph, loopGraph, onnx, repository, row, serve, values } from '../../packages/runtime/test/support.ts'
import { PYTHON } from '../python.ts'
import { SPOILING_VALUE, standInGpus } from './gpu-stand-in/index.ts'

if (process.platform !== 'linux') {
  t.plan(0, 'the stand-in needs Linux')
  process.exit()
}

const MODELS = repository(t)
writeFileSync(join(MODELS, 'add.onnx'), addGraph())
writeFileSync(join(MODELS, 'loop.onnx'), loopGraph())

const twoGpus = (t) => standInGpus(t, { count: 2, memoryBytes: 2 ** 20 })

function runCase(name) {
  const env = { ...process.env, MODELS, CORE_LIBRARY: cudaRuntime().library, SPOILING_VALUE: String(SPOILING_VALUE) }
  return promisify(execFile)(PYTHON, ['scripts/test/gpu-stand-in/cases.py', name], { env })
}

const CASES = {
  contexts: { violations: [/before cuInit/, /no current context/, /stream of another context/, /destroyed/] },
  memory: {
    violations: [/out of bounds/, /host pointer/, /overlap/, /pending copy/, /freed/, /cuMemFree.*not the base/],
  },
  streams: { counters: [{ uploads: 3, uploadedBytes: 48, downloads: 6, deviceCopiedBytes: 16, pageableBytes: 128 }] },
  sharing: { violations: [/cuIpcGetMemHandle.*not the base/, /own handle/, /closed/] },
  exporter_dies: {},
  exporter_frees: {},
  arrays: {},
  triton_client: {},
  runs: { counters: [{ runs: 0 }, { runs: 4, plans: 3, uploads: 3, allocatedBytes: 0 }] },
  bad_runs: {
    violations: [/on GPU 0/, /not aligned/, /freed/, /out of bounds/, /host pointer/, /overlaps/, /pending/],
  },
  graphs: { counters: [{}, { runs: 4, captures: 2, replays: 1, plans: 3 }] },
  call_during_capture: { violations: [/while another thread captures a graph/] },
  two_callers: { violations: [/two callers/] },
}

for (const [name, { violations = [], counters = [] }] of Object.entries<{ violations?; counters? }>(CASES)) {
  t.test(name.replaceAll('_', ' '), async (t) => {
    const gpus = twoGpus(t)
    t.equal((await runCase(name)).stderr, '')
    const found = gpus.takeViolations()
    t.match(found, violations)
    t.same(found.slice(violations.length), [])
    counters.forEach((expected, gpu) => t.hasStrict(gpus.counters(gpu), expected))
  })
}

t.test('a test can make allocations fail, and spoil a process', async (t) => {
  const gpus = twoGpus(t)
  const running = runCase('faults')
  const { stdin, stdout, pid } = running.child
  await once(stdout, 'data')
  t.same([gpus.pids(), gpus.counters(1).allocatedBytes], [[pid], 1000])
  gpus.failAllocations()
  stdin.write('\n')
  await once(stdout, 'data')
  gpus.spoil(pid)
  stdin.end()
  await running
  t.same([gpus.pids(), gpus.counters(1).allocatedBytes], [[], 0])
})

t.test('a violation that no test takes fails the teardown', async (t) => {
  const teardowns = []
  twoGpus({ teardown: (action) => teardowns.push(action) })
  const [check, ...others] = teardowns
  t.teardown(() => others.forEach((action) => action()))
  await runCase('contexts')
  t.throws(check, /rules were broken:\n.*before cuInit/)
})

t.test('a model is served on a stand-in GPU', async (t) => {
  const gpus = standInGpus(t, { count: 2 })
  const m = onnx(addGraph(), { extra: 'instance_group { kind: KIND_GPU gpus: [1] }' })
  const { infer } = await serve(t, { m }, { machine: gpus.machine })
  t.same(values(await infer('m', { X: row(1) })), [2])
  t.same([gpus.counters(0).runs, gpus.counters(1).runs], [0, 1])
})
