import type { Clock } from '@consort/scheduler'

/** A call that is answered within this is one of a quick exchange, in which the sleeps cost more than the work. */
export const QUICK_CALL_US = 2000
const AWAKE_US = 1000

/**
 * Keeps the coordinator's event loop turning for a moment, when a script's next message is about to come. The script
 * holds its instance throughout, so every wake-up on its way counts against its throughput.
 */
export class Vigil {
  readonly #clock: Clock
  #untilUs = 0
  #isAwake = false

  constructor(clock: Clock) {
    this.#clock = clock
  }

  extend(): void {
    this.#untilUs = this.#clock.nowUs() + AWAKE_US
    if (!this.#isAwake) this.#turn()
  }

  readonly #turn = (): void => {
    this.#isAwake = this.#clock.nowUs() < this.#untilUs
    if (this.#isAwake) setImmediate(this.#turn)
  }
}
