import { spawn } from 'node:child_process'
import { createInterface } from 'node:readline'

/** A shell's status for a command that does not exist. */
export const NOT_FOUND = 127

export interface QueryListener {
  onLine(line: string): void
  onStatus(status: number): void
  /** No run will follow. */
  onStopped(): void
}

/** Runs one command again and again, one run at a time. */
export interface Query {
  /** False once it has stopped. */
  run(): boolean
  stop(): void
}

/** To start a process stalls a large one for milliseconds, so a shell does it. */
export function openQuery(command: readonly string[], listener: QueryListener): Query {
  const loop = 'while read -r _; do "$@" </dev/null; echo "status $?"; done'
  const shell = spawn('/bin/sh', ['-c', loop, 'consort-query', ...command], { stdio: ['pipe', 'pipe', 'ignore'] })
  function stop(): void {
    shell.kill()
    shell.stdin.destroy()
    shell.stdout.destroy()
  }
  for (const emitter of [shell, shell.stdin]) emitter.on('error', stop)
  shell.on('close', () => listener.onStopped())
  createInterface(shell.stdout).on('line', (line) => {
    const status = /^status (\d+)$/.exec(line)?.[1]
    if (status === undefined) listener.onLine(line)
    else listener.onStatus(Number(status))
  })
  function run(): boolean {
    if (shell.stdin.writable) shell.stdin.write('\n')
    return shell.stdin.writable
  }
  return { run, stop }
}
