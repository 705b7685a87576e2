import { execFile, execFileSync } from 'node:child_process'
import { chmodSync, cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import t from 'tap'
import { PYTHON } from '../../../scripts/python.ts'
import { WHEELS } from '../../backends/dist/cuda/wheels.js'
import { standInDriver } from '../../../scripts/test/gpu-stand-in/index.ts'
import { examinePython } from '../dist/doctor/python.js'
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

function doctor(args, variables, { command = COMMAND } = {}) {
  const env = { ...process.env, PATH: join(root, 'empty'), ...variables }
  return new Promise((resolve) => {
    execFile(process.execPath, [command, 'doctor', ...args], { env }, (error, text) => {
      const findings = args.includes('--json') ? JSON.parse(text).findings : []
      resolve({ status: error?.code ?? 0, text, ...Object.fromEntries(findings.map((each) => [each.name, each])) })
    })
  })
}

t.test('what is optional is no failure, and comes with its fix', async (t) => {
  const { status, text } = await doctor([], standInDriver(t))
  t.equal(status, 0)
  t.match(text, /^ok +ONNX Runtime +ran a convolution/m)
  t.match(text, /^ok +GPUs +gpu:0\nwarning +CUDA .* not installed\n +missing: libonnxruntime.*\n +fix: .*install-cuda/m)
  t.match(text, /^warning +Python .* no python3 on PATH\n +fix: install Python with `.+`/m)
  for (const name of ['Node', 'Machine', 'Tokenizers', 'Images', 'TypeScript'])
    t.match(text, RegExp(`^ok +${name}`, 'm'))
})

t.test('a driver that is broken or too old', async (t) => {
  t.match(await doctor(['--json'], standInDriver(t, { init: 803 })), {
    status: 1,
    GPUs: { status: 'failed', detail: /DRIVER_MISMATCH/, fix: /nvidia-smi/ },
    'ONNX Runtime': { status: 'ok' },
  })
  const { CUDA } = await doctor(['--json'], standInDriver(t, { version: 12080 }))
  t.match(CUDA, { status: 'warning', detail: 'for CUDA 12.8, not 13', fix: '580 or later' })
})

t.test('each GPU is tried, unless a library is missing', async (t) => {
  const driver = standInDriver(t, { count: 2 })
  const folder = join(driver.CONSORT_CUDA_DIR, 'consort-libraries')
  mkdirSync(folder)
  const names = WHEELS.flatMap(({ libraries }) => Object.keys(libraries))
  for (const name of [...names, 'installed.json']) writeFileSync(join(folder, name), '')
  t.match((await doctor([], driver)).text, /^failed +CUDA +gpu:0: .*^failed +CUDA +gpu:1: /ms)

  for (const name of ['libcudnn_ops.so.9', 'libcufft.so.12']) rmSync(join(folder, name))
  symlinkSync(join(root, 'absent'), join(folder, 'libcufft.so.12'))
  t.match(await doctor(['--json'], driver), {
    status: 1,
    CUDA: { status: 'failed', detail: /missing: libcudnn_ops.so.9, libcufft.so.12$/, fix: /install-cuda/ },
  })
})

t.test('a library that crashes is reported, and the rest is still tried', async (t) => {
  // A copy whose ONNX Runtime is cut short, which is a crash as it loads.
  const copy = join(root, 'copy')
  for (const path of ['package.json', 'dist/lib', 'dist/proto', 'dist/python', 'dist/onnxruntime/package.json']) {
    cpSync(path, join(copy, path), { recursive: true })
  }
  symlinkSync(resolve('node_modules'), join(copy, 'node_modules'))
  const library = `dist/onnxruntime/bin/napi-v6/linux/${process.arch}/libonnxruntime.so.1`
  mkdirSync(dirname(join(copy, library)), { recursive: true })
  writeFileSync(join(copy, library), readFileSync(library).subarray(0, 2 ** 16))
  const report = await doctor(['--json', '--python', PYTHON], {}, { command: join(copy, 'dist/lib/cli.js') })
  t.match(report, {
    status: 1,
    'ONNX Runtime': { status: 'failed', detail: /killed by SIG(BUS|SEGV)/, fix: /install Consort again/ },
    Images: { status: 'ok' },
    Python: { status: 'ok', detail: /^3\.\d+.* with NumPy \d.*; ran a model$/ },
    Frameworks: {
      status: 'warning',
      detail: /^missing: torch \(pytorch\), tensorflow/,
      fix: /python3? -m pip install torch /,
    },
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

t.test('an old Node', async (t) => {
  for (const version of ['18.20.4', '20.18.3']) t.match(nodeFix(version), `20.19 or later, not ${version}`)
  for (const version of ['20.19.0', '22.0.0']) t.equal(nodeFix(version), undefined)
})
