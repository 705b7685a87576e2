/** Runs a step that may ask to be run again from within. It then runs once more afterwards, and never inside itself. */
export class Rounds {
  readonly #step: () => void
  #left = 0

  constructor(step: () => void) {
    this.#step = step
  }

  run(): void {
    if (this.#left > 0) return void (this.#left = 2)
    for (this.#left = 1; this.#left > 0; this.#left--) this.#step()
  }
}
