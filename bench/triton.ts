// The real Triton, from NVIDIA's nvidia-pytriton wheel. That build has the Python backend and no other.
import { execFileSync } from 'node:child_process'
import {
  chmodSync,
  copyFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { delimiter, join } from 'node:path'
import { setTimeout } from 'node:timers/promises'
import { freePorts } from '../scripts/ports.ts'
import { PYTHON } from '../scripts/python.ts'
import type { Program } from './perf-analyzer.ts'
import { fromRoot, launch, type StartServer } from './servers.ts'
import type { Column } from './table.ts'

const TRITON_VERSION = '2.51.0'
export const TIMES_TRITON: Column = [`times Triton ${TRITON_VERSION}`, 19]
/** The server needs none of the wheel's dependencies but NumPy, and cannot use NumPy 2. The client's holds perf_analyzer. */
const PACKAGES = ['nvidia-pytriton==0.7.0', 'numpy<2', `tritonclient==${TRITON_VERSION}`]
/** perf_analyzer asks for these names, and the server's wheel has the libraries under others. */
const BORROWED_LIBRARIES = ['libcudart.so.12', 'libb64.so.0d']

const HOME = fromRoot(`.cache/triton-${TRITON_VERSION}`)
/** Written last, so an installation that was cut short is made again. */
const LAYOUT_FILE = join(HOME, 'layout.json')
const PERF_ANALYZER = join(HOME, 'bin/perf_analyzer')
const LOOPBACK = '127.0.0.1'

export interface Triton {
  readonly start: StartServer
  readonly perfAnalyzer: Program
}

interface Layout {
  readonly version: string
  readonly packages: string
  readonly libraries: string
}

/** Whether it is installed already. */
export function hasTriton(): boolean {
  return existsSync(LAYOUT_FILE) && existsSync(PERF_ANALYZER)
}

/** Installs Triton on first use. Throws with the reason where it cannot run. */
export function getTriton(): Triton {
  if (process.platform !== 'linux') throw new Error('it is built for Linux only')
  const { packages, libraries } = hasTriton() ? (JSON.parse(readFileSync(LAYOUT_FILE, 'utf8')) as Layout) : install()
  const server = join(packages, 'pytriton/tritonserver')
  const command = join(server, 'bin/tritonserver')
  const env = {
    ...process.env,
    PATH: [join(HOME, 'bin'), process.env.PATH].join(delimiter),
    // In a container, NVIDIA's driver may be found only through the path that is already set.
    LD_LIBRARY_PATH: [libraries, join(packages, 'nvidia_pytriton.libs'), process.env.LD_LIBRARY_PATH]
      .filter(Boolean)
      .join(delimiter),
  }
  const start: StartServer = async (repository, flags = []) => {
    // By default it listens on every address, and it does not say which port it got for 0.
    const ports = await freePorts(3, LOOPBACK)
    const fronts = ['http', 'grpc', 'metrics'].flatMap((front, index) => [
      `--${front}-address=${LOOPBACK}`,
      `--${front}-port=${ports[index]}`,
    ])
    const args = [
      `--model-repository=${repository}`,
      `--backend-directory=${join(server, 'backends')}`,
      `--cache-directory=${join(server, 'caches')}`,
      ...fronts,
    ]
    // It opens gRPC first.
    const portsIn = (line: string) =>
      line.includes('Started HTTPService') ? { http: ports[0]!, grpc: ports[1], metrics: ports[2] } : undefined
    const triton = await launch('triton', command, [...args, ...flags], portsIn, env)
    await untilListening(triton.url)
    return triton
  }
  return { start, perfAnalyzer: { command: PERF_ANALYZER, env } }
}

/** It logs that it has started a moment before it listens. If it never does, the first request says so. */
async function untilListening(url: string): Promise<void> {
  for (let tries = 0; tries < 100; tries++) {
    if (await fetch(`${url}/v2/health/live`).catch(() => undefined)) return
    await setTimeout(50)
  }
}

/** On the same interpreter as Consort's models, in an environment of its own. */
function install(): Layout {
  console.error(`Installing Triton ${TRITON_VERSION} into ${HOME} (250 MB)...`)
  rmSync(HOME, { recursive: true, force: true })
  run(PYTHON, '-m', 'venv', HOME)
  const python = join(HOME, 'bin/python')
  const flags = ['--quiet', '--disable-pip-version-check', '--retries=1', '--no-deps', '--only-binary=:all:']
  run(python, '-m', 'pip', 'install', ...flags, ...PACKAGES)

  const describe = `import json, sysconfig as s; print(json.dumps({
    "version": s.get_python_version(), "packages": s.get_path("purelib"), "libraries": s.get_config_var("LIBDIR")}))`
  const layout = JSON.parse(run(python, '-c', describe)) as Layout
  const server = join(layout.packages, 'pytriton/tritonserver')
  const stub = join(server, 'backends/python/triton_python_backend_stub')
  copyFileSync(join(server, 'python_backend_stubs', layout.version, 'triton_python_backend_stub'), stub)
  for (const program of [stub, join(server, 'bin/tritonserver')]) chmodSync(program, 0o755)
  const bundled = join(layout.packages, 'nvidia_pytriton.libs')
  for (const name of BORROWED_LIBRARIES) {
    const file = readdirSync(bundled).find((file) => file.startsWith(`${name.split('.')[0]}-`))!
    symlinkSync(file, join(bundled, name))
  }

  const library = `libpython${layout.version}.so.1.0`
  if (!existsSync(join(layout.libraries, library))) throw new Error(`it needs ${library} in ${layout.libraries}`)
  writeFileSync(LAYOUT_FILE, JSON.stringify(layout))
  return layout
}

function run(command: string, ...args: string[]): string {
  try {
    return execFileSync(command, args, { encoding: 'utf8', stdio: 'pipe' })
  } catch (error) {
    const { stderr, message } = error as Error & { stderr?: string }
    throw new Error(`it could not be installed (${stderr?.trim().split('\n').at(-1) || message})`, { cause: error })
  }
}
