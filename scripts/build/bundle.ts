import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs'
import { build, type BuildOptions, type Plugin } from 'esbuild'
import { required } from './required.ts'

const pathTo = (path: string): string => `fileURLToPath(new URL('${path}', import.meta.url))`

/** The modules that say where files are, as they read in the published package. */
const LOCATIONS: [RegExp, string][] = [
  [/backends\/dist\/onnx\/location\.js$/, `export const onnxRuntimeFolder = () => ${pathTo('../onnxruntime')}`],
  [
    /backends\/dist\/python\/script\.js$/,
    `export const PYTHON_SCRIPT = ${pathTo('../python/consort_host/__main__.py')}`,
  ],
  [/workers\/dist\/host\/folder\.js$/, `export const HOST_FOLDER = new URL('host/', import.meta.url)`],
]

const ownFiles: Plugin = {
  name: 'own-files',
  setup(builder) {
    for (const [filter, code] of LOCATIONS) {
      builder.onLoad({ filter }, () => ({ contents: `import { fileURLToPath } from 'node:url'\n${code}` }))
    }
  },
}

/** A host's own code, and the `host.ts` of each backend that has one. */
function hostEntries(): Record<string, string> {
  const folders = readdirSync('packages/backends/src').filter((name) =>
    existsSync(`packages/backends/src/${name}/host.ts`),
  )
  return {
    main: 'packages/workers/dist/host/main.js',
    thread: 'packages/workers/dist/host/thread.js',
    'driver-query': 'packages/backends/dist/devices/driver-query.js',
    ...Object.fromEntries(folders.map((name) => [name, `packages/backends/dist/${name}/host.js`])),
  }
}

export async function bundle(outdir: string): Promise<void> {
  const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8')) as { dependencies: object }
  const common = {
    outdir,
    bundle: true,
    // The entry points of one process share chunks, so that there is one ConsortError.
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: Object.keys(dependencies),
    plugins: [ownFiles, required],
    metafile: true,
  } satisfies BuildOptions

  const results = await Promise.all([
    build({
      ...common,
      entryPoints: {
        index: 'packages/runtime/dist/api/index.js',
        client: 'packages/client/dist/index.js',
        cli: 'packages/cli/dist/main.js',
      },
    }),
    build({ ...common, entryPoints: { codec: 'packages/runtime/dist/codec/thread.js' } }),
    build({ ...common, outdir: `${outdir}/host`, entryPoints: hostEntries() }),
  ])
  const stray = results
    .flatMap(({ metafile }) => Object.keys(metafile.inputs))
    .find((path) => path.includes('node_modules'))
  if (stray) throw new Error(`${stray} was bundled: add its package to the dependencies in the root package.json`)
  chmodSync(`${outdir}/cli.js`, 0o755)
}
