// Linux drops every signal that process 1 has no handler for. So as a container's first process, the command could not
// be stopped while it starts, or by a second signal.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { constants } from 'node:os'

const PASSED_ON = ['SIGHUP', 'SIGINT', 'SIGQUIT', 'SIGTERM', 'SIGUSR2'] as const

/** Runs the same command as a child, passes signals on to it, and gives its status as a shell would. */
export async function runAsChild(): Promise<number> {
  for (const name of PASSED_ON) process.on(name, () => child.kill(name))
  const child = spawn(process.execPath, [...process.execArgv, ...process.argv.slice(1)], { stdio: 'inherit' })
  const [status, signal] = (await once(child, 'exit')) as [number | null, NodeJS.Signals]
  return status ?? 128 + constants.signals[signal]
}
