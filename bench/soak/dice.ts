/** Choices that follow from a seed. */
export class Dice {
  #state: number

  constructor(seed: number) {
    this.#state = seed
  }

  /** Both ends can come up. */
  between(least: number, most: number): number {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) >>> 0
    return least + Math.floor((this.#state / 2 ** 32) * (most - least + 1))
  }

  pick<T>(choices: readonly T[]): T {
    return choices[this.between(0, choices.length - 1)]!
  }

  /** Each choice once, in any order, and then again. */
  *deal<T>(choices: readonly T[]): Generator<T, never> {
    for (;;) {
      const left = [...choices]
      while (left.length > 0) yield left.splice(this.between(0, left.length - 1), 1)[0]!
    }
  }
}
