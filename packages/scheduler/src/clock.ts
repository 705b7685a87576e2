/** The scheduler's only view of time, so that tests can drive it. */
export interface Clock {
  nowUs(): number
  /** Calls back at `timeUs` or later, and never before this returns. Unless told, it keeps the process alive till then. */
  at(timeUs: number, callback: () => void, options?: { readonly keepsAlive: boolean }): Timer
}

export interface Timer {
  cancel(): void
}
