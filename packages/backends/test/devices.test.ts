import { formatDevice, place, sessionOptions, visibleGpus } from '@consort/backends'
import t from 'tap'

const LISTING = `GPU 0: Card (UUID: GPU-aaaa-1111)
  MIG 1g.10gb     Device  0: (UUID: MIG-cccc-1111)
GPU 1: Card (UUID: GPU-abbb-2222)
GPU 2: Card (UUID: GPU-bbbb-3333)
`

t.test('CUDA_VISIBLE_DEVICES is read as CUDA reads it', async (t) => {
  const cases = [
    [undefined, 3],
    ['', 0],
    ['-1', 0],
    ['2', 1],
    ['2, 0', 2],
    ['0,7,1', 1],
    ['1,1', 0],
    ['GPU-ab,GPU-b', 2],
    ['GPU-a', 0],
    ['MIG-cccc-1111', 1],
  ]
  for (const [visible, count] of cases)
    t.same(visibleGpus(LISTING, visible), [0, 1, 2].slice(0, count), String(visible))
  t.same(visibleGpus('', '0'), [])
})

t.test('placement', async (t) => {
  const cases = [
    [{ kind: 'GPU', gpus: [0, 1], count: 2 }, {}, 'gpu:0 gpu:1 gpu:0 gpu:1'],
    [{ kind: 'GPU' }, {}, 'gpu:0 gpu:1 gpu:2'],
    [{ kind: 'GPU' }, { allowedGpus: [0, 2] }, 'gpu:0 gpu:2'],
    [{ kind: 'GPU', gpus: [0, 1] }, { allowedGpus: [0, 2] }, 'gpu:0', /warning: .*no instance on GPU 1/],
    [{ kind: 'GPU', gpus: [1] }, { allowedGpus: [0] }, undefined, /error: .*--gpus leaves out/],
    [{ kind: 'GPU', gpus: [5] }, {}, undefined, /error: .*GPU 5, but this machine has only 0, 1, 2/],
    [{ kind: 'GPU' }, { hasCudaProvider: false }, undefined, /error: .*consort install-cuda/],
    [{ kind: 'GPU', gpus: [3], count: 3 }, { gpus: [] }, 'cpu cpu cpu', /warning: .*runs on the CPU/],
    [{ kind: 'GPU' }, { gpus: [], strict: true }, undefined, /error: .*no GPUs are available/],
    [{ kind: 'AUTO' }, {}, 'gpu:0 gpu:1 gpu:2'],
    [{ kind: 'AUTO', gpus: [0, 5] }, {}, 'cpu cpu'],
    [{ kind: 'AUTO' }, { gpus: [], strict: true }, 'cpu cpu'],
    [{ kind: 'AUTO' }, { hasCudaProvider: false }, 'cpu cpu', /warning: .*consort install-cuda/],
    [{ kind: 'CPU' }, { backend: 'javascript' }, 'cpu'],
    [{ kind: 'CPU', passive: true }, {}, undefined, /error: .*passive/],
  ]
  for (const [group, setting, devices, problem] of cases) {
    const { gpus = [0, 1, 2], hasCudaProvider = true, backend = 'onnxruntime', ...policy } = setting
    const groups = [{ name: 'm', count: 0, gpus: [], passive: false, ...group }]
    const { instances, problems } = place(groups, backend, { machine: { cores: 2, gpus, hasCudaProvider }, ...policy })
    const name = JSON.stringify([group, setting])
    if (devices) t.equal(instances.map(({ device }) => formatDevice(device)).join(' '), devices, name)
    t.match(problems.map(({ severity, message }) => `${severity}: ${message}`).join('\n'), problem ?? /^$/, name)
  }
})

t.test('session options', async (t) => {
  const options = (device, parameters = {}, graphOptimizationLevel = 0) =>
    sessionOptions(device, { parameters, graphOptimizationLevel, defaultThreads: 6 })
  const cpu = { kind: 'cpu' }
  t.strictSame(options({ kind: 'gpu', id: 3 }).executionProviders, [{ name: 'cuda', deviceId: 3 }])
  t.has(options(cpu), { executionProviders: ['cpu'], intraOpNumThreads: 6, executionMode: 'sequential' })
  t.has(options(cpu, { intra_op_thread_count: '2', execution_mode: '1', enable_mem_arena: 'False', other: '?' }), {
    intraOpNumThreads: 2,
    executionMode: 'parallel',
    enableCpuMemArena: false,
  })
  t.same(
    [-1, 0, 1, 2].map((level) => options(cpu, {}, level).graphOptimizationLevel),
    ['basic', 'all', 'extended', 'disabled'],
  )
  t.throws(() => options(cpu, { intra_op_thread_count: '-1' }), /'intra_op_thread_count' must be a whole number.*'-1'/)
})
