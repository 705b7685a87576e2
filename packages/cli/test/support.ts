// The real command, as a child process.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { until } from '../../runtime/test/support.ts'

export const COMMAND = fileURLToPath(new URL('../../../dist/lib/cli.js', import.meta.url))
export const FREE_PORTS = ['--http-port', '0', '--grpc-port', '0', '--metrics-port', '0']

/** `lines` fills with what it writes to standard error, and `status` resolves when it ends. */
export function launch(t, args, options = {}) {
  const child = spawn(process.execPath, [COMMAND, ...args], { stdio: ['ignore', 'ignore', 'pipe'], ...options })
  const lines = []
  createInterface(child.stderr).on('line', (line) => lines.push(line))
  const status = once(child, 'close').then(([code, signal]) => code ?? signal)
  t.teardown(() => (child.kill('SIGKILL'), status))
  /** Throws if a line is not JSON. */
  const log = () => lines.map((line) => JSON.parse(line))
  const logged = async (pattern) => {
    await until(() => log().some(({ msg }) => pattern.test(msg)) || child.exitCode !== null, `a line like ${pattern}`)
    const found = log().find(({ msg }) => pattern.test(msg))
    if (!found) throw new Error(`the command ended:\n${lines.join('\n')}`)
    return found
  }
  return { child, lines, log, logged, status }
}

export async function startServer(t, modelRepository, flags = [], options = {}) {
  const server = launch(t, ['serve', '--model-repository', modelRepository, ...FREE_PORTS, ...flags], options)
  const { port } = await server.logged(/Started HTTPService at/)
  const url = `http://127.0.0.1:${port}`
  const get = async (path) => (await fetch(url + path)).json()
  const infer = async (model, x) => {
    const body = JSON.stringify({ inputs: [{ name: 'X', datatype: 'FP32', shape: [1, 1], data: [x] }] })
    const response = await fetch(`${url}/v2/models/${model}/infer`, { method: 'POST', body })
    const { outputs, error } = await response.json()
    return outputs?.[0].data[0] ?? `${response.status} ${error}`
  }
  return { ...server, port, url, get, infer }
}
