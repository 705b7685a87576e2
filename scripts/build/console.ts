import { copyFileSync, readFileSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { dirname, join, resolve } from 'node:path'
import { build } from 'esbuild'

const SOURCE = 'packages/console/src'

/** The licences of a package and of all that it depends on, which it may have bundled itself. */
function licences(folder: string): string[] {
  const { dependencies = {} } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8')) as {
    dependencies?: object
  }
  return Object.keys(dependencies).flatMap((name) => {
    const entry = createRequire(resolve(folder, 'package.json')).resolve(name)
    const root = entry.slice(0, entry.lastIndexOf(join('node_modules', name)) + join('node_modules', name).length)
    return [`${name}\n\n${readFileSync(join(root, 'LICENSE'), 'utf8').trim()}\n`, ...licences(root)]
  })
}

/** The page and its files, side by side. The server gives the page at `/`, and the others under `/console/`. */
export async function bundleConsole(outdir: string): Promise<void> {
  const { metafile } = await build({
    entryPoints: [`${SOURCE}/main.tsx`, `${SOURCE}/styles/app.css`].map((path) => ({ in: path, out: 'app' })),
    outdir,
    bundle: true,
    minify: true,
    format: 'esm',
    target: ['chrome111', 'firefox121', 'safari16.4'],
    banner: { js: '/*! The licences of the libraries in this file are in licences.txt, beside it. */' },
    metafile: true,
  })
  const stray = Object.keys(metafile.inputs).find((path) => path.startsWith('packages/') && !path.startsWith(SOURCE))
  if (stray) throw new Error(`${stray} was bundled: the console may import only types from the other packages`)
  for (const name of ['index.html', 'icon.svg']) copyFileSync(join(SOURCE, name), join(outdir, name))
  writeFileSync(join(outdir, 'licences.txt'), licences(dirname(SOURCE)).join('\n\n'))
}
