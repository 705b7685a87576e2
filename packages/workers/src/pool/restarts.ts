const FIRST_DELAY_US = 100_000
const LONGEST_DELAY_US = 10_000_000
/** A request that kills its worker should not make the good ones behind it wait long. */
const LONGEST_DELAY_AFTER_JOB_US = 1_000_000
/** A worker that has lived this long has started well, even if it has had no work. */
const SETTLED_US = 5_000_000
const HOPELESS_DEATHS = 3

/** When to replace a worker: at once the first time, and ever later while its replacements serve nothing. */
export class Restarts {
  count = 0
  #delayUs = 0
  #idleDeaths = 0

  /** Whether replacements keep dying before they get to a job, so that waiting for one is no use. */
  get isHopeless(): boolean {
    return this.#idleDeaths >= HOPELESS_DEATHS
  }

  served(): void {
    this.#delayUs = this.#idleDeaths = 0
  }

  /** Gives how long to wait. */
  died(livedUs: number, wasRunningJob: boolean): number {
    if (livedUs >= SETTLED_US) this.served()
    this.#idleDeaths = wasRunningJob ? 0 : this.#idleDeaths + 1
    const delayUs = Math.min(this.#delayUs, wasRunningJob ? LONGEST_DELAY_AFTER_JOB_US : LONGEST_DELAY_US)
    this.#delayUs = delayUs * 2 || FIRST_DELAY_US
    return delayUs
  }
}
