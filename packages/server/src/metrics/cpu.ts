import { readFileSync } from 'node:fs'
import { freemem, totalmem } from 'node:os'
import { gauge, type Sensor } from './sensor.ts'

/** The whole machine's, as on Triton. Utilization comes from Linux's /proc, and is left out elsewhere. */
export function cpuSensor(): Sensor {
  let before = { busy: 0, all: 0 }
  let utilization: number | undefined
  return {
    sample() {
      const stat = readStat()
      // User, nice, system, idle, waiting for I/O, interrupts, soft interrupts, stolen.
      const ticks = stat.split(/\s+/, 9).slice(1).map(Number)
      const all = ticks.reduce((sum, count) => sum + count, 0)
      if (!(all > before.all)) return
      const busy = all - ticks[3]! - ticks[4]!
      utilization = Math.min(Math.max((busy - before.busy) / (all - before.all), 0), 1)
      before = { busy, all }
    },
    read: () => [
      gauge('nv_cpu_utilization', "The share of the machine's CPU time that was used, from 0 to 1", utilization),
      gauge('nv_cpu_memory_total_bytes', "The machine's memory", totalmem()),
      gauge('nv_cpu_memory_used_bytes', "The machine's memory that is not available", totalmem() - freemem()),
    ],
  }
}

/** It never blocks, and reading it through the thread pool would wake an idle server ten times as often. */
function readStat(): string {
  try {
    return readFileSync('/proc/stat', 'latin1')
  } catch {
    return ''
  }
}
