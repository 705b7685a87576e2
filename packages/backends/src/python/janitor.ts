import { spawn, type ChildProcessByStdio } from 'node:child_process'
import type { Writable } from 'node:stream'

const SCRIPT = `trap '' HUP INT TERM; read -r _; chmod -R u+rwX "$1"; rm -rf "$1"`

/**
 * A process that removes `folder` when its input closes, which the kernel sees to however the server ends. It has a
 * session of its own, so that it survives a signal to the server's whole process group.
 */
export function startJanitor(folder: string): ChildProcessByStdio<Writable, null, null> {
  const args = ['-c', SCRIPT, 'consort-janitor', folder]
  return spawn('/bin/sh', args, { cwd: '/', detached: true, stdio: ['pipe', 'ignore', 'ignore'] })
}
