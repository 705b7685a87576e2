// Makes a checkout ready to run, and skips each step whose inputs have not changed. It is plain JavaScript with no
// dependencies, because it is what installs them.
//
//   (no flag)   dependencies, the build, and the example models with their Python environment
//   --large     also the examples whose downloads are large
//   --tests     also what the tests need: more Python packages, and every example
//   --package   only what goes into the published package
//   --lean      with --package: no test tools, and no check of the types
//   --every-platform   ONNX Runtime for every platform, as a tarball needs, and not only for this one
//   --python    only the Python environment, with what the tests need; it can run beside --package
//   --frameworks   only an environment with PyTorch, transformers, TensorFlow and the like, for the tests that need them
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { prepareFrameworks, preparePythonForExamples, preparePythonForTests } from './setup/python.js'
import { ROOT, run, runNode, step } from './setup/steps.js'

const PNPM = 'pnpm@10.34.10'
const TOOLS = 'scripts/tools'
const SOURCES = ['src', 'proto', 'exporter', 'python/consort_host', 'python/triton_python_backend_utils']

/** @param {string} path */
const inEachPackage = (path) => readdirSync(join(ROOT, 'packages')).map((name) => `packages/${name}/${path}`)

function checkSystem() {
  if (process.platform === 'win32')
    throw new Error('Consort does not run on native Windows, so run it under WSL 2 (`wsl --install`)')
  const [major = 0, minor = 0] = process.versions.node.split('.').map(Number)
  if (major < 20 || (major === 20 && minor < 19))
    throw new Error(`Node 20.19 or later is needed, not ${process.version}`)
}

/** @param {{ lean?: boolean }} wanted */
function installDependencies({ lean }) {
  const hasTools = !lean || existsSync(join(ROOT, TOOLS, 'node_modules'))
  const inputs = ['pnpm-lock.yaml', 'pnpm-workspace.yaml', 'package.json', ...inEachPackage('package.json')]
  const products = [
    'node_modules/.modules.yaml',
    'packages/cli/node_modules',
    ...(hasTools ? ['node_modules/tap'] : []),
  ]
  step('Installing dependencies', [...inputs, `${TOOLS}/package.json`], products, () => {
    const flags = ['--frozen-lockfile', '--prod=false', '--reporter=append-only', '--config.confirmModulesPurge=false']
    // The npm that runs `prepare` hands down its own flags, such as those of `npm install --global`.
    const exec = ['--global=false', '--dry-run=false', 'exec', '--yes', '--']
    run('npm', ...exec, PNPM, 'install', ...flags, ...(hasTools ? [] : ['--filter=!@consort/tools']))
  })
}

/** @param {{ lean?: boolean, 'every-platform'?: boolean }} wanted */
function build({ lean, 'every-platform': isForAll }) {
  const inputs = ['pnpm-lock.yaml', 'tsconfig.base.json', 'scripts/build', ...SOURCES.flatMap(inEachPackage)]
  const outputs = [
    'dist/lib/cli.js',
    'dist/console/index.html',
    'dist/onnxruntime/package.json',
    ...inEachPackage('dist'),
    ...(isForAll ? ['darwin', 'linux'].map((system) => `dist/onnxruntime/bin/napi-v6/${system}`) : []),
  ]
  step('Building', inputs, outputs, () => {
    runNode('node_modules/typescript/bin/tsc', '--build', ...(lean ? ['--noCheck'] : []))
    runNode('--import=tsx', 'scripts/build/main.ts', ...(isForAll ? ['--every-platform'] : []))
  })
}

/** @param {{ tests?: boolean, large?: boolean }} wanted */
function prepareExamples({ tests, large }) {
  const flags = tests ? ['--require-all', '--large'] : large ? ['--large'] : []
  try {
    preparePythonForExamples()
  } catch (error) {
    if (tests) throw error
    flags.push('--without-python', /** @type {Error} */ (error).message)
  }
  runNode('--import=tsx', 'scripts/examples.ts', ...flags)
}

function prepareTests() {
  preparePythonForTests()
  // tap would do this by itself, but the run in which it does so fails.
  step("Building tap's plugin set", ['.taprc', 'pnpm-lock.yaml', 'node_modules/.modules.yaml'], [], () => {
    runNode('node_modules/tap/dist/esm/run.mjs', 'build')
  })
}

try {
  const flag = /** @type {const} */ ({ type: 'boolean' })
  const { values } = parseArgs({
    options: {
      large: flag,
      tests: flag,
      package: flag,
      python: flag,
      frameworks: flag,
      lean: flag,
      'every-platform': flag,
    },
  })
  checkSystem()
  if (values.frameworks) {
    prepareFrameworks()
  } else if (values.python) {
    preparePythonForExamples()
    preparePythonForTests()
  } else {
    installDependencies(values)
    build(values)
    if (!values.package) prepareExamples(values)
    if (values.tests) prepareTests()
  }
} catch (error) {
  console.error(`Set-up failed: ${error instanceof Error ? error.message : error}`)
  process.exitCode = 1
}
