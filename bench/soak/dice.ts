import { seeded, type Pick } from '../../scripts/chance.ts'

/** Choices that follow from a seed. */
export class Dice {
  readonly #below: Pick

  constructor(seed: number) {
    this.#below = seeded(seed)
  }

  /** Both ends can come up. */
  between(least: number, most: number): number {
    return least + this.#below(most - least + 1)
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
