import { execFile, execFileSync } from 'node:child_process'
import { chmodSync, cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { examinePython } from '../dist/doctor/python.js'
import { examineSharedMemory } from '../dist/doctor/system.js'
import { nodeFix } from '../dist/node-version.js'
import { COMMAND } from './support.ts'

const root = t.testdir({ empty: {} })

/** Gives the folder of a new program. */
function program(folder, name, script) {
  mkdirSync(join(root, folder), { recursive: true })
  writeFileSync(join(root, folder, name), `#!/bin/sh\n${script}\n`)
  chmodSync(join(root, folder, name), 0o755)
  return join(root, folder)
}

function doctor(args, PATH, { command = COMMAND } = {}) {
  const env = { ...process.env, PATH, CUDA_VISIBLE_DEVICES: undefined }
  return new Promise((resolve) => {
    execFile(process.execPath, [command, 'doctor', ...args], { env }, (error, text) => {
      const findings = args.includes('--json') ? JSON.parse(text).findings : []
      resolve({ status: error?.code ?? 0, text, ...Object.fromEntries(findings.map((each) => [each.name, each])) })
    })
  })
}

const withGpu = program('gpu', 'nvidia-smi', 'echo "GPU 0: Stand-in (UUID: GPU-a)"')

t.test('what is optional is no failure, and comes with its fix', async (t) => {
  const { status, text } = await doctor([], withGpu)
  t.equal(status, 0)
  t.match(text, /^ok +ONNX Runtime +\d+\.\d+\.\d+ ran a model; providers: cpu/m)
  t.match(text, /^ok +GPUs +gpu:0\nwarning +CUDA .* not installed.*\n +fix: .*(install-cuda|Linux x86-64)/m)
  t.match(text, /^warning +Python .* no python3 on PATH\n +fix: install Python with `.+`/m)
  for (const name of ['Node', 'Machine', 'Tokenizers', 'Images', 'TypeScript'])
    t.match(text, RegExp(`^ok +${name}`, 'm'))
})

t.test('a library that crashes is reported, and the rest is still tried', async (t) => {
  // A copy whose ONNX Runtime dies as it loads, and has a CUDA provider.
  const copy = join(root, 'copy')
  const provider = `dist/onnxruntime/bin/napi-v6/${process.platform}/${process.arch}/libonnxruntime_providers_cuda.so`
  for (const path of ['package.json', 'dist/lib', 'dist/proto', 'dist/python', 'dist/onnxruntime/package.json']) {
    cpSync(path, join(copy, path), { recursive: true })
  }
  symlinkSync(resolve('node_modules'), join(copy, 'node_modules'))
  const files = { [provider]: '', 'dist/onnxruntime/dist/binding.js': "process.kill(process.pid, 'SIGKILL')" }
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(copy, path)), { recursive: true })
    writeFileSync(join(copy, path), content)
  }
  const report = await doctor(['--json', '--python', PYTHON], withGpu, { command: join(copy, 'dist/lib/cli.js') })
  t.match(report, {
    status: 1,
    'ONNX Runtime': { status: 'failed', detail: /crashed with SIGKILL/, fix: /install Consort again/ },
    CUDA: { status: 'failed', detail: /^gpu:0: .*crashed/, fix: /cuDNN 9/ },
    Images: { status: 'ok' },
    Python: { status: 'ok', detail: /^3\.\d+.* with NumPy \d.*; ran a model$/ },
  })
})

t.test('a Python that was named must work', async (t) => {
  execFileSync(PYTHON, ['-m', 'venv', '--without-pip', join(root, 'bare')])
  for (const [python, detail, fix] of [
    [join(root, 'bare'), /cannot import NumPy .*No module named 'numpy'/, /bare\/bin\/python3 -m pip install numpy/],
    [join(program('old', 'python', 'echo 3.8.10'), 'python'), /'3.8.10', not 3.9 or later/, /install Python/],
    [join(program('dead', 'python', 'echo no libpython >&2; exit 1'), 'python'), /start: no libpython/, /--python/],
    [join(root, 'empty'), /holds no bin\/python/, /--python/],
    ['python4', /'python4' is not on PATH$/, /install Python/],
  ]) {
    t.match(await examinePython(python), { status: 'failed', detail, fix })
  }
})

t.test('shared memory that is too small, or nowhere to write', async (t) => {
  t.match(examineSharedMemory(2 ** 50, 'linux'), { status: 'warning', fix: /--shm-size=1048576g/ })
  t.match(examineSharedMemory(2 ** 50, 'darwin'), { status: 'ok' })
  const before = process.env.TMPDIR
  process.env.TMPDIR = join(root, 'absent')
  t.teardown(() => (before ? (process.env.TMPDIR = before) : delete process.env.TMPDIR))
  t.match(examineSharedMemory(2 ** 50, 'linux'), { status: 'warning', detail: /no folder.*absent/, fix: /TMPDIR/ })
})

t.test('an old Node', async (t) => {
  for (const version of ['18.20.4', '20.18.3']) t.match(nodeFix(version), `20.19 or later, not ${version}`)
  for (const version of ['20.19.0', '22.0.0']) t.equal(nodeFix(version), undefined)
})
