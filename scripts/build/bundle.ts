import { chmodSync, readFileSync } from 'node:fs'
import { build, type BuildOptions, type Plugin } from 'esbuild'
import { required } from './required.ts'

const ownFiles: Plugin = {
  name: 'own-files',
  setup(builder) {
    builder.onLoad({ filter: /backends[\\/]dist[\\/]onnx[\\/]location\.js$/ }, () => ({
      contents: `import { fileURLToPath } from 'node:url'
        export const BINDING_PATH = fileURLToPath(new URL('../onnxruntime/dist/binding.js', import.meta.url))`,
    }))
    builder.onLoad({ filter: /backends[\\/]dist[\\/]worker-folder\.js$/ }, () => ({
      contents: `export const WORKER_FOLDER = new URL('./', import.meta.url)`,
    }))
  },
}

export async function bundle(outdir: string): Promise<void> {
  const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8')) as { dependencies: object }
  const common = {
    outdir,
    bundle: true,
    format: 'esm',
    platform: 'node',
    target: 'node20',
    external: Object.keys(dependencies),
    plugins: [ownFiles, required],
    metafile: true,
  } satisfies BuildOptions

  const results = await Promise.all([
    // These share chunks, so that there is one ConsortError. Workers share nothing, and load less without them.
    build({
      ...common,
      splitting: true,
      entryPoints: {
        index: 'packages/runtime/dist/api/index.js',
        client: 'packages/client/dist/index.js',
        cli: 'packages/cli/dist/main.js',
      },
    }),
    build({ ...common, entryPoints: ['onnx', 'javascript'].map((name) => `packages/backends/dist/${name}-worker.js`) }),
    build({ ...common, entryPoints: ['packages/backends/dist/devices/driver-query.js'] }),
  ])
  const stray = results
    .flatMap(({ metafile }) => Object.keys(metafile.inputs))
    .find((path) => path.includes('node_modules'))
  if (stray) throw new Error(`${stray} was bundled: add its package to the dependencies in the root package.json`)
  chmodSync(`${outdir}/cli.js`, 0o755)
}
