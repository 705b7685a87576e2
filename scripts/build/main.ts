// Makes the published package in dist/ from the compiled packages, which are private and so cannot be dependencies.
//
//   dist/lib          the entry points, bundled; and in host/, all that other Node processes run, and each backend's Python and JSON
//   dist/console      the web console, for the browser
//   dist/exporter     the script that exports a hub model, at the same place relative to the code as in its package
//   dist/proto        the schemas, likewise
//   dist/python       the Python side, likewise
//   dist/types        the declarations
//   dist/onnxruntime  onnxruntime-node's libraries, without the install script that needs the network
//   dist/cuda         what `consort install-cuda` has fetched, which a build leaves alone and a tarball leaves out
//   dist/llama        what `consort install-llama` has fetched, likewise
import { cpSync, readdirSync, rmSync } from 'node:fs'
import { bundle } from './bundle.ts'
import { bundleConsole } from './console.ts'
import { copyOnnxRuntime } from './onnxruntime.ts'
import { copyTypes } from './types.ts'

for (const folder of ['lib', 'console', 'exporter', 'proto', 'python', 'types', 'onnxruntime'])
  rmSync(`dist/${folder}`, { recursive: true, force: true })
cpSync('packages/hub/exporter/export_onnx.py', 'dist/exporter/export_onnx.py')
cpSync('packages/protocol/proto', 'dist/proto', { recursive: true })
for (const part of ['consort_host', 'triton_python_backend_utils', 'pyproject.toml']) {
  const filter = (path: string): boolean => !path.endsWith('__pycache__')
  cpSync(`packages/backends/python/${part}`, `dist/python/${part}`, { recursive: true, filter })
}
for (const file of readdirSync('packages/backends/src', { recursive: true, encoding: 'utf8' })) {
  if (/\.(py|json)$/.test(file)) cpSync(`packages/backends/src/${file}`, `dist/lib/host/${file}`)
}
copyTypes('dist/types')
copyOnnxRuntime('dist/onnxruntime', process.argv.includes('--every-platform'))
await bundle('dist/lib')
await bundleConsole('dist/console')
