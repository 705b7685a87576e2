// The servers under test, each a child process on a loopback port.
import { spawn } from 'node:child_process'
import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { PYTHON } from '../scripts/python.ts'
import {
  cpuOf,
  handlesOf,
  proportionalBytes,
  residentBytes,
  type Cpu,
  type Handles,
  type Resident,
} from './processes.ts'

export interface Server {
  readonly name: string
  readonly pid: number
  readonly url: string
  /** Host and port. The floor has neither this nor metrics. */
  readonly grpcAddress: string
  readonly metricsUrl: string
  /** From its spawn until it said that it listens, which it does once its models are loaded. */
  readonly startMs: number
  residentBytes(): Resident
  proportionalBytes(): number
  cpu(): Cpu
  handles(): Handles
  /** Reads nothing of its stderr until `resumed` settles. */
  stallLog(resumed: Promise<unknown>): Promise<unknown>
  stop(): Promise<void>
  /** With SIGKILL, in place of `stop`. */
  kill(): Promise<void>
}

interface Ports {
  readonly http: number
  readonly grpc?: number
  readonly metrics?: number
}

/** Starts a KServe v2 server on a repository, and resolves once it has loaded what it can. */
export type StartServer = (repository: string, flags?: readonly string[]) => Promise<Server>

const START_LIMIT_MS = 120_000
const KEPT_LINES = 20

export const fromRoot = (path: string) => fileURLToPath(new URL(`../${path}`, import.meta.url))

export interface Instruments {
  /** The one whose build runs. */
  readonly clone?: string
  /** For Node itself. */
  readonly nodeFlags?: readonly string[]
  /** Hears each line of the server's stderr. */
  readonly onLine?: (line: string) => void
}

export function startConsort(
  repository: string,
  flags: readonly string[] = [],
  { nodeFlags = [], onLine, clone = fromRoot('') }: Instruments = {},
): Promise<Server> {
  const ports = ['--http-port', '0', '--grpc-port', '0', '--metrics-port', '0']
  const args = [join(clone, 'dist/lib/cli.js'), 'serve', '--model-repository', repository, ...ports, ...flags]
  if (existsSync(PYTHON) && !flags.includes('--python')) args.push('--python', PYTHON)
  let grpc: number | undefined
  let metrics: number | undefined
  return launch('consort', process.execPath, [...nodeFlags, ...args], (line) => {
    onLine?.(line)
    if (line.includes('"Started GRPCInferenceService at')) grpc = JSON.parse(line).port
    if (line.includes('"Started Metrics Service at')) metrics = JSON.parse(line).port
    return line.includes('"Started HTTPService at') ? { http: JSON.parse(line).port, grpc, metrics } : undefined
  })
}

export function startFloor(): Promise<Server> {
  return launch('floor', process.execPath, [fromRoot('bench/floor.js')], (line) =>
    line.startsWith('{') ? { http: JSON.parse(line).port } : undefined,
  )
}

/** Runs `use`, and stops the server however that ends. */
export async function withServer<T>(starting: Promise<Server>, use: (server: Server) => Promise<T>): Promise<T> {
  const server = await starting
  try {
    return await use(server)
  } finally {
    await server.stop()
  }
}

/** The same for several, which all get one repository and their default flags. */
export function withServers<T>(
  [start, ...others]: readonly StartServer[],
  repository: string,
  use: (servers: Server[]) => Promise<T>,
): Promise<T> {
  if (!start) return use([])
  return withServer(start(repository), (first) => withServers(others, repository, (rest) => use([first, ...rest])))
}

/** `portsIn` is shown each line of the server's stderr, and gives the ports once it has found them. */
export async function launch(
  name: string,
  command: string,
  args: readonly string[],
  portsIn: (line: string) => Ports | undefined,
  env = process.env,
): Promise<Server> {
  const spawnedMs = performance.now()
  const child = spawn(command, args, { env, stdio: ['ignore', 'ignore', 'pipe'] })
  const kill = () => child.kill('SIGKILL')
  process.once('exit', kill)
  // Not 'close': the children of a server that has crashed may hold its stderr open for ever.
  const exited = new Promise((resolve) => child.once('exit', resolve)).then(() => process.off('exit', kill))

  const log: string[] = []
  const ended = () =>
    new Error(`${name} ended with ${child.signalCode ?? `status ${child.exitCode}`}:\n${log.join('\n')}`)
  const timer = setTimeout(kill, START_LIMIT_MS)
  const { http, grpc, metrics } = await new Promise<Ports>((resolve, reject) => {
    child.once('error', reject).once('close', () => reject(ended()))
    createInterface(child.stderr).on('line', (line) => {
      if (log.push(line) > KEPT_LINES) log.shift()
      const ports = portsIn(line)
      if (ports) resolve(ports)
    })
  }).finally(() => clearTimeout(timer))

  let isKilled = false
  return {
    name,
    pid: child.pid!,
    url: `http://127.0.0.1:${http}`,
    grpcAddress: grpc === undefined ? '' : `127.0.0.1:${grpc}`,
    stallLog: (resumed) => (child.stderr.pause(), resumed.finally(() => child.stderr.resume())),
    handles: () => handlesOf(child.pid!),
    metricsUrl: metrics === undefined ? '' : `http://127.0.0.1:${metrics}/metrics`,
    startMs: performance.now() - spawnedMs,
    proportionalBytes: () => proportionalBytes(child.pid!),
    cpu: () => cpuOf(child.pid!),
    residentBytes: () => residentBytes(child.pid!),
    async stop() {
      const wasRunning = child.kill()
      await exited
      child.stderr.destroy()
      if (!wasRunning && !isKilled) throw ended()
    },
    async kill() {
      isKilled = true
      kill()
      await exited
    },
  }
}
