import { tmpdir, totalmem } from 'node:os'
import { countCores } from '@consort/backends'
import { defaultBudgetBytes } from '@consort/runtime'
import { messageOf, Region } from '@consort/tensor'
import { nodeFix } from '../node-version.ts'
import { formatGiB, type Finding } from './finding.ts'
import type { Ask } from './prober.ts'

export function examineNode(): Finding {
  const about = { name: 'Node', detail: `${process.versions.node} on ${process.platform}/${process.arch}` }
  const fix = nodeFix()
  return fix ? { ...about, status: 'failed', fix } : { ...about, status: 'ok' }
}

export async function examineMemory(ask: Ask): Promise<Finding> {
  const [name, budgetBytes] = ['Machine', defaultBudgetBytes()]
  const limit = process.constrainedMemory() || Infinity
  const memory = formatGiB(Math.min(totalmem(), limit)) + (limit < totalmem() ? " (the container's limit)" : '')
  const detail = `cores: ${countCores()}, memory: ${memory}, budget for tensors: ${formatGiB(budgetBytes)}`
  const { works, text } = await ask('arena', String(budgetBytes))
  if (works) return { name, status: 'ok', detail }
  const fix = "pass a smaller --memory-budget, or raise the limit on a process's address space"
  return { name, status: 'failed', detail: `${detail}, which cannot be reserved: ${text}`, fix }
}

/** Where Python's tensors would cross. */
export function examineSharedMemory(budgetBytes = defaultBudgetBytes(), platform = process.platform): Finding {
  const name = 'Shared memory'
  const region = new Region(budgetBytes)
  try {
    const folder = region.open()
    const detail = `Python's tensors cross through a file in ${folder}`
    if (platform !== 'linux' || folder !== tmpdir() || folder === '/dev/shm') return { name, status: 'ok', detail }
    return {
      name,
      status: 'warning',
      detail: `${detail}, which may be slower, since /dev/shm cannot take the budget of ${formatGiB(budgetBytes)}`,
      fix: `enlarge /dev/shm (with Docker, --shm-size=${Math.ceil(budgetBytes / 2 ** 30)}g), or pass a smaller --memory-budget`,
    }
  } catch (error) {
    const detail = `there is no folder for Python's tensors: ${messageOf(error)}`
    return {
      name,
      status: 'warning',
      detail,
      fix: `set ${platform === 'win32' ? 'TEMP' : 'TMPDIR'} to a folder that can be written`,
    }
  } finally {
    region.close()
  }
}
