// The servers under test, each a child process on a loopback port.
import { execFileSync, spawn } from 'node:child_process'
import { existsSync, readFileSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { PYTHON } from '../scripts/python.ts'

export interface Server {
  readonly name: string
  readonly url: string
  residentBytes(): number
  stop(): Promise<void>
}

/** Starts a KServe v2 server on a repository, and resolves once it has loaded what it can. */
export type StartServer = (repository: string) => Promise<Server>

const START_LIMIT_MS = 120_000
const KEPT_LINES = 20

export const fromRoot = (path: string) => fileURLToPath(new URL(`../${path}`, import.meta.url))

export function startConsort(repository: string, flags: readonly string[] = []): Promise<Server> {
  const ports = ['--http-port', '0', '--grpc-port', '0']
  const args = [fromRoot('dist/lib/cli.js'), 'serve', '--model-repository', repository, ...ports, ...flags]
  if (existsSync(PYTHON)) args.push('--python', PYTHON)
  return launch('consort', process.execPath, args, (line) =>
    line.includes('"Started HTTPService at') ? JSON.parse(line).port : undefined,
  )
}

export function startFloor(): Promise<Server> {
  return launch('floor', process.execPath, [fromRoot('bench/floor.js')], (line) =>
    line.startsWith('{') ? JSON.parse(line).port : undefined,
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

/** `portIn` is shown each line of the server's stderr until it finds the port. */
export async function launch(
  name: string,
  command: string,
  args: readonly string[],
  portIn: (line: string) => number | undefined,
  env = process.env,
): Promise<Server> {
  const child = spawn(command, args, { env, stdio: ['ignore', 'ignore', 'pipe'] })
  const kill = () => child.kill('SIGKILL')
  process.once('exit', kill)
  const closed = new Promise((resolve) => child.once('close', resolve)).then(() => process.off('exit', kill))

  const log: string[] = []
  const ended = () =>
    new Error(`${name} ended with ${child.signalCode ?? `status ${child.exitCode}`}:\n${log.join('\n')}`)
  const timer = setTimeout(kill, START_LIMIT_MS)
  const port = await new Promise<number>((resolve, reject) => {
    child.once('error', reject).once('close', () => reject(ended()))
    createInterface(child.stderr).on('line', (line) => {
      if (log.push(line) > KEPT_LINES) log.shift()
      const port = portIn(line)
      if (port !== undefined) resolve(port)
    })
  }).finally(() => clearTimeout(timer))

  return {
    name,
    url: `http://127.0.0.1:${port}`,
    residentBytes: () => residentBytes(child.pid!),
    async stop() {
      const wasRunning = child.kill()
      await closed
      if (!wasRunning) throw ended()
    },
  }
}

function residentBytes(pid: number): number {
  const status = `/proc/${pid}/status`
  const kibibytes = existsSync(status)
    ? /^VmRSS:\s*(\d+)/m.exec(readFileSync(status, 'utf8'))?.[1]
    : execFileSync('ps', ['-o', 'rss=', '-p', String(pid)], { encoding: 'utf8' })
  return Number(kibibytes) * 1024
}
