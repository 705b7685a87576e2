import { constants, cpSync, existsSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join, resolve } from 'node:path'

export function copyOnnxRuntime(target: string, isForEveryPlatform: boolean): void {
  const manifest = createRequire(resolve('packages/backends/package.json')).resolve('onnxruntime-node/package.json')
  const platforms = isForEveryPlatform ? ['darwin', 'linux'] : [`${process.platform}/${process.arch}`]
  const binaries = platforms.map((platform) => `bin/napi-v6/${platform}`)
  for (const path of ['README.md', 'package.json', ...binaries]) {
    const source = join(dirname(manifest), path)
    // ONNX Runtime has no build for some platforms, where the other kinds of model still run.
    if (existsSync(source))
      cpSync(source, join(target, path), {
        recursive: true,
        filter: (path) => !path.endsWith('.node'),
        mode: constants.COPYFILE_FICLONE,
      })
  }
}
