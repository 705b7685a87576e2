// How much memory a process and its descendants hold.
import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync } from 'node:fs'

/** In bytes. A page that several processes of the tree share counts once for each. */
export interface Resident {
  readonly own: number
  readonly tree: number
}

type Row = readonly [pid: number, parent: number, kibibytes: number]

export function residentBytes(pid: number): Resident {
  const rows = process.platform === 'linux' ? fromProc() : fromPs()
  const own = (root: number) => 1024 * (rows.find(([pid]) => pid === root)?.[2] ?? NaN)
  const tree = (root: number): number =>
    rows.reduce((sum, [pid, parent]) => (parent === root ? sum + tree(pid) : sum), own(root))
  return { own: own(pid), tree: tree(pid) }
}

export interface Handles {
  readonly threads: number
  readonly descriptors: number
}

/** NaN where there is no /proc. */
export function handlesOf(pid: number): Handles {
  const count = (folder: string) => (process.platform === 'linux' ? readdirSync(`/proc/${pid}/${folder}`).length : NaN)
  return { threads: count('task'), descriptors: count('fd') }
}

/** Slim containers have no `ps`. */
function fromProc(): Row[] {
  const pids = readdirSync('/proc').filter((name) => /^\d+$/.test(name))
  return pids.flatMap((pid): Row[] => {
    try {
      const status = readFileSync(`/proc/${pid}/status`, 'utf8')
      const field = (pattern: RegExp) => Number(pattern.exec(status)?.[1] ?? 0)
      return [[Number(pid), field(/^PPid:\s*(\d+)/m), field(/^VmRSS:\s*(\d+)/m)]]
    } catch {
      // It has ended since it was listed.
      return []
    }
  })
}

function fromPs(): Row[] {
  const table = execFileSync('ps', ['-A', '-o', 'pid=', '-o', 'ppid=', '-o', 'rss='], { encoding: 'utf8' })
  return Array.from(table.matchAll(/(\d+) +(\d+) +(\d+)/g), ([, pid, parent, rss]) => [+pid!, +parent!, +rss!])
}
