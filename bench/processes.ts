// The memory and CPU time of a process and its descendants.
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

/** Its children, their children, and so on. */
export function descendantsOf(pid: number): number[] {
  return treeOf(pid, process.platform === 'linux' ? fromProc() : fromPs()).slice(1)
}

/** Each page counts as its share among the processes that map it. NaN where there is no /proc. */
export function proportionalBytes(pid: number): number {
  const kibibytes = (member: number) => Number(/^Pss:\s*(\d+)/m.exec(readProc(`${member}/smaps_rollup`))?.[1] ?? 0)
  return process.platform === 'linux' ? 1024 * treeOf(pid).reduce((sum, member) => sum + kibibytes(member), 0) : NaN
}

/** So far, of the threads that are alive. */
export interface Cpu {
  readonly mainUs: number
  readonly treeUs: number
  /** How often any of them has been put on a core. */
  readonly wakeUps: number
}

/** NaN where there is no /proc. */
export function cpuOf(pid: number): Cpu {
  const scheduled = (thread: number) => readProc(`${thread}/task/${thread}/schedstat`).split(' ').map(Number)
  const [mainNs] = scheduled(pid)
  if (!mainNs) return { mainUs: NaN, treeUs: NaN, wakeUps: NaN }
  const threads = treeOf(pid).flatMap(threadsOf).map(scheduled)
  const total = (field: number) => threads.reduce((sum, fields) => sum + (fields[field] ?? 0), 0)
  return { mainUs: mainNs / 1000, treeUs: total(0) / 1000, wakeUps: total(2) }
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
  return pids.map((pid): Row => {
    const status = readProc(`${pid}/status`)
    const field = (pattern: RegExp) => Number(pattern.exec(status)?.[1] ?? 0)
    return [Number(pid), field(/^PPid:\s*(\d+)/m), field(/^VmRSS:\s*(\d+)/m)]
  })
}

function treeOf(root: number, rows = fromProc()): number[] {
  return [root, ...rows.flatMap(([pid, parent]) => (parent === root ? treeOf(pid, rows) : []))]
}

function threadsOf(pid: number): number[] {
  try {
    return readdirSync(`/proc/${pid}/task`).map(Number)
  } catch {
    return []
  }
}

/** Empty for a process that has ended since it was listed. */
function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8')
  } catch {
    return ''
  }
}

function fromPs(): Row[] {
  const table = execFileSync('ps', ['-A', '-o', 'pid=', '-o', 'ppid=', '-o', 'rss='], { encoding: 'utf8' })
  return Array.from(table.matchAll(/(\d+) +(\d+) +(\d+)/g), ([, pid, parent, rss]) => [+pid!, +parent!, +rss!])
}
