import type { Clock, Timer } from '@consort/scheduler'
import type { Logger } from '@consort/tensor'
import type { Launch } from '../coordinator/contracts.ts'

/** What a device's workers have done. It outlasts them, so that it only ever grows. */
export interface DeviceUsage {
  /** Summed over the workers: the time for which each had a job. */
  busyUs: number
  restarts: number
}

/** What the pool's policy works with. It does no I/O but through `launch`, so tests give it fakes. */
export interface PoolContext {
  readonly clock: Clock
  readonly log: Logger
  readonly launch: Launch
  readonly budgetBytes: number
  /** How many threads a host keeps for the models that share them. It adds more while slow runs hold those. */
  readonly sharedThreads: number
  /** Whether steps may run as a chain on one thread. */
  readonly chains: boolean
}

/** Takes out a member, if it is there. In a line it is nearly always the first. */
export function removeFrom<T>(line: T[], member: T): void {
  const at = line.indexOf(member)
  if (at === 0) line.shift()
  else if (at > 0) line.splice(at, 1)
}

/** Rejects if `task` takes longer, and leaves it running. */
export async function within<T>(clock: Clock, limitUs: number, task: Promise<T>): Promise<T> {
  let timer: Timer | undefined
  return new Promise<T>((resolve, reject) => {
    timer = clock.at(clock.nowUs() + limitUs, () => reject(new Error('it took too long')))
    task.then(resolve, reject)
  }).finally(() => timer?.cancel())
}
