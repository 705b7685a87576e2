import { readFileSync } from 'node:fs'

/** How many files and sockets this process may have open. Only Linux says. */
export function mostOpenFiles(): number {
  try {
    return Number(/^Max open files\s+(\d+)/m.exec(readFileSync('/proc/self/limits', 'latin1'))?.[1] ?? Infinity)
  } catch {
    return Infinity
  }
}
