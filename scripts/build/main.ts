// Makes the published package in dist/ from the compiled packages, which are private and so cannot be dependencies.
//
//   dist/lib          the entry points, bundled; and in host/, all that other Node processes run
//   dist/console      the web console, for the browser
//   dist/proto        the schemas, at the same place relative to the code as in their package
//   dist/python       the Python side, likewise
//   dist/types        the declarations
//   dist/onnxruntime  onnxruntime-node's libraries, without the install script that needs the network
//   dist/cuda         what `consort install-cuda` has fetched, which a build leaves alone and a tarball leaves out
import { cpSync, rmSync } from 'node:fs'
import { bundle } from './bundle.ts'
import { bundleConsole } from './console.ts'
import { copyOnnxRuntime } from './onnxruntime.ts'
import { copyTypes } from './types.ts'

for (const folder of ['lib', 'console', 'proto', 'python', 'types', 'onnxruntime'])
  rmSync(`dist/${folder}`, { recursive: true, force: true })
cpSync('packages/protocol/proto', 'dist/proto', { recursive: true })
for (const part of ['consort_host', 'triton_python_backend_utils', 'pyproject.toml']) {
  const filter = (path: string): boolean => !path.endsWith('__pycache__')
  cpSync(`packages/backends/python/${part}`, `dist/python/${part}`, { recursive: true, filter })
}
copyTypes('dist/types')
copyOnnxRuntime('dist/onnxruntime', process.argv.includes('--every-platform'))
await bundle('dist/lib')
await bundleConsole('dist/console')
