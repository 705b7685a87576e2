import { constants, cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join, resolve } from 'node:path'
import { build } from 'esbuild'

const BINARIES = 'bin/napi-v6'

/** Leaves what there is of the same version alone: it is large, and may hold a CUDA provider that was fetched since. */
export async function copyOnnxRuntime(target: string, isForEveryPlatform: boolean): Promise<void> {
  const manifest = createRequire(resolve('packages/backends/package.json')).resolve('onnxruntime-node/package.json')
  const [source, copied] = [dirname(manifest), join(target, 'package.json')]
  if (!existsSync(copied) || !readFileSync(copied).equals(readFileSync(manifest))) await copyScripts(source, target)

  for (const system of readdirSync(join(source, BINARIES))) {
    for (const arch of readdirSync(join(source, BINARIES, system))) {
      const path = join(BINARIES, system, arch)
      const isWanted = isForEveryPlatform || (system === process.platform && arch === process.arch)
      if (!isWanted || existsSync(join(target, path))) continue
      const partial = join(target, `${path}.partial`)
      cpSync(join(source, path), partial, { recursive: true, mode: constants.COPYFILE_FICLONE })
      renameSync(partial, join(target, path))
    }
  }
}

async function copyScripts(source: string, target: string): Promise<void> {
  rmSync(target, { recursive: true, force: true })
  for (const path of ['dist/binding.js', 'README.md']) cpSync(join(source, path), join(target, path))
  // `consort install-cuda` runs this.
  const installer = 'script/install.js'
  await build({
    entryPoints: [join(source, installer)],
    outfile: join(target, installer),
    bundle: true,
    platform: 'node',
    logLevel: 'error',
  })
  cpSync(join(source, 'package.json'), join(target, 'package.json'))
}
