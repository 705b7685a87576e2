import { spawn, type ChildProcessByStdio } from 'node:child_process'
import { existsSync } from 'node:fs'
import type { Writable } from 'node:stream'

const IN_SHELL = `trap '' HUP INT TERM; read -r _; chmod -R u+rwX "$1"; rm -rf "$1"`
/** For where there is no shell, which takes far less memory. */
const IN_NODE = `
  for (const signal of ['SIGHUP', 'SIGINT', 'SIGTERM']) process.on(signal, () => {})
  const sweep = () => require('node:fs').rmSync(process.argv[1], { recursive: true, force: true, maxRetries: 10 })
  process.stdin.on('error', () => {}).on('close', sweep).resume()`

/**
 * A process that removes `folder` when its input closes, which the kernel sees to however the server ends. It has a
 * session of its own, so that it survives a signal to the server's whole process group.
 */
export function startJanitor(folder: string, shell = '/bin/sh'): ChildProcessByStdio<Writable, null, null> {
  const [command, ...args] = existsSync(shell)
    ? [shell, '-c', IN_SHELL, 'consort-janitor']
    : [process.execPath, '-e', IN_NODE]
  return spawn(command, [...args, folder], { cwd: '/', detached: true, stdio: ['pipe', 'ignore', 'ignore'] })
}
