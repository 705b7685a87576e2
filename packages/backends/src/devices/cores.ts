import { readFileSync } from 'node:fs'
import { availableParallelism } from 'node:os'
import { join, relative } from 'node:path'

/** The cores that this process can keep busy. Node 20 ignores a container's CPU quota, and 22 one below a core. */
export function countCores(): number {
  return Math.min(availableParallelism(), Math.max(1, Math.floor(cpuQuota())))
}

/** In cores: the smallest quota of this process's cgroup and of those above it, in version 1 or 2. */
export function cpuQuota(root = '/'): number {
  const read = (...path: string[]): string => {
    try {
      return readFileSync(join(root, ...path), 'utf8')
    } catch {
      return ''
    }
  }
  const groups = read('proc/self/cgroup')
  let cores = Infinity
  for (const line of read('proc/self/mountinfo').split('\n')) {
    const isV2 = line.includes(' - cgroup2 ')
    if (!isV2 && !/ - cgroup \S+ (\S+,)?cpu(,|$)/.test(line)) continue
    const [, , , mountedGroup = '', mountPoint = ''] = line.split(' ')
    const group = (isV2 ? /^0::(.*)/m : /^\d+:(?:[^:]+,)?cpu(?:,[^:]+)?:(.*)/m).exec(groups)?.[1] ?? mountedGroup
    // A container often has only its own group mounted.
    const below = relative(mountedGroup, group).split('/')
    for (let depth = below[0] === '..' ? 0 : below.length; depth >= 0; depth--) {
      const file = (name: string): string => read(mountPoint, ...below.slice(0, depth), name)
      const limit = isV2 ? file('cpu.max').split(' ') : [file('cpu.cfs_quota_us'), file('cpu.cfs_period_us')]
      const [quotaUs = 0, periodUs = 0] = limit.map(Number)
      // No limit reads "max" or -1.
      if (quotaUs > 0) cores = Math.min(cores, quotaUs / periodUs)
    }
  }
  return cores
}
