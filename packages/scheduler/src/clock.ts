/** The scheduler's only view of time, so that tests can drive it. */
export interface Clock {
  nowUs(): number
  /** Calls back at `timeUs` or later, and never before this returns. */
  at(timeUs: number, callback: () => void): Timer
}

export interface Timer {
  cancel(): void
}
