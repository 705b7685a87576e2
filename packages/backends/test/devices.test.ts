import { mkdirSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { discoverMachine, formatDevice, findBackend, place } from '@consort/backends'
import t from 'tap'
import { repository } from '../../runtime/test/support.ts'
import { cpuQuota } from '../dist/devices/cores.js'
import { INIT_CRASHES, setEnv, standInDriver, uuidOf } from '../../../scripts/test/gpu-stand-in/index.ts'

t.test('the driver says which GPUs there are', { skip: process.platform !== 'linux' }, async (t) => {
  const discover = (driver, variables = {}) => {
    setEnv(t, { ...standInDriver(t, driver), ...variables })
    return discoverMachine()
  }
  t.hasStrict(await discover({ count: 2 }), { gpus: [0, 1], gpuUuids: [0, 1].map(uuidOf), driverCudaVersion: 13000 })
  t.same((await discover({ init: 100 })).gpus, [], 'no device')
  t.same((await discover({ init: 34 })).gpus, [], 'a stub library')
  await t.rejects(discover({ init: 803 }), /\(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, code 803\): .*CUDA_VISIBLE_DEVICES/)
  await t.rejects(discover({ init: 9999 }), /unknown error, code 9999/)
  await t.rejects(discover({ init: INIT_CRASHES }), /driver does not work \(the query ended with SIGKILL\)/)
  writeFileSync(join(process.env.LD_LIBRARY_PATH, 'libcuda.so.1'), '')
  await t.rejects(discoverMachine(), /driver does not work \(.*file too short/)
  t.same((await discover({ init: 803 }, { CUDA_VISIBLE_DEVICES: '' })).gpus, [])
})

t.test('the CPU quota is the smallest of a cgroup and those above it', async (t) => {
  const v2 = '30 20 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw'
  const v1 = (group) =>
    `31 20 0:27 / /set rw - cgroup cgroup rw,cpuset\n32 20 0:28 ${group} /cg rw - cgroup cgroup rw,cpu,cpuacct`
  const quota = (folder, us) => ({
    [`${folder}/cpu.cfs_quota_us`]: `${us}\n`,
    [`${folder}/cpu.cfs_period_us`]: '50000\n',
  })
  const inV1 = '5:cpuset:/\n4:cpu,cpuacct:/pod/box\n0::/\n'
  for (const [mountinfo, cgroup, files, cores] of [
    [v2, '0::/\n', { 'cg/cpu.max': '50000 100000\n' }, 0.5],
    [v2, '0::/\n', { 'cg/cpu.max': 'max 100000\n' }, Infinity],
    [v2, '0::/a/b/c\n', { 'cg/a/cpu.max': '300000 100000\n', 'cg/a/b/c/cpu.max': '800000 100000\n' }, 3],
    [v1('/'), inV1, { ...quota('cg/pod', 100000), ...quota('cg/pod/box', -1), ...quota('set', 1) }, 2],
    [v1('/pod/box'), inV1, quota('cg', 75000), 1.5],
    [v1('/pod'), inV1, quota('cg/box', 200000), 4],
  ]) {
    const root = repository(t)
    for (const [path, text] of Object.entries({
      ...files,
      'proc/self/mountinfo': mountinfo,
      'proc/self/cgroup': cgroup,
    })) {
      mkdirSync(dirname(join(root, path)), { recursive: true })
      writeFileSync(join(root, path), text)
    }
    t.equal(cpuQuota(root), cores)
  }
  t.equal(cpuQuota(repository(t)), Infinity, 'no /proc')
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
    [{ kind: 'AUTO' }, { hasCudaProvider: false, strict: true }, undefined, /error: .*consort install-cuda/],
    [{ kind: 'CPU' }, { backend: 'javascript' }, 'cpu'],
    [{ kind: 'CPU', passive: true }, {}, undefined, /error: .*passive/],
  ]
  for (const [group, setting, devices, problem] of cases) {
    const { gpus = [0, 1, 2], hasCudaProvider = true, backend = 'onnxruntime', ...policy } = setting
    const groups = [{ name: 'm', count: 0, gpus: [], passive: false, ...group }]
    const { instances, problems } = place(groups, findBackend(backend), {
      machine: { cores: 2, gpus, hasCudaProvider },
      ...policy,
    })
    const name = JSON.stringify([group, setting])
    if (devices) t.equal(instances.map(({ device }) => formatDevice(device)).join(' '), devices, name)
    t.match(problems.map(({ severity, message }) => `${severity}: ${message}`).join('\n'), problem ?? /^$/, name)
  }
})
