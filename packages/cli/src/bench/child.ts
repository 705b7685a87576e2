// The real server in a process of its own, so that it shares no thread with the load.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { CHILD_COMMAND } from '../commands/bench.ts'

const OWN_FLAGS = {
  '--model-control-mode': 'explicit',
  '--allow-http': 'true',
  '--http-address': '127.0.0.1',
  '--http-port': '0',
  '--allow-grpc': 'false',
  '--metrics-address': '127.0.0.1',
  '--metrics-port': '0',
  '--log-info': 'true',
  '--log-error': 'true',
  '--exit-timeout-secs': '1',
}
const KEPT_LINES = 20
const KILL_AFTER_MS = 5000

export interface Child {
  /** Resolves when it serves, and rejects with what it logged if it ends first. */
  readonly url: Promise<string>
  /** Resolves when it has ended, with an account of that. */
  readonly ended: Promise<string>
  stop(): Promise<void>
}

/** Loads only `models` and their steps. `warn` hears the problems of its start, such as a model that did not load. */
export function startChild(
  repositories: readonly string[],
  models: readonly string[],
  flags: readonly string[],
  warn: (message: string) => void,
): Child {
  // The port is read from the log.
  const taken = [...Object.keys(OWN_FLAGS), '--log-file'].find((own) =>
    flags.some((flag) => flag.split('=')[0] === own),
  )
  if (taken) throw new Error(`${taken} cannot be passed on: start the server yourself, and use --url`)
  const args = [
    ...repositories.map((folder) => `--model-repository=${folder}`),
    ...models.map((model) => `--load-model=${model}`),
  ]
  // A name in a script may be there by chance, so one model's failure need not be the end.
  args.push(...Object.entries(OWN_FLAGS).flat(), '--exit-on-error=false', '--debug-errors', ...flags)
  // In a group of its own it does not hear Ctrl-C, and so fails no request that is still being measured.
  const child = spawn(process.execPath, [process.argv[1]!, CHILD_COMMAND, '--', ...args], {
    stdio: ['pipe', 'ignore', 'pipe'],
    detached: true,
  })

  let isServing = false
  const problems: string[] = []
  const ended = once(child, 'close').then(([code, signal]) =>
    [`the server ended with ${signal ?? `status ${code}`}`, ...problems].join('\n  '),
  )
  const url = new Promise<string>((resolve, reject) => {
    createInterface(child.stderr).on('line', (line) => {
      const { level, msg, port } = entryOf(line)
      if (level === 'warn' && !isServing) warn(msg)
      if (level === 'info' && msg.startsWith('Started HTTPService')) {
        isServing = true
        for (const problem of problems.splice(0)) warn(problem)
        resolve(`http://127.0.0.1:${port}`)
      }
      if (level === 'error' && problems.push(msg) > KEPT_LINES) problems.shift()
    })
    ended.then((account) => reject(new Error(account)), reject)
  })

  async function stop(): Promise<void> {
    if (child.exitCode !== null || child.signalCode !== null) return
    const exited = once(child, 'exit')
    child.stdin.destroy()
    const timer = setTimeout(() => process.kill(-child.pid!, 'SIGKILL'), KILL_AFTER_MS)
    await exited
    clearTimeout(timer)
    child.stderr.destroy()
  }
  return { url, ended, stop }
}

/** A line that is no JSON comes from the flags' parser, or from a crash. */
function entryOf(line: string): { level: string; msg: string; port?: number } {
  try {
    const { level, msg, port } = JSON.parse(line) as { level: string; msg: unknown; port?: number }
    return { level, msg: String(msg), port }
  } catch {
    return { level: 'error', msg: line }
  }
}
