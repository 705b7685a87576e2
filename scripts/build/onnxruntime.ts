import { constants, cpSync, existsSync, readFileSync, rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join, resolve } from 'node:path'
import { build } from 'esbuild'

/** Leaves a copy of the same version alone: it is large, and may hold a CUDA provider that was fetched since. */
export async function copyOnnxRuntime(target: string): Promise<void> {
  const manifest = createRequire(resolve('packages/backends/package.json')).resolve('onnxruntime-node/package.json')
  const copied = join(target, 'package.json')
  if (existsSync(copied) && readFileSync(copied).equals(readFileSync(manifest))) return

  const source = dirname(manifest)
  rmSync(target, { recursive: true, force: true })
  for (const path of ['bin', 'dist/binding.js', 'README.md']) {
    cpSync(join(source, path), join(target, path), { recursive: true, mode: constants.COPYFILE_FICLONE })
  }
  // `consort install-cuda` runs this.
  const installer = 'script/install.js'
  await build({
    entryPoints: [join(source, installer)],
    outfile: join(target, installer),
    bundle: true,
    platform: 'node',
    logLevel: 'error',
  })
  cpSync(manifest, copied)
}
