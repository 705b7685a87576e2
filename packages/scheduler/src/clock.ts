/** The scheduler's only view of time, so that tests can drive it. */
export interface Clock {
  nowUs(): number
  /**
   * Calls back at `timeUs` or later, never before this returns, and only after the messages that have arrived by then have
   * been read. Unless told, it keeps the process alive till then.
   */
  at(timeUs: number, callback: () => void, options?: { readonly keepsAlive: boolean }): Timer
}

export interface Timer {
  cancel(): void
}
