// Installs node-llama-cpp with npm, which knows the user's registry, proxy and credentials.
import { execFile, type ExecFileException } from 'node:child_process'
import { existsSync } from 'node:fs'
import { copyFile, mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { messageOf } from '@consort/tensor'
import { HOST_FOLDER } from '@consort/workers'
import { discoverMachine } from '../devices/discover.ts'
import { PREBUILT_ONLY, cpuBuild } from './library.ts'
import { engineFolder, findLlamaEngine, FOLDER_PREFIX, LLAMA_VERSION, type LlamaEngine } from './location.ts'

export const LLAMA_BUILDS = ['cpu', 'cuda'] as const
export type LlamaBuild = (typeof LLAMA_BUILDS)[number]

/** The packages of each build, under `@node-llama-cpp/`. */
const BINARIES: Record<string, Partial<Record<LlamaBuild, string[]>>> = {
  'linux/x64': { cpu: ['linux-x64'], cuda: ['linux-x64', 'linux-x64-cuda', 'linux-x64-cuda-ext'] },
  'linux/arm64': { cpu: ['linux-arm64'] },
  'darwin/x64': { cpu: ['mac-x64'] },
  'darwin/arm64': { cpu: ['mac-arm64-metal'] },
}
/** node-llama-cpp's install script may compile llama.cpp, and its optional dependencies are all of its builds. */
const NPM_INSTALL = ['install', '--ignore-scripts', '--omit=optional', '--no-audit', '--no-fund', '--loglevel=error']
/**
 * The version and the hash of every package, for all builds. For a new LLAMA_VERSION, empty it to `{}`, install with
 * `npm_config_omit_lockfile_registry_resolved=true`, and take the `package-lock.json` that npm leaves.
 */
const LOCK = new URL('llama/engine-lock.json', HOST_FOLDER)
const LOAD_TIMEOUT_MS = 120_000

export interface LlamaInstallOptions {
  /** By default CUDA where there is a GPU, and otherwise the build that is installed, or the CPU's. */
  readonly build?: LlamaBuild | undefined
  readonly signal?: AbortSignal
  readonly onFetch?: (build: LlamaBuild) => void
}

/** Leaves an install alone if it is the right build and loads. A new one takes its place only once that loads. */
export async function installLlama(options: LlamaInstallOptions = {}): Promise<{ build: LlamaBuild; folder: string }> {
  const platform = `${process.platform}/${process.arch}`
  const folder = engineFolder()
  const installed = findLlamaEngine()
  const wantsCuda = async () => installed?.hasCuda || (await discoverMachine()).gpus.length > 0
  const build = options.build ?? (BINARIES[platform]?.cuda && (await wantsCuda()) ? 'cuda' : 'cpu')
  const binaries = BINARIES[platform]?.[build]
  if (!binaries) throw new Error(`there is no ${build} build of llama.cpp for ${platform}`)
  if (installed?.hasCuda === (build === 'cuda') && !(await tryLlamaEngine(installed))) return { build, folder }

  const [partial, replaced] = [`${folder}.partial-${process.pid}`, `${folder}.partial-${process.pid}-replaced`]
  await mkdir(partial, { recursive: true }).catch((error: unknown) => {
    throw new Error(`${messageOf(error)}: name a folder that can be written with CONSORT_LLAMA_DIR`)
  })
  try {
    options.onFetch?.(build)
    await fetchPackages(partial, ['node-llama-cpp', ...binaries.map((name) => `@node-llama-cpp/${name}`)], options)
    const fetched = findLlamaEngine(partial)
    const problem = fetched ? await tryLlamaEngine(fetched) : 'npm did not install it'
    options.signal?.throwIfAborted()
    if (problem) throw new Error(`llama.cpp does not load on this machine: ${problem}`)
    if (existsSync(folder)) await rename(folder, replaced)
    await rename(partial, folder)
  } finally {
    // An npm that was told to stop may still be writing.
    await rm(partial, { recursive: true, force: true, maxRetries: 10 })
  }
  // Installs that were replaced or killed. Another version of Consort may be using a folder of another version.
  for (const name of await readdir(dirname(folder))) {
    if (name.startsWith(FOLDER_PREFIX) && name.includes('.partial-')) {
      await rm(join(dirname(folder), name), { recursive: true, force: true })
    }
  }
  return { build, folder }
}

async function fetchPackages(folder: string, names: string[], { signal }: LlamaInstallOptions): Promise<void> {
  const dependencies = Object.fromEntries(names.map((name) => [name, LLAMA_VERSION]))
  await writeFile(join(folder, 'package.json'), JSON.stringify({ private: true, dependencies }))
  await copyFile(LOCK, join(folder, 'package-lock.json'))
  try {
    const args = [...NPM_INSTALL, '--global=false', '--prefix', folder]
    await promisify(execFile)('npm', args, { cwd: folder, signal, killSignal: 'SIGKILL' })
  } catch (error) {
    signal?.throwIfAborted()
    const { code, stderr } = error as ExecFileException
    const cause = code === 'ENOENT' ? 'there is no `npm` on PATH' : stderr?.trim() || messageOf(error)
    throw new Error(`npm could not install node-llama-cpp ${LLAMA_VERSION}: ${cause}`, { cause: error })
  }
  // The package carries llama.cpp's source, which is 35 MB and serves only to compile it.
  await rm(join(folder, 'node_modules/node-llama-cpp/llama/gitRelease.bundle'), { force: true })
}

/** Loads the CPU's build in a process of its own, and gives what went wrong, if anything. */
export async function tryLlamaEngine({ entry }: LlamaEngine): Promise<string | undefined> {
  const options = JSON.stringify({ ...PREBUILT_ONLY, gpu: cpuBuild() })
  const script = `import(process.argv[1]).then((library) => library.getLlama(${options})).then(
    () => process.exit(), (error) => { console.error(error.message); process.exit(1) })`
  try {
    const args = ['-e', script, pathToFileURL(entry).href]
    await promisify(execFile)(process.execPath, args, { timeout: LOAD_TIMEOUT_MS, killSignal: 'SIGKILL' })
    return undefined
  } catch (error) {
    const { stderr, signal, code } = error as ExecFileException
    return stderr?.trim().split('\n').at(-1) || `loading it ended with ${signal ?? `status ${code}`}`
  }
}
