import { totalmem } from 'node:os'
import { countCores } from '@consort/backends'
import { defaultBudgetBytes } from '@consort/runtime'
import { messageOf } from '@consort/tensor'
import { ArenaFile } from '@consort/workers'
import { nodeFix } from '../node-version.ts'
import { formatGiB, type Finding } from './finding.ts'

export function examineNode(): Finding {
  const about = { name: 'Node', detail: `${process.versions.node} on ${process.platform}/${process.arch}` }
  const fix = nodeFix()
  return fix ? { ...about, status: 'failed', fix } : { ...about, status: 'ok' }
}

export function examineMemory(): Finding {
  const [name, budgetBytes] = ['Machine', defaultBudgetBytes()]
  const limit = process.constrainedMemory() || Infinity
  const memory = formatGiB(Math.min(totalmem(), limit)) + (limit < totalmem() ? " (the container's limit)" : '')
  const detail = `cores: ${countCores()}, memory: ${memory}, budget for tensors: ${formatGiB(budgetBytes)}`
  try {
    new ArenaFile(budgetBytes).close()
    return { name, status: 'ok', detail }
  } catch (error) {
    const fix = "pass a smaller --memory-budget, or raise the limit on a process's address space"
    return { name, status: 'failed', detail: `${detail}, which cannot be reserved: ${messageOf(error)}`, fix }
  }
}
